"""From log scores to posteriors, and what to say when a row has none."""

from bisect import bisect_left
from collections.abc import Iterable
from functools import partial

import numpy as np

from pgm_classifiers.arrays import Floats, Ints
from pgm_classifiers.inference.compiled import Compiled
from pgm_classifiers.limits import TABLE_CELLS, LimitError
from pgm_classifiers.parallel import kernel, spans, thread_map
from pgm_classifiers.variables.variable import GAP

_CLASSES_EXPLAINED = 3
_CELLS_AT_ONCE = 2**15


class ImpossibleEvidenceError(ValueError):
    """A row has probability zero under the network, whatever its class."""


def normalise(scores: Floats, *, log: bool) -> int | None:
    """Turn log scores into posteriors, or their logs, in place. Returns the first row that has none, if any."""
    work = 8 * scores.size
    pieces = spans(len(scores), work)
    failures = thread_map(lambda rows: _normalise(scores[rows], log), pieces, work)
    return next((rows.start + row for rows, row in zip(pieces, failures, strict=True) if row >= 0), None)


def log_conditionals(scores: Floats) -> Floats:
    """Normalise log scores in place. A row in which every class is impossible stays so."""
    done = 0
    while (row := _normalise(scores[done:], True)) >= 0:
        scores[done + row], done = -np.inf, done + row + 1
    return scores


def log_sum(terms: Iterable[Floats]) -> Floats:
    """The log of the sum of arrays that are given as logs, holding only one of them at a time."""
    terms = iter(terms)
    tops = next(terms)
    sums, work = np.ones_like(tops), 8 * tops.size

    def add(term: Floats, rows: slice) -> None:
        _accumulate(tops[rows], sums[rows], term[rows])

    for term in terms:
        thread_map(partial(add, term), spans(len(tops), work), work)
    return tops + np.log(sums)


def row_error(compiled: Compiled, codes: Ints, row_name: str) -> ValueError | None:
    """Why one row, given by its codes, has no posterior under this network; None if it has one."""
    scores = compiled.log_joint(codes[:, None].copy())[0]
    if np.isnan(scores).any():
        return LimitError(
            f"Summing out what is missing in {row_name} needs a table of more than {TABLE_CELLS:,} cells, the limit "
            "of exact inference. Observe more variables, or use a network with fewer arcs."
        )
    if np.isfinite(scores).any():
        return None
    causes = [_cause(compiled, codes, k) for k in compiled.model.class_order[:_CLASSES_EXPLAINED]]
    more = "; and so on for the other classes" if compiled.n_classes > _CLASSES_EXPLAINED else ""
    return ImpossibleEvidenceError(
        f"The evidence in {row_name} is impossible under the network: {'; '.join(dict.fromkeys(causes))}{more}. "
        "Check the row, or keep the tables from zero with smoothing or set_cpt."
    )


def _cause(compiled: Compiled, codes: Ints, k: int) -> str:
    """The factor that rules out class `k`: a zero that the row picks, else the first impossible observation."""
    model = compiled.model
    known = {name: code for name, code in zip(compiled.names, codes.tolist(), strict=True) if code >= 0}
    known[model.target] = k

    def stated(names: tuple[object, ...]) -> str:
        return ", ".join(f"{name}={model.variables[name].states[known[name]]!r}" for name in names)

    for node in compiled.nodes:
        family = node.family
        if all(name in known for name in family.axes) and node.table[tuple(known[name] for name in family.axes)] == 0:
            return f"P({stated(family.members)}{' | ' * bool(family.parents)}{stated(family.parents)}) = 0"

    def impossible_up_to(last: int) -> bool:
        shown = np.where(np.arange(len(codes)) <= last, codes, GAP).astype(codes.dtype)
        return bool(compiled.log_joint(shown[:, None].copy())[0, k] == -np.inf)

    name = compiled.names[min(bisect_left(range(len(codes)), True, key=impossible_up_to), len(codes) - 1)]
    subject = (name,) if name in known and name in model.variables else (model.target,)
    return f"P({stated(subject)} | {stated((model.target,))} and the columns before it) = 0"


def _normalise(scores: Floats, log: bool) -> int:
    """NumPy's exponential uses vector instructions, unlike a kernel's. Returns the first row that fails, or -1."""
    done, step = _lower(scores), 1 + _CELLS_AT_ONCE // scores.shape[1]
    with np.errstate(under="ignore"):
        for first in range(0, done, step):
            part = scores[first : min(first + step, done)]
            _by_totals(np.exp(part), part, log)
    scores[done : done + 1] = np.nan
    return done if done < len(scores) else -1


@kernel
def _accumulate(tops: Floats, sums: Floats, term: Floats) -> None:
    """Add ``exp(term)`` to ``sums * exp(tops)``. NaN spreads."""
    for i in range(len(tops)):
        for k in range(tops.shape[1]):
            if term[i, k] != -np.inf:
                rises, ratio = term[i, k] > tops[i, k], np.exp(-abs(term[i, k] - tops[i, k]))
                sums[i, k] = sums[i, k] * ratio + 1 if rises else sums[i, k] + ratio
                tops[i, k] = term[i, k] if rises else tops[i, k]


@kernel
def _lower(scores: Floats) -> int:
    """Take each row's greatest score from all of them. Stop at a row that has none, and return how many are done."""
    for i in range(len(scores)):
        top, total = scores[i, 0], scores[i, 0]
        for k in range(1, scores.shape[1]):
            top, total = max(top, scores[i, k]), total + scores[i, k]
        if total != total or abs(top) == np.inf:
            return i
        for k in range(scores.shape[1]):
            scores[i, k] -= top
    return len(scores)


@kernel
def _by_totals(shares: Floats, scores: Floats, log: bool) -> None:
    for i in range(len(scores)):
        total = 0.0
        for k in range(scores.shape[1]):
            total += shares[i, k]
        if log:
            total = np.log(total)
        for k in range(scores.shape[1]):
            scores[i, k] = scores[i, k] - total if log else shares[i, k] / total
