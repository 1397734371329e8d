"""Multinomial logistic regression with one weight for each cell of a network's tables and each class.

The weights have a Gaussian prior. In a table, two cells are correlated by the product, over its variables, of how
alike their states are. So neighbouring bins share strength, and a table is shrunk toward tables of fewer variables.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from pgm_classifiers.arrays import Floats, Ints, ints, offsets
from pgm_classifiers.learning.counts import count
from pgm_classifiers.learning.lbfgs import minimise
from pgm_classifiers.learning.training import Training
from pgm_classifiers.parallel import kernel, spans, summing_kernel, thread_map
from pgm_classifiers.variables.cells import NO_CELL, Layout, lay_out
from pgm_classifiers.variables.variable import Name, Variable

K = dict(
    shared=0.5,
    reach=0.5,
    power=2.0,
    oscale=4,
    centre=1,
    curv=0.1,
    tol=1e-3,
    steps=100,
    nugget=0.0,
    intercept=10.0,
    linear=0.0,
    oshared=0.3,
)


class Design(NamedTuple):
    """Each row's cells, leaving out each table's most `usual` cell. Rows are padded to a multiple of four entries."""

    starts: Ints
    cells: Ints
    usual: Ints


class Bases(NamedTuple):
    """For each variable, a square matrix that turns independent coefficients into its states' correlated weights."""

    sizes: Ints
    starts: Ints
    matrices: Floats


class Regression:
    """The regression of the class on the tables over `scopes`, of which the first is empty: the intercept."""

    def __init__(self, data: Training, scopes: Sequence[Sequence[Name]]) -> None:
        self.data, self.n_classes = data, data.sizes[-1]
        totals = count(data, [(name,) for name in data.attributes])
        # A variable with gaps gets one more state, whose weight is the mean of the others'.
        has_gaps = [bool(data.block([name]).min() < 0) for name in data.attributes]
        matrices = [
            _basis(data.variables[name], *pair) for name, *pair in zip(data.attributes, totals, has_gaps, strict=True)
        ]
        self._sizes = [size + extra for size, extra in zip(data.sizes, has_gaps, strict=False)]
        self._scopes = [[data.positions[name] for name in scope] for scope in scopes]
        self._layout = lay_out(self._scopes, self._sizes)
        self._forward, self._backward = (_packed(self._sizes, each) for each in (matrices, [m.T for m in matrices]))
        self._design, counts = self._find_cells()
        squared = self._backward._replace(matrices=self._backward.matrices**2)
        _transform(counts, self._layout, squared)
        self._exposure = counts
        self.work = len(self._design.cells) * max(1, self.n_classes // 4)

    def fit(self, weights: Floats, ridge: float, start: Floats | None = None) -> Floats:
        """The coefficients that best predict the rows, each counted by its weight."""
        data, penalty = self.data, np.full(self._exposure.shape, ridge)
        penalty[self._layout.cells[0]] = 1 / K["intercept"]
        shares = np.bincount(data.classes, weights, self.n_classes) / data.weights.sum()
        scale = (1 / np.sqrt(penalty + self._exposure * shares * K["curv"])).ravel()
        penalty = (penalty * scale.reshape(len(penalty), -1) ** 2).ravel()
        table = np.empty((len(self._exposure), self.n_classes))
        work = self.work
        pieces = spans(len(weights), 0, longest=-(-len(weights) // (4 if work > 2e6 + 8 * table.size else 1)))
        slopes = np.empty((len(pieces), *table.shape))

        def part(piece: int) -> float:
            return _loss(
                table,
                self._design,
                pieces[piece].start,
                pieces[piece].stop,
                data.classes,
                weights,
                self._layout.cells,
                slopes[piece],
            )

        def objective(point: Floats, gradient: Floats) -> float:
            _weights(point, scale, self._layout, self._forward, table)
            loss = sum(thread_map(part, range(len(pieces)), work))
            return loss + _gradient(slopes, point, scale, penalty, self._layout, self._backward, gradient)

        start = np.zeros(table.size) if start is None else start / scale
        return minimise(objective, start, K["tol"] * weights.sum(), K["steps"]) * scale

    def scores(self, coefficients: Floats, rows: Ints) -> Floats:
        """What the coefficients add to some rows' scores."""
        table, design = self._table(coefficients), self._design
        usual = table[design.usual]
        table[1:] -= np.repeat(usual, np.diff(self._layout.cells), axis=0)
        picks = sparse.csr_array(
            (np.ones(len(design.cells)), design.cells, design.starts), (len(design.starts) - 1, len(table))
        )
        return picks[rows] @ table + usual.sum(axis=0)

    def tables(self, coefficients: Floats) -> list[Floats]:
        """The weights for each scope, with an axis for each of its variables and then one for the class."""
        table, ends = self._table(coefficients), self._layout.cells
        return [
            table[ends[t] : ends[t + 1]].reshape([*(self._sizes[j] for j in scope), -1])[
                tuple(slice(self.data.sizes[j]) for j in scope)
            ]
            for t, scope in enumerate(self._scopes)
        ]

    def _table(self, coefficients: Floats) -> Floats:
        table = coefficients.reshape(-1, self.n_classes).copy()
        _transform(table, self._layout, self._forward)
        return table

    def _find_cells(self) -> tuple[Design, Floats]:
        data, layout = self.data, self._layout
        counts, usual, found = np.zeros((layout.cells[-1], 1)), [], []
        for table, scope in enumerate(self._scopes):
            start, stop = layout.cells[table : table + 2]
            block, sizes = data.block([data.names[j] for j in scope]), [self._sizes[j] for j in scope]
            cells = np.zeros(len(data.weights), np.int32)
            for line, size in zip(block, sizes, strict=True):
                cells = cells * size + np.where(line < 0, size - 1, line.astype(np.int32))
            counts[start:stop, 0] = np.bincount(cells, data.weights, stop - start)
            usual.append(start + counts[start:stop].argmax())
            rows = np.flatnonzero(cells != usual[-1] - start).astype(np.int32)
            found.append((rows, cells[rows] + np.int32(start)))
        lengths = np.zeros(len(data.weights), np.int64)
        for rows, _ in found:
            lengths[rows] += 1
        starts = np.cumsum(np.append(0, -(-lengths // 4) * 4))
        packed, ends = np.full(starts[-1], NO_CELL, np.int32), starts[:-1].copy()
        for rows, cells in found:
            packed[ends[rows]] = cells
            ends[rows] += 1
        return Design(starts, packed, ints(usual)), counts


def _basis(variable: Variable, totals: Floats, has_gaps: bool) -> Floats:
    """``basis[coefficient, state]``. It makes the prior, and roughly the likelihood's curvature too, diagonal."""
    size, n_ordered = len(totals), len(variable.values) * variable.ordered
    if size > 64:
        return np.zeros((0, 0))
    shares = (totals + 0.5) / (totals + 0.5).sum()
    alike, shared = np.eye(size), K["shared"]
    if n_ordered > 2:
        rank = (np.cumsum(shares) - shares / 2)[:n_ordered] / shares[:n_ordered].sum()
        rank = (1 - K.get("even", 0.0)) * rank + K.get("even", 0.0) * (np.arange(n_ordered) + 0.5) / n_ordered
        distance = abs(rank[:, None] - rank) / K["reach"]
        near = np.exp(-distance) if K["power"] == 1 else (1 + distance * 1.7) * np.exp(-distance * 1.7)
        alike[:n_ordered, :n_ordered] = (1 - K["nugget"]) * near + K["nugget"] * np.eye(n_ordered)
        centring = np.eye(size) - shares
        alike = centring @ alike @ centring.T * K.get("oscale", 1.0)
    elif K.get("centre"):
        centring = np.eye(size) - shares
        alike = centring @ alike @ centring.T
    root = np.sqrt(shares)
    spread, vectors = np.linalg.eigh(root[:, None] * (1 + K.get("vary", 1.0) * alike) * root)
    basis = np.zeros((size + has_gaps, size + has_gaps))
    basis[:size, :size] = (vectors * np.sqrt(np.maximum(spread, 0)) / root[:, None]).T
    basis[:size, size:] = (basis[:size, :size] @ shares)[:, None]
    return basis


def _packed(sizes: list[int], matrices: list[Floats]) -> Bases:
    return Bases(
        ints(sizes), offsets(m.size for m in matrices), np.concatenate([np.zeros(0), *(m.ravel() for m in matrices)])
    )


@kernel
def _transform(table: Floats, layout: Layout, bases: Bases) -> None:
    """Apply each variable's matrix along its axis of each table, in place. An empty matrix is the identity."""
    n_classes, longest = table.shape[1], 0
    for t in range(len(layout.cells) - 1):
        longest = max(longest, layout.cells[t + 1] - layout.cells[t])
    spare, flat = np.empty(longest * n_classes), table.reshape(-1)
    for t in range(len(layout.cells) - 1):
        own = flat[layout.cells[t] * n_classes : layout.cells[t + 1] * n_classes]
        for axis in range(layout.starts[t], layout.starts[t + 1]):
            j = layout.variables[axis]
            size, matrix = bases.sizes[j], bases.matrices[bases.starts[j] : bases.starts[j + 1]]
            _first_axis_last(own, matrix, size, spare[: len(own)])
            own[:] = spare[: len(own)]
        _first_axis_last(own, bases.matrices[:0], n_classes, spare[: len(own)])
        own[:] = spare[: len(own)]


@summing_kernel
def _first_axis_last(source: Floats, matrix: Floats, size: int, target: Floats) -> None:
    """``target[rest, j] = sum over i of source[i, rest] * matrix[i, j]``: after all axes the order is as before."""
    rest = len(source) // size
    line = np.empty(rest)
    for j in range(size):
        if len(matrix):
            line[:] = 0.0
            for i in range(size):
                factor, part = matrix[i * size + j], source[i * rest : (i + 1) * rest]
                for b in range(rest):
                    line[b] += factor * part[b]
        else:
            line[:] = source[j * rest : (j + 1) * rest]
        for b in range(rest):
            target[b * size + j] = line[b]


@summing_kernel
def _weights(point: Floats, scale: Floats, layout: Layout, bases: Bases, table: Floats) -> None:
    flat = table.reshape(-1)
    for i in range(len(flat)):
        flat[i] = point[i] * scale[i]
    _transform(table, layout, bases)


@summing_kernel
def _gradient(
    slopes: Floats, point: Floats, scale: Floats, penalty: Floats, layout: Layout, bases: Bases, gradient: Floats
) -> float:
    """Carry the slopes of the weights back to the coefficients, add the penalty's, and return the penalty."""
    flat = slopes.reshape(len(slopes), -1)
    for piece in range(1, len(slopes)):
        for i in range(len(point)):
            flat[0, i] += flat[piece, i]
    _transform(slopes[0], layout, bases)
    total = 0.0
    for i in range(len(point)):
        gradient[i] = flat[0, i] * scale[i] + penalty[i] * point[i]
        total += penalty[i] * point[i] * point[i]
    return total / 2


@summing_kernel
def _loss(
    table: Floats, design: Design, first: int, last: int, classes: Ints, weights: Floats, ends: Ints, slopes: Floats
) -> float:
    """The weighted log loss of rows `first` to `last`; `slopes` gets its derivative by each weight."""
    starts, cells, usual = design
    n_classes, loss = table.shape[1], 0.0
    common, scores, total_error = np.zeros(n_classes), np.empty(n_classes), np.zeros(n_classes)
    change = np.zeros_like(table)
    for t in range(len(usual)):
        for k in range(n_classes):
            common[k] += table[usual[t], k]
        for cell in range(ends[t], ends[t + 1]):
            for k in range(n_classes):
                change[cell, k] = table[cell, k] - table[usual[t], k]
    slopes[:] = 0.0
    for i in range(first, last):
        if weights[i] == 0:
            continue
        for k in range(n_classes):
            scores[k] = common[k]
        for e in range(starts[i], starts[i + 1], 4):
            a, b, c, d = np.uint32(cells[e]), np.uint32(cells[e + 1]), np.uint32(cells[e + 2]), np.uint32(cells[e + 3])
            for k in range(n_classes):
                scores[k] += (change[a, k] + change[b, k]) + (change[c, k] + change[d, k])
        top, total = scores[0], 0.0
        for k in range(n_classes):
            top = max(top, scores[k])
        own = scores[classes[i]] - top
        for k in range(n_classes):
            scores[k] = np.exp(scores[k] - top) if scores[k] - top > -25 else 0.0
            total += scores[k]
        loss += weights[i] * (np.log(total) - own)
        for k in range(n_classes):
            scores[k] = weights[i] * (scores[k] / total - (k == classes[i]))
            total_error[k] += scores[k]
        for e in range(starts[i], starts[i + 1], 4):
            a, b, c, d = np.uint32(cells[e]), np.uint32(cells[e + 1]), np.uint32(cells[e + 2]), np.uint32(cells[e + 3])
            for k in range(n_classes):
                error = scores[k]
                slopes[a, k] += error
                slopes[b, k] += error
                slopes[c, k] += error
                slopes[d, k] += error
    slopes[NO_CELL] = 0.0
    for t in range(len(usual)):
        scores[:] = total_error
        for cell in range(ends[t], ends[t + 1]):
            for k in range(n_classes):
                scores[k] -= slopes[cell, k]
        for k in range(n_classes):
            slopes[usual[t], k] = scores[k]
    return loss
