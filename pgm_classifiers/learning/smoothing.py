"""From counts to conditional probabilities.

``smoothing="auto"`` builds a table one parent at a time. Each row is shrunk toward the row with one parent fewer,
and neighbouring states of ordered variables lend each other counts. Both amounts are chosen by leave-one-out
likelihood, which the counts give in closed form.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from pgm_classifiers.arrays import Floats, Ints, ints, offsets
from pgm_classifiers.learning.tensors import along_axis, axis_totals, sum_axis
from pgm_classifiers.messages import check_number
from pgm_classifiers.parallel import inlined, kernel, spans, thread_map
from pgm_classifiers.variables.cells import end_to_end, row_ends
from pgm_classifiers.variables.variable import Variable

Smoothing: TypeAlias = str | float

_BANDWIDTHS = (0.015, 0.03, 0.06, 0.12, 0.24)
_MOST_BLURRED_STATES = 128
_WORK_IN_A_CELL = 100
_WEAKEST, _STRONGEST = 0.25, 2.0**20
_CAUTION = 2.0
"""Classes are told apart by products of many tables, which multiply their errors: more smoothing than suits one
table alone gives better posteriors."""


class Estimate(NamedTuple):
    """A table, and what it would hold in a row's cell had that row been left out of the counts.

    `own` is for the cell that the row was counted in, and `other` for its state under other parents.
    """

    table: Floats
    own: Floats
    other: Floats


def check_smoothing(smoothing: Any) -> None:
    if not (isinstance(smoothing, str) and smoothing == "auto"):
        check_number("smoothing", smoothing, other="'auto'")


def smooth(counts: Floats, variables: Sequence[Variable], n_parents: int, smoothing: Smoothing) -> Estimate:
    """Estimate the distribution of the variables after the first `n_parents`, given those."""
    return Estimate(*(part.reshape(counts.shape) for part in smooth_all([counts], [variables], [n_parents], smoothing)))


def smooth_all(
    tables: Sequence[Floats],
    variables: Sequence[Sequence[Variable]],
    n_parents: Sequence[int],
    smoothing: Smoothing,
    strongest: float = _STRONGEST,
) -> Estimate:
    """`smooth` for each of many tables of counts. Their estimates lie end to end."""
    counts, cells = end_to_end(tables), offsets(table.size for table in tables)
    if not isinstance(smoothing, str):
        return _raised(counts, row_ends(tables, n_parents), smoothing)
    axes, shapes = offsets(map(len, variables)), ints(size for table in tables for size in table.shape)
    ordered = ints(len(v.values) if v.ordered else 0 for own in variables for v in own)
    ordered[shapes > _MOST_BLURRED_STATES] = 0
    parts, work = np.empty((3, len(counts))), _WORK_IN_A_CELL * len(counts)

    def back_off(span: slice) -> None:
        _back_off_each(counts, cells, axes, shapes, ordered, strongest, span.start, span.stop, parts)

    thread_map(back_off, spans(len(tables), work), work)
    for t, (table, n) in enumerate(zip(tables, n_parents, strict=True)):
        if n < table.ndim - 1:  # a joined node is a chain of its members, so that it backs off to their product
            before = smooth_all([table.sum(axis=-1)], [variables[t][:-1]], [n], smoothing, strongest)
            parts[:, cells[t] : cells[t + 1]] *= np.repeat(before, table.shape[-1], axis=1)
    return Estimate(parts[0].copy(), *parts[1:])  # the tables outlive the rest


def _raised(counts: Floats, rows: Ints, amount: float) -> Estimate:
    """Relative frequencies within `rows`, uniform where there is nothing to go on."""
    raised, step, widths = counts + amount, np.minimum(counts, 1), np.diff(rows)
    totals = np.repeat(np.add.reduceat(raised, rows[:-1]), widths)
    table, own = (
        np.divide(raised - less, totals - less, out=np.repeat(1 / widths, widths), where=totals - less > 1e-12)
        for less in (0, step)
    )
    return Estimate(table, own, table)


@kernel
def _back_off_each(
    counts: Floats,
    cells: Ints,
    axes: Ints,
    shapes: Ints,
    ordered: Ints,
    strongest: float,
    first: int,
    last: int,
    parts: Floats,
) -> None:
    for t in range(first, last):
        own = slice(axes[t], axes[t + 1])
        for part, found in enumerate(_back_off(counts[cells[t] : cells[t + 1]], shapes[own], ordered[own], strongest)):
            for cell in range(len(found)):
                parts[part, cells[t] + cell] = found[cell]


@inlined
def _back_off(counts: Floats, shape: Ints, ordered: Ints, strongest: float) -> tuple[Floats, Floats, Floats]:
    """`ordered` has the number of states in order on each axis; the last axis is the node's own."""
    n_states = shape[-1]
    levels = [counts.copy()]
    for axis in range(len(shape) - 2, -1, -1):
        levels.append(sum_axis(levels[-1], shape[axis], n_states))
    marginal = levels.pop()
    total = marginal.sum()
    table, own = np.empty(n_states), np.empty(n_states)
    for x in range(n_states):
        step = min(marginal[x], 1.0)
        table[x] = (marginal[x] + 1 / n_states) / (total + 1)
        own[x] = (marginal[x] - step + 1 / n_states) / (total - step + 1)
    other, overall = own, table
    for depth in range(1, len(shape)):
        axes = np.arange(depth + 1)
        axes[depth] = len(shape) - 1
        table, own, other = _level(levels.pop(), shape, ordered, axes, table, own, other, strongest)
    if ordered[-1] <= 2:
        _neutralise_unseen(table, marginal, overall)
    return table, own, other


@kernel
def _neutralise_unseen(table: Floats, marginal: Floats, overall: Floats) -> None:
    """Give a state that no row has its `overall` probability under all parents.

    Shrinkage alone leaves it likelier under rare parents, so that every new word would vote for the rare class.
    """
    n_states, unseen = len(marginal), 0.0
    for x in range(n_states):
        unseen += overall[x] * (marginal[x] == 0)
    for start in range(0, len(table) if unseen else 0, n_states):
        seen = 0.0
        for x in range(n_states):
            seen += table[start + x] * (marginal[x] > 0)
        for x in range(n_states):
            table[start + x] = table[start + x] * (1 - unseen) / seen if marginal[x] > 0 else overall[x]


@kernel
def _level(
    counts: Floats, shape: Ints, ordered: Ints, axes: Ints, table: Floats, own: Floats, other: Floats, strongest: float
) -> tuple[Floats, Floats, Floats]:
    """Add the last parent among `axes` to an estimate that lacks it."""
    n_states, n_added = shape[-1], shape[axes[-2]]
    strength, best, chosen = 4.0, -np.inf, _blur(counts, shape, ordered, axes, 0.0)
    blurrable = False
    for axis in axes:
        blurrable |= ordered[axis] > 2
    for trial in range(1 + len(_BANDWIDTHS) * blurrable):
        blurred = _blur(counts, shape, ordered, axes, _BANDWIDTHS[trial - 1]) if trial else chosen
        tried, likelihood = _best_strength(counts, blurred, own, n_added, strength, strongest)
        if likelihood < best - 1.0:
            break
        if likelihood > best + 1e-9:
            strength, best, chosen = tried, likelihood, blurred
    strength *= _CAUTION
    cells, rows, kept_in_cell, kept_in_row = chosen
    new_table, new_own, new_other = np.empty(len(counts)), np.empty(len(counts)), np.empty(len(counts))
    for row in range(len(rows)):
        row_above = row // n_added
        for x in range(n_states):
            cell, above = row * n_states + x, row_above * n_states + x
            step = min(counts[cell], 1.0)
            new_table[cell] = (cells[cell] + strength * table[above]) / (rows[row] + strength)
            new_other[cell] = (cells[cell] + strength * other[above]) / (rows[row] + strength)
            left = max(cells[cell] - step * kept_in_cell[cell], 0.0)
            new_own[cell] = (left + strength * own[above]) / (rows[row] - step * kept_in_row[row] + strength)
    return new_table, new_own, new_other


@kernel
def _blur(
    counts: Floats, shape: Ints, ordered: Ints, axes: Ints, bandwidth: float
) -> tuple[Floats, Floats, Floats, Floats]:
    """Spread each count over neighbouring cells.

    Returns the cells, the rows' totals, and the share of a count that stays in its own cell and in its own row.
    """
    cells, kept_in_cell, kept_in_row, after = counts, np.ones(1), np.ones(1), len(counts)
    for axis in axes:
        size = shape[axis]
        after //= size
        kept_in_row, kept_in_cell = kept_in_cell, np.empty(len(kept_in_cell) * size)
        stays = np.ones(size)
        if bandwidth > 0 and ordered[axis] > 2:
            spread = _spread(axis_totals(counts, size, after), ordered[axis], bandwidth)
            source, cells = cells, np.empty(len(counts))
            along_axis(source, spread, after, cells)
            for i in range(size):
                stays[i] = spread[i, i]
        for row in range(len(kept_in_row)):
            for i in range(size):
                kept_in_cell[row * size + i] = kept_in_row[row] * stays[i]
    return cells, sum_axis(cells, shape[-1], 1), kept_in_cell, kept_in_row


@kernel
def _spread(totals: Floats, n_ordered: int, bandwidth: float) -> Floats:
    """The share of a count in state ``i`` that goes to state ``j``: it falls off with their distance in quantiles."""
    spread, below = np.zeros((len(totals), len(totals))), 0.0
    for i in range(n_ordered):
        below += totals[i] + 0.5
    for i in range(len(totals)):
        spread[i, i] = 1.0
        if 0 < i < n_ordered:
            fall = np.exp(-(totals[i - 1] + totals[i] + 1) / (2 * below * bandwidth))
            for j in range(i):
                spread[i, j] = spread[j, i] = spread[i - 1, j] * fall
    for i in range(n_ordered):
        reach = 0.0
        for j in range(n_ordered):
            spread[i, j] *= totals[j] + 0.5
            reach += spread[i, j]
        for j in range(n_ordered):
            spread[i, j] /= reach
    return spread


@kernel
def _best_strength(
    counts: Floats,
    blurred: tuple[Floats, Floats, Floats, Floats],
    own: Floats,
    n_added: int,
    start: float,
    strongest: float,
) -> tuple[float, float]:
    """Double or halve the strength for as long as the leave-one-out likelihood rises."""
    cells, rows, kept_in_cell, kept_in_row = blurred
    n_states = len(cells) // len(rows)
    strength, best, factor, trial = start, -np.inf, 2.0, start
    while True:
        likelihood = 0.0
        for row in range(len(rows)):
            row_above = row // n_added
            for x in range(n_states):
                cell, above = np.uint64(row * n_states + x), np.uint64(row_above * n_states + x)
                if counts[cell] > 0:
                    step = min(counts[cell], 1.0)
                    left = max(cells[cell] - step * kept_in_cell[cell], 0.0) + trial * own[above]
                    likelihood += counts[cell] * np.log(left / (rows[row] - step * kept_in_row[row] + trial))
        if likelihood > best + 1e-9 and _WEAKEST <= trial <= strongest:
            strength, best = trial, likelihood
        elif strength == start and factor > 1:
            factor = 0.5
        else:
            return strength, best
        trial = strength * factor
