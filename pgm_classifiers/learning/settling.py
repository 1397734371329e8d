"""Settle the variable of each training column, reusing what other classifiers of the same rows have found."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgm_classifiers.arrays import Floats, Ints
from pgm_classifiers.limits import STREAMED_STATES, LimitError
from pgm_classifiers.parallel import thread_map
from pgm_classifiers.streaming.census import take_census
from pgm_classifiers.streaming.groups import Selection
from pgm_classifiers.streaming.histograms import class_samples
from pgm_classifiers.variables.discovery import Reading, Sample, read_samples
from pgm_classifiers.variables.table import ExtendedTable, Table, TakenRows
from pgm_classifiers.variables.variable import Name, Variable

_WORK_IN_CUTTING = 8
"""Sorting a column and cutting it, in passes over it."""


def settle(
    names: list[Name], table: Table, classes: Ints, weights: Floats, reading: Reading, known: Mapping[Name, Variable]
) -> dict[Name, Variable | str]:
    """Each column's variable, or why it has none. Only cuts depend on the class, so a memo may hold the others."""
    memo: dict[Name, Variable | str] = {}
    if isinstance(table, ExtendedTable) and isinstance(table.plain, TakenRows):
        whole = _settled_whole(table.plain, reading)
        memo = {name: item for name, item in whole.items() if name not in known and not _has_cuts(item)}
        reading = _binning(reading, (name for name, item in whole.items() if _has_cuts(item)))
    elif isinstance(table, ExtendedTable) and not known:
        if table.memo.get("reading") != reading or not np.array_equal(table.memo["weights"], weights):
            table.memo.update(reading=reading, weights=weights, found={})
        memo = table.memo["found"]
    found = _discovered([name for name in names if name not in memo], table, classes, weights, reading, known)
    memo.update({name: item for name, item in found.items() if not _has_cuts(item)})
    return {name: found[name] if name in found else memo[name] for name in names}


def _settled_whole(part: TakenRows, reading: Reading) -> dict[Name, Variable | str]:
    """What kind of column each is, and its states, is judged on all rows: a few could mislead."""
    memo, whole = part.whole_memo, part.whole
    if memo.get("reading") != reading:
        no_class = np.zeros(whole.n_rows, np.int32)
        memo.update(reading=reading, found=_discovered(whole.names, whole, no_class, memo["weights"], reading, {}))
    return memo["found"]


def _discovered(
    names: Sequence[Name],
    table: Table,
    classes: Ints,
    weights: Floats,
    reading: Reading,
    known: Mapping[Name, Variable],
) -> dict[Name, Variable | str]:
    if (selection := Selection.of(table, classes, weights)) is None:
        samples, work = read_samples(table, names, classes, weights), table.column_work * len(names) // table.n_columns
        has_reals = work and any(getattr(sample.column, "dtype", None) == np.float64 for sample in samples)
        return _judged(samples, reading, known, work * (_WORK_IN_CUTTING if has_reals else 1))
    extra = table.extra if isinstance(table, ExtendedTable) else {}
    found = _judged([Sample(name, extra[name], classes, weights) for name in names if name in extra], reading, known)
    return found | _discovered_in_parts([name for name in names if name not in extra], selection, reading, known)


def _discovered_in_parts(
    names: Sequence[Name], selection: Selection, reading: Reading, known: Mapping[Name, Variable]
) -> dict[Name, Variable | str]:
    """One pass says what each column is. Those that need cuts take another, which has the classes."""
    codes = {*reading.categorical, *(name for name, variable in known.items() if variable.cuts is None)}
    censuses = take_census(selection, names, codes)
    found = _judged([census.sample(name) for name, census in censuses.items()], reading, known)
    uncut = {}
    for name, item in found.items():
        if isinstance(item, Variable) and item.cuts is None and censuses[name].partial:
            raise LimitError(
                f"Column {name!r} has more than {STREAMED_STATES:,} distinct values, the limit for rows that are not "
                "all in memory. Drop it, or group its values."
            )
        given = isinstance(reading.rules.get(name, reading.default_rule), tuple) or _has_cuts(known.get(name, ""))
        if _has_cuts(item) and not given:
            uncut[name] = censuses[name]
    binning = _binning(reading, uncut)
    for sample in class_samples(selection, uncut):
        found |= _judged([sample], binning, known)
    return found


def _judged(
    samples: Sequence[Sample], reading: Reading, known: Mapping[Name, Variable], work: int = 0
) -> dict[Name, Variable | str]:
    def judge(sample: Sample) -> Variable | str:
        return reading.extend(known[sample.name], sample) if sample.name in known else reading.discover(sample)

    return dict(zip((sample.name for sample in samples), thread_map(judge, samples, work), strict=True))


def _binning(reading: Reading, names: Iterable[Name]) -> Reading:
    """The same reading, except that these columns get cuts whatever they look like."""
    return replace(reading, rules=dict.fromkeys(names, reading.default_rule) | reading.rules)


def _has_cuts(item: Variable | str) -> bool:
    return isinstance(item, Variable) and item.cuts is not None
