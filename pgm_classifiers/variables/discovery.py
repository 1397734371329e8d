"""Decide each column's variable from the training rows."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, cast

import numpy as np

from pgm_classifiers.arrays import Array, Floats, Ints
from pgm_classifiers.messages import check_choice, check_number, listing
from pgm_classifiers.parallel import thread_map
from pgm_classifiers.variables.binning import Rule, check_cuts, choose_cuts
from pgm_classifiers.variables.columns import Column, Levels, as_levels
from pgm_classifiers.variables.cuts import few_whole_numbers, tally
from pgm_classifiers.variables.intervals import bin_names
from pgm_classifiers.variables.table import ExtendedTable, Table
from pgm_classifiers.variables.variable import GAP_STATE, Name, Variable, as_number, as_states, in_order

EMPTY = "empty"
IDENTIFIER = "identifier"

_MOST_WHOLE_STATES = 10
_FEWEST_IDENTIFIERS = 10
_IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?(id|index|key)|row|id[\W_].*|unnamed: 0)|.*[a-z](Id|ID)")


@dataclass(frozen=True)
class Sample:
    """One column's training entries, with the class and weight of each."""

    name: Name
    column: Column
    classes: Ints
    weights: Floats


@dataclass(frozen=True)
class Reading:
    """How to read columns: the ``bins``, ``categorical`` and ``missing`` parameters, checked and by column name."""

    default_rule: Rule
    rules: dict[Name, Rule]
    categorical: frozenset[Name]
    gaps_are_states: bool
    counters_are_identifiers: bool

    @classmethod
    def of(cls, columns: Sequence[Name], named: bool, bins: Any, categorical: Any, missing: str) -> "Reading":
        check_choice("missing", missing, ("marginalize", "state"))
        by_column = bins if isinstance(bins, Mapping) else {}
        rules = {_column_name("bins", key, columns): _rule(f"bins[{key!r}]", rule) for key, rule in by_column.items()}
        listed = [] if categorical is None else [categorical] if np.isscalar(categorical) else list(categorical)
        if listed and all(isinstance(entry, bool | np.bool_) for entry in listed) and len(listed) == len(columns):
            listed = [name for name, chosen in zip(columns, listed, strict=True) if chosen]
        codes = frozenset(_column_name("categorical", key, columns) for key in listed)
        if both := [name for name in rules if name in codes]:
            raise ValueError(f"{listing(both)} cannot be both in categorical and in bins.")
        default = "auto" if isinstance(bins, Mapping) else _rule("bins", bins)
        return cls(default, rules, codes, missing == "state", named and len(columns) > 1)

    def discover(self, sample: Sample) -> Variable | str:
        """The column's variable, or the reason (``EMPTY``, ``IDENTIFIER``) why it has none."""
        if sample.name in self.rules and isinstance(sample.column, Levels):
            sample = replace(sample, column=_as_numbers(sample.name, sample.column))
        if isinstance(sample.column, Levels) or sample.name in self.categorical:
            found = self._categories(sample, as_levels(sample.column))
        else:
            found = self._numeric(sample, may_identify=True)
        if isinstance(found, Variable) and self.gaps_are_states and _has_gaps(sample):
            return replace(found, states=(*found.values, GAP_STATE))
        return found

    def extend(self, variable: Variable, sample: Sample) -> Variable:
        """The variable with any states that further rows add to it."""
        if variable.declared:
            return variable
        variable = self._rebinned(variable, sample)
        states = variable.states
        if variable.cuts is None:
            levels = as_levels(sample.column)
            new = [state for state in _states(levels, sample.weights) if variable.position(state) < 0]
            if new and states == in_order(states) and not (levels.listed and levels.ordered):
                states = in_order([*states, *new])
            elif new:
                states = (*variable.values, *new, *states[len(variable.values) :])
        if self.gaps_are_states and GAP_STATE not in states and _has_gaps(sample):
            states = (*states, GAP_STATE)
        return replace(variable, states=states)

    def _rebinned(self, variable: Variable, sample: Sample) -> Variable:
        """A column that looked like a few whole numbers gets bins once further rows show that it is not."""
        counted = variable.cuts is None and variable.ordered and all(type(state) is int for state in variable.values)
        if not counted or isinstance(sample.column, Levels):
            return variable
        old, ones = np.array(variable.values), np.ones(len(variable.values), int)
        old = old.astype(float) if old.dtype == object else old  # numbers past 64 bits
        parts = np.append(sample.column, old), np.append(sample.classes, 0 * ones), np.append(sample.weights, ones)
        found = self._numeric(Sample(sample.name, *parts), may_identify=False)
        if isinstance(found, str) or found.cuts is None:
            return variable
        return replace(found, states=found.states + variable.states[len(variable.values) :])

    def _categories(self, sample: Sample, levels: Levels) -> Variable | str:
        states = _states(levels, sample.weights)
        if not states or (levels.listed and not sample.weights.any(where=levels.index >= 0)):
            return EMPTY
        if len(states) >= _FEWEST_IDENTIFIERS and sample.name not in self.categorical:
            kept = (levels.index >= 0) & (sample.weights > 0)
            if len(levels.values) >= 0.9 * np.count_nonzero(kept):  # else the values cannot be nearly one for each row
                seen = np.count_nonzero(np.bincount(levels.index[kept]))
                if seen >= max(_FEWEST_IDENTIFIERS, 0.9 * _rows_in(sample.weights[kept])):
                    return IDENTIFIER
        return Variable(sample.name, states, ordered=levels.ordered)

    def _numeric(self, sample: Sample, may_identify: bool) -> Variable | str:
        name, values = sample.name, cast(Array, sample.column)
        rule, guessing = self.rules.get(name, self.default_rule), name not in self.rules
        most = 0 if not guessing else _MOST_WHOLE_STATES if rule == "auto" else rule if isinstance(rule, int) else 0
        few = few_whole_numbers(values, sample.weights, most)
        if few == () and not isinstance(rule, tuple):
            return EMPTY
        if few:
            return IDENTIFIER if may_identify and self._identifies(sample, few) else Variable(name, few, ordered=True)
        column = tally(values, sample.classes, sample.weights)
        if may_identify and guessing and self._identifies(sample, column.distinct):
            return IDENTIFIER
        cuts = choose_cuts(column, rule)
        return Variable(name, bin_names(cuts), cuts, ordered=True)

    def _identifies(self, sample: Sample, distinct: Any) -> bool:
        """Whether each row has its own whole number, and they are named like a key or count the rows."""
        if len(distinct) < _FEWEST_IDENTIFIERS:
            return False
        counter = distinct[0] in (0, 1) and distinct[-1] - distinct[0] + 1 == len(distinct)
        if not (_IDENTIFIER_NAME.fullmatch(str(sample.name)) or (counter and self.counters_are_identifiers)):
            return False
        numbers, observed = np.array(distinct, np.float64), sample.column == sample.column
        whole = np.isfinite(numbers).all() and (numbers == np.floor(numbers)).all()
        return bool(whole) and len(numbers) == _rows_in(sample.weights[observed])


def read_samples(table: Table, names: Sequence[Name], classes: Ints, weights: Floats) -> list[Sample]:
    """The named columns. A sparse column is its stored entries, and for each class one zero for all the rest."""
    if table.sparse is not None:
        extra = table.extra if isinstance(table, ExtendedTable) else {}
        stored = _sparse_samples(table, [name for name in names if name not in extra], classes, weights)
        return [Sample(name, extra[name], classes, weights) if name in extra else next(stored) for name in names]
    _ = table.numbers  # settled once, before threads ask for it
    columns = thread_map(table.column, names, table.column_work * len(names) // table.n_columns)
    return [Sample(name, column, classes, weights) for name, column in zip(names, columns, strict=True)]


def _sparse_samples(table: Table, names: Sequence[Name], classes: Ints, weights: Floats) -> Iterator[Sample]:
    if not names:
        return
    matrix, totals = table.sparse.tocsc()[:, [table.positions[name] for name in names]], np.bincount(classes, weights)
    own_classes, own_weights, n_classes = classes[matrix.indices], weights[matrix.indices], len(totals)
    cells = np.repeat(np.arange(len(names)) * n_classes, np.diff(matrix.indptr)) + own_classes
    rest = totals - np.bincount(cells, own_weights, len(names) * n_classes).reshape(-1, n_classes)
    rest[rest < 1e-9 * totals] = 0
    ends = np.repeat(matrix.indptr[1:], n_classes)
    values = np.insert(matrix.data, ends, 0)
    classes = np.insert(own_classes, ends, np.tile(np.arange(n_classes), len(names)))
    weights = np.insert(own_weights, ends, rest.ravel())
    bounds = (matrix.indptr + np.arange(len(names) + 1) * n_classes).tolist()
    for name, (start, stop) in zip(names, pairwise(bounds), strict=True):
        yield Sample(name, values[start:stop], classes[start:stop], weights[start:stop])


def _states(levels: Levels, weights: Floats) -> tuple[Any, ...]:
    states = as_states(levels.values)
    if levels.listed:
        distinct = dict.fromkeys(states)
        if GAP_STATE in distinct:
            distinct[GAP_STATE] = distinct.pop(GAP_STATE)  # it goes last
        return tuple(distinct)
    if not weights.all():
        used = np.bincount(levels.index.astype(np.intp) + 1, weights, len(states) + 1)[1:]
        states = [state for state, weight in zip(states, used, strict=True) if weight]
    return in_order(states)


def are_repeats(weights: Floats) -> bool:
    """Whole weights are repeated rows; any others only say how much each row matters."""
    return bool((weights == np.floor(weights)).all())


def _rows_in(weights: Floats) -> float:
    return float(weights.sum() if are_repeats(weights) else np.count_nonzero(weights))


def _has_gaps(sample: Sample) -> bool:
    column = sample.column
    return bool(sample.weights[column.index < 0 if isinstance(column, Levels) else np.isnan(column)].any())


def _as_numbers(name: Name, levels: Levels) -> Array:
    numbers = [as_number(value) for value in levels.values]
    if None in numbers:
        raise ValueError(f"bins names column {name!r}, which holds {levels.values[numbers.index(None)]!r}: no number.")
    return np.array([*numbers, np.nan], np.float64)[levels.index]


def _column_name(parameter: str, key: Any, columns: Sequence[Name]) -> Name:
    if key in columns:
        return key
    if isinstance(key, int | np.integer) and 0 <= key < len(columns):
        return columns[int(key)]
    raise ValueError(f"{parameter} names {key!r}, which is not a column. The columns are {listing(columns)}.")


def _rule(parameter: str, rule: Any) -> Rule:
    if isinstance(rule, str):
        check_choice(parameter, rule, ("auto", "mdl"))
        return rule
    if np.iterable(rule):
        return check_cuts(parameter, rule)
    check_number(parameter, rule, 1, whole=True, other="'auto', 'mdl', cut points")
    return int(rule)
