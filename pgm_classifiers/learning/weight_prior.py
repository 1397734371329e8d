"""The Gaussian prior on a table's regression weights.

Two cells are correlated by the product, over the table's variables, of how alike their states are. So neighbouring
bins share strength, and a table is shrunk toward tables over fewer variables. The prior is applied as a change of
basis: the optimiser sees independent coefficients, which a small matrix for each variable turns into weights.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pgm_classifiers.arrays import Floats, Ints, ints, offsets
from pgm_classifiers.parallel import summing_kernel
from pgm_classifiers.variables.cells import Layout
from pgm_classifiers.variables.variable import Variable

_MOST_STATES = 64
"""A variable with more keeps independent weights."""

_REACH = 0.6
"""The distance, as a share of the rows, over which an ordered variable's weights are alike."""

_ORDERED_VARIANCE = 8.0
"""A smooth curve has few degrees of freedom, so it may vary more than a category's weights do."""


class Bases(NamedTuple):
    """Variable ``j``'s square matrix is ``matrices[starts[j]:starts[j + 1]]``; an empty one is the identity."""

    sizes: Ints
    starts: Ints
    matrices: Floats

    @classmethod
    def of(cls, sizes: Sequence[int], matrices: Sequence[Floats]) -> "Bases":
        flat = np.concatenate([np.zeros(0), *(matrix.ravel() for matrix in matrices)])
        return cls(ints(sizes), offsets(matrix.size for matrix in matrices), flat)


def basis(variable: Variable, totals: Floats, has_gaps: bool) -> Floats:
    """``basis[coefficient, state]``: it makes the prior, and roughly the likelihood's curvature too, diagonal.

    A variable that `has_gaps` gets a last state for them, whose weight is the mean of the others'.
    """
    size, n_ordered = len(totals), len(variable.values) * variable.ordered
    if size > _MOST_STATES:
        return np.zeros((0, 0))
    shares, alike = (totals + 0.5) / (totals + 0.5).sum(), np.eye(size)
    if n_ordered > 2:
        rank = (np.cumsum(shares) - shares / 2)[:n_ordered] / shares[:n_ordered].sum()
        distance = abs(rank[:, None] - rank) / _REACH
        alike[:n_ordered, :n_ordered] = _ORDERED_VARIANCE * (1 + distance) * np.exp(-distance)  # Matérn, nu = 3/2
    centring, root = np.eye(size) - shares, np.sqrt(shares)
    spread, vectors = np.linalg.eigh(root[:, None] * (1 + centring @ alike @ centring.T) * root)
    matrix = np.zeros((size + has_gaps, size + has_gaps))
    matrix[:size, :size] = (vectors * np.sqrt(np.maximum(spread, 0)) / root[:, None]).T
    matrix[:size, size:] = (matrix[:size, :size] @ shares)[:, None]
    return matrix


@summing_kernel
def transform(table: Floats, layout: Layout, bases: Bases) -> None:
    """Apply each variable's matrix along its axis of each ``[cell, class]`` table, in place."""
    n_classes, longest = table.shape[1], 0
    for t in range(len(layout.cells) - 1):
        longest = max(longest, layout.cells[t + 1] - layout.cells[t])
    flat, spare, line = table.reshape(-1), np.empty(longest * n_classes), np.empty(longest * n_classes)
    for t in range(len(layout.cells) - 1):
        own = flat[layout.cells[t] * n_classes : layout.cells[t + 1] * n_classes]
        source, target = own, spare[: len(own)]
        for axis in range(layout.starts[t], layout.starts[t + 1]):
            j = layout.variables[axis]
            _first_axis_last(
                source, bases.matrices[bases.starts[j] : bases.starts[j + 1]], bases.sizes[j], target, line
            )
            source, target = target, source
        _first_axis_last(source, bases.matrices[:0], n_classes, target, line)
        if (layout.starts[t + 1] - layout.starts[t]) % 2 == 0:
            for i in range(len(own)):
                own[i] = target[i]


@summing_kernel
def _first_axis_last(source: Floats, matrix: Floats, size: int, target: Floats, line: Floats) -> None:
    """``target[rest, j] = sum over i of source[i, rest] * matrix[i, j]``.

    Taking the axes in turn restores their order, and the inner loop is always a long one.
    """
    rest = np.uint64(len(source) // size)
    for j in range(size):
        if len(matrix) == 0:
            for b in range(rest):
                line[b] = source[np.uint64(j) * rest + b]
        else:
            for b in range(rest):
                line[b] = matrix[j] * source[b]
            for i in range(1, size):
                factor, start = matrix[i * size + j], np.uint64(i) * rest
                for b in range(rest):
                    line[b] += factor * source[start + b]
        for b in range(rest):
            target[b * np.uint64(size) + np.uint64(j)] = line[b]
