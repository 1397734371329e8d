"""What the cuts of a long table's numeric columns are chosen from: each class's weight between neighbouring values."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np

from pgm_classifiers.arrays import Array, Floats, Ints
from pgm_classifiers.limits import PASS_CELLS
from pgm_classifiers.parallel import kernel, spans
from pgm_classifiers.streaming.census import MOST_NUMBERS, Census
from pgm_classifiers.streaming.groups import Chunk, Selection
from pgm_classifiers.variables.columns import Levels
from pgm_classifiers.variables.discovery import Sample
from pgm_classifiers.variables.variable import Name, as_number

_MOST_COUNTS = 2**20
"""Cells times classes for one column. With more than 256 classes the cells are wider."""


class _Histogram(NamedTuple):
    """For each cell and class, the weight and the least and greatest value. The last cell takes the gaps."""

    weights: Floats
    lows: Floats
    highs: Floats


def class_samples(selection: Selection, censuses: Mapping[Name, Census]) -> Iterator[Sample]:
    """Each column with its classes, exactly if each of its values has a cell to itself.

    The census's values divide a column into cells, and a class's weight in a cell goes to its two extremes there. So
    classes that do not overlap are still parted exactly, however few rows one has.
    """
    names, n_classes = list(censuses), int(selection.entries.classes.max()) + 1
    n_cells = max(2, min(MOST_NUMBERS, _MOST_COUNTS // n_classes))
    for span in spans(len(names), 0, longest=max(1, PASS_CELLS // (3 * n_cells * n_classes))):
        edges = {name: _edges(censuses[name], n_cells) for name in names[span]}
        for name, found in zip(edges, selection.summed(partial(_count, edges, n_classes), _add), strict=True):
            filled = np.nonzero(found.weights)
            values = np.append(found.lows[filled], found.highs[filled])
            yield Sample(name, values, np.tile(filled[1], 2), np.tile(found.weights[filled] / 2, 2))


def _edges(census: Census, most: int) -> Floats:
    values = np.unique(_numbers(census.values.tolist()))
    return np.append(-np.inf, values[:: max(1, -(-len(values) // most))])


def _numbers(values: list[object]) -> Floats:
    return np.array([as_number(value) for value in values], np.float64)


def _count(edges: Mapping[Name, Floats], n_classes: int, chunk: Chunk) -> list[_Histogram]:
    histograms = []
    for name, own in edges.items():
        column, shape = chunk.table.column(name), (len(own) + 1, n_classes)
        values = _numbers([*column.values, None])[column.index] if isinstance(column, Levels) else column
        histograms.append(_Histogram(np.zeros(shape), np.full(shape, np.inf), np.full(shape, -np.inf)))
        _fill(values.astype(np.float64, copy=False), chunk.classes, chunk.weights, own, *histograms[-1])
    return histograms


def _add(left: list[_Histogram], right: list[_Histogram]) -> list[_Histogram]:
    return [
        _Histogram(a.weights + b.weights, np.minimum(a.lows, b.lows), np.maximum(a.highs, b.highs))
        for a, b in zip(left, right, strict=True)
    ]


@kernel
def _fill(
    values: Array, classes: Ints, weights: Floats, edges: Floats, counts: Floats, lows: Floats, highs: Floats
) -> None:
    """A run of values is bisected in step, so that no comparison waits for the one before."""
    for first in range(0, len(values), 256):
        run, span = values[first : first + 256], len(edges)
        cells = np.zeros(len(run), np.uint64)
        while span > 1:
            half = np.uint64(span >> 1)
            for i in range(len(run)):
                cells[i] += half * np.uint64(edges[cells[i] + half] <= run[i])
            span -= span >> 1
        for i, value in enumerate(run):
            cell, weight = cells[i] if value == value else np.uint64(len(edges)), weights[first + i]
            if weight > 0:
                k = classes[first + i]
                counts[cell, k] += weight
                lows[cell, k], highs[cell, k] = min(lows[cell, k], value), max(highs[cell, k], value)
    for k in range(counts.shape[1]):
        lows[-1, k] = highs[-1, k] = np.nan
