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


class _Histogram(NamedTuple):
    """For each cell, its weight by class and its least and greatest value. The last cell takes the gaps."""

    weights: Floats
    lows: Floats
    highs: Floats


def class_samples(selection: Selection, censuses: Mapping[Name, Census]) -> Iterator[Sample]:
    """Each column with its classes, exactly if its census is whole.

    Otherwise the census's values divide it into cells, and a cell's weight goes to its two extremes.
    """
    names, n_classes = list(censuses), int(selection.entries.classes.max()) + 1
    for span in spans(len(names), 0, longest=max(1, PASS_CELLS // (MOST_NUMBERS * (n_classes + 2)))):
        edges = {name: np.unique(np.append(-np.inf, _numbers(censuses[name].values.tolist()))) for name in names[span]}
        for name, found in zip(edges, selection.summed(partial(_count, edges, n_classes), _add), strict=True):
            cells, classes = np.nonzero(found.weights)
            values = np.append(found.lows[cells], found.highs[cells])
            yield Sample(name, values, np.tile(classes, 2), np.tile(found.weights[cells, classes] / 2, 2))


def _numbers(values: list[object]) -> Floats:
    return np.array([as_number(value) for value in values], np.float64)


def _count(edges: Mapping[Name, Floats], n_classes: int, chunk: Chunk) -> list[_Histogram]:
    histograms = []
    for name, own in edges.items():
        column, size = chunk.table.column(name), len(own) + 1
        values = _numbers([*column.values, None])[column.index] if isinstance(column, Levels) else column
        histograms.append(_Histogram(np.zeros((size, n_classes)), np.full(size, np.inf), np.full(size, -np.inf)))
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
                counts[cell, classes[first + i]] += weight
                lows[cell], highs[cell] = min(lows[cell], value), max(highs[cell], value)
    lows[-1] = highs[-1] = np.nan
