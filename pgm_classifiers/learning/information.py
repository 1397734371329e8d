"""Mutual information and conditional mutual information, in nats."""

from collections.abc import Callable
from functools import partial
from math import prod
from typing import NamedTuple

import numpy as np
from scipy.special import chdtri

from pgm_classifiers.arrays import Array, Floats, Ints, ints, offsets
from pgm_classifiers.learning.counts import count, count_cells, count_codes
from pgm_classifiers.learning.training import Training
from pgm_classifiers.limits import PASS_CELLS, TABLE_CELLS, check_pairs
from pgm_classifiers.parallel import kernel, spans, thread_map
from pgm_classifiers.variables.cells import Layout, end_to_end
from pgm_classifiers.variables.codes import BLOCK_CELLS, SparseCodes, dense_block
from pgm_classifiers.variables.model import Model

_CELLS_AT_ONCE = 2**17


class Dependence(NamedTuple):
    """Arrays of the information between variables, the weight of the rows that have both, and the degrees of freedom.

    The information is NaN where the table of counts would be past the limit.
    """

    information: Floats
    rows: Floats
    freedom: Floats

    @property
    def gain(self) -> Floats:
        """The log likelihood gained by modelling the dependence; half the G statistic."""
        return self.information * self.rows

    def bic(self) -> Floats:
        """The gain less the Bayesian information criterion's price for it; minus infinity where it is unknown."""
        gain = self.gain - self.freedom * np.log(np.maximum(self.rows, 1)) / 2
        return np.where((self.freedom > 0) & ~np.isnan(gain), gain, -np.inf)

    def significant(self, level: float) -> Array:
        """Where a G test rejects independence."""
        freedom, places = np.unique(self.freedom, return_inverse=True)
        return (self.freedom > 0) & (2 * self.gain > chdtri(np.maximum(freedom, 1), level)[places])


def measure(tables: list[Floats]) -> Dependence:
    """The dependence between the first axis of each table of counts and all its other axes.

    >>> measure([np.eye(2)]).information.round(4).tolist()
    [0.6931]
    """
    shapes = np.array([(1, len(table), table.size // len(table)) for table in tables], np.int64).reshape(-1, 3)
    return Dependence(*_measure(end_to_end(tables), offsets(table.size for table in tables), shapes))


def class_dependence(data: Training) -> Dependence:
    """I(attribute; class) for each attribute."""
    return measure(count(data, [(data.target, name) for name in data.attributes]))


def pair_dependence(data: Training) -> Dependence:
    """I(attribute; attribute | class) for each pair, as symmetric matrices with zeros on the diagonal."""
    n = len(data.attributes)
    check_pairs(n)
    found = np.zeros((3, n, n))
    width = max(1, BLOCK_CELLS // 2 // len(data.weights)) if isinstance(data.codes, SparseCodes) else max(n, 1)
    blocks = [np.arange(n)[span] for span in spans(n, 0, longest=width)]
    for place, left in enumerate(blocks):
        for right in blocks[place:]:
            lines = np.append(np.union1d(left, right), n)
            first, second = np.nonzero(left[:, None] < right)
            first, second = left[first], right[second]
            pairs = np.searchsorted(lines, first), np.searchsorted(lines, second)
            codes = dense_block(data.codes, lines) if isinstance(data.codes, SparseCodes) else data.codes
            if data.spread is None:
                part = dependence_given_last(codes, data.weights, ints(data.sizes)[lines], *pairs)
            else:
                part = _dependence(partial(count_cells, data), None, ints(data.sizes), *pairs)
            found[:, first, second] = found[:, second, first] = part
    return Dependence(*found)


def dependence_given_last(codes: Ints, weights: Floats, sizes: Ints, first: Ints, second: Ints) -> Dependence:
    """For pairs of lines of `codes`, their dependence given the last line."""
    return _dependence(partial(count_codes, codes, weights), len(weights), sizes, first, second)


def _dependence(
    counter: Callable[[Layout], Floats], n_rows: int | None, sizes: Ints, first: Ints, second: Ints
) -> Dependence:
    """Rows in memory are counted a cacheful of cells at a time. For others, with no `n_rows`, each batch is a pass."""
    cells = sizes[-1] * sizes[first] * sizes[second]
    fitting = np.flatnonzero(cells <= TABLE_CELLS)
    # In this order a run of pairs has few variables, and so can be counted together.
    fitting = fitting[np.argsort((first // 2 * len(sizes) + second)[fitting], kind="stable")]
    work = 0 if n_rows is None else len(fitting) * n_rows + int(cells[fitting].sum())
    at_once = PASS_CELLS if n_rows is None else _CELLS_AT_ONCE
    found = np.zeros((3, len(first)))
    found[0] = np.nan

    def measure_pairs(pairs: Ints) -> None:
        variables = np.column_stack([np.full(len(pairs), len(sizes) - 1), first[pairs], second[pairs]])
        shapes = sizes[variables]
        strides = np.column_stack([shapes[:, 1] * shapes[:, 2], shapes[:, 2], np.ones_like(pairs)])
        starts = np.cumsum(np.append(1, cells[pairs]))
        counts = counter(Layout(3 * np.arange(len(pairs) + 1), variables.ravel(), strides.ravel(), starts))
        found[:, pairs] = _measure(counts, starts, shapes)

    batches = np.split(fitting, 1 + np.flatnonzero(np.diff(np.cumsum(cells[fitting]) // at_once)))
    thread_map(measure_pairs, batches if len(fitting) else [], work)
    return Dependence(*found)


def relevances(model: Model) -> Floats:
    """What each node says about the classes above it: by its counts, or else by its table with all rows alike."""
    targets, tables = {model.target, *model.targets}, []
    for node in model.nodes.values():
        parents, weights = node.family.parents, node.standing if np.count_nonzero(node.counts) else node.table
        others = tuple(axis for axis, parent in enumerate(parents) if parent not in targets)
        by_class = weights.sum(axis=others) if others else weights
        tables.append(by_class.reshape(prod(by_class.shape[: len(parents) - len(others)]), -1))
    return measure(tables).information


@kernel
def _measure(counts: Floats, starts: Ints, shapes: Ints) -> Floats:
    """For each table, the dependence between its second and third axes given its first."""
    found = np.zeros((3, len(shapes)))
    for table in range(len(shapes)):
        n_layers, n_rows, n_columns = shapes[table, 0], shapes[table, 1], shapes[table, 2]
        rows, columns, gain = np.empty(n_rows), np.empty(n_columns), 0.0
        for layer in range(n_layers):
            start, total = starts[table] + layer * n_rows * n_columns, 0.0
            rows[:], columns[:] = 0.0, 0.0
            for i in range(n_rows):
                for j in range(n_columns):
                    rows[i] += counts[start + i * n_columns + j]
                    columns[j] += counts[start + i * n_columns + j]
                total += rows[i]
            rows_seen = columns_seen = 0
            for j in range(n_columns):
                columns_seen += columns[j] > 0
            for i in range(n_rows):
                rows_seen += rows[i] > 0
                for j in range(n_columns):
                    cell = counts[start + i * n_columns + j]
                    if cell > 0:
                        gain += cell * np.log(cell * total / (rows[i] * columns[j]))
            found[1, table] += total
            found[2, table] += max(rows_seen - 1, 0) * max(columns_seen - 1, 0)
        found[0, table] = max(gain, 0.0) / found[1, table] if found[1, table] > 0 else 0.0
    return found
