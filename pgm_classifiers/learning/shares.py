"""Smooth the tables of a wide naive Bayes together.

Among hundreds of attributes, those that repeat one another or are noise outvote the rest, and no table can tell that
from its own counts. So each table keeps a *share* of its own rows and takes the rest from the attribute's overall
distribution, which says nothing about the class. The shares are those with the best leave-one-out posteriors.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import expit

from pgm_classifiers.arrays import Floats, Ints, ints, offsets
from pgm_classifiers.learning.design import Design, from_usual
from pgm_classifiers.learning.lbfgs import minimise
from pgm_classifiers.learning.smoothing import Estimate, smooth_all
from pgm_classifiers.learning.splits import distinct_rows
from pgm_classifiers.learning.training import Training
from pgm_classifiers.parallel import inlined, spans, summing_kernel, thread_map
from pgm_classifiers.variables.cells import cut_up, end_to_end
from pgm_classifiers.variables.codes import Codes, SparseCodes, select
from pgm_classifiers.variables.model import Model, Node
from pgm_classifiers.variables.variable import Name

WIDE = 50
"""A model with more attributes than this gets shares."""

_STRONGEST = 8.0
"""A table's own smoothing stops here: left to itself it would erase a weak sign that many others bear out."""

_LOG_ODDS = (1.5, 0.0, -1.5, -3.0, -4.5, -6.0, -7.5)
_SPREAD = 2.0
"""The standard deviation of a share's log odds about the common one, before the rows are seen."""

_JUDGING_ROWS, _FEWEST_IN_A_CLASS = 4000, 10
_TOLERANCE, _MOST_STEPS = 1e-3, 30
_PIECES = 4
"""The rows are summed in this many pieces, however many threads there are, so that the result is the same."""


def with_best_shares(model: Model, data: Training) -> Model:
    """A counted naive Bayes, with shares if it is wide. Experts' tables keep out of it."""
    nodes = [node for node in model.nodes.values() if node.family.parents and node.expert is None]
    if len(nodes) <= WIDE or np.count_nonzero(model.nodes[model.target].counts) < 2:
        return model
    wide = _Wide.of(model, nodes)
    totals = model.nodes[model.target].counts
    shares = _best_shares(_LeftOut(nodes, wide, _judges(data, totals), totals), len(nodes))
    mixed = wide.mixed(nodes, shares)
    return replace(model.with_nodes(*mixed), shares={n.family.name: s for n, s in zip(nodes, shares, strict=True)})


def with_shares(model: Model, shares: Mapping[Name, float]) -> Model:
    """A model that was counted again, under the shares that it had."""
    nodes = [model.nodes[name] for name in shares if model.nodes[name].expert is None]
    mixed = _Wide.of(model, nodes).mixed(nodes, [shares[node.family.name] for node in nodes]) if nodes else []
    return replace(model.with_nodes(*mixed), shares=dict(shares))


class _Wide(NamedTuple):
    """The attributes' estimates side by side, as classes x states.

    Each state has an `owner` and was `seen` so often. `places` are the cells' when the tables lie end to end.
    """

    sizes: Ints
    owner: Ints
    places: Ints
    seen: Floats
    estimate: Estimate

    @classmethod
    def of(cls, model: Model, nodes: Sequence[Node]) -> "_Wide":
        counts, target = [node.counts for node in nodes], model.variables[model.target]
        variables = [(target, model.variables[node.family.name]) for node in nodes]
        estimate = smooth_all(counts, variables, [1] * len(nodes), "auto", _STRONGEST)
        sizes, n_classes = ints(table.shape[1] for table in counts), len(target.states)
        owner = np.repeat(np.arange(len(nodes)), sizes)
        first = np.arange(len(owner)) + (n_classes - 1) * (sizes.cumsum() - sizes)[owner]
        places = first + np.arange(n_classes)[:, None] * sizes[owner]
        seen = end_to_end(counts)[places].sum(axis=0)
        return cls(sizes, owner, places, seen, Estimate(*(part[places] for part in estimate)))

    def overall(self, less: Floats | float = 0) -> Floats:
        """Each state's probability whatever the class, with `less` in its count."""
        observed = np.bincount(self.owner, self.seen)[self.owner]
        return (self.seen - less + 1 / self.sizes[self.owner]) / (observed - less + 1)

    def mixed(self, nodes: Sequence[Node], shares: Sequence[float]) -> list[Node]:
        overall, cells = self.overall(), np.empty(self.places.size)
        cells[self.places] = overall + np.array(shares)[self.owner] * (self.estimate.table - overall)
        tables = cut_up(cells, (node.counts.shape for node in nodes))
        return [Node(node.family, table, node.counts) for node, table in zip(nodes, tables, strict=True)]


def _judges(data: Training, totals: Floats) -> Training:
    """The distinct rows. Of a large table, so many from each class, weighted to stand for all of it."""
    quota = max(_FEWEST_IN_A_CLASS, _JUDGING_ROWS // int(np.count_nonzero(totals)))
    data, thinned = data.summed(partial(_first_rows, quota), partial(_first_of_both, quota))
    if not thinned:
        return data
    classes, weights = data.classes, data.weights
    scale = totals[classes] / np.bincount(classes, weights)[classes] * weights.sum() / totals.sum()
    return replace(data, weights=weights * scale)


def _first_rows(quota: int, data: Training, thinned: bool = False) -> tuple[Training, bool]:
    """The distinct rows, and whether they were too many and only each class's first in the order of their hashes stay.

    The first rows of a whole table are among the first of its parts.
    """
    data = distinct_rows(data)
    if len(data.weights) <= _JUDGING_ROWS and not thinned:
        return data, False
    rank = np.arange(len(data.weights)) - np.searchsorted(data.classes, data.classes)
    return data.reweighted(data.weights * (rank < quota)), True


def _first_of_both(quota: int, *both: tuple[Training, bool]) -> tuple[Training, bool]:
    codes, weights = np.hstack([cast(Ints, own.codes) for own, _ in both]), np.hstack([own.weights for own, _ in both])
    return _first_rows(quota, replace(both[0][0], codes=codes, weights=weights), any(thinned for _, thinned in both))


class _LeftOut:
    """The log loss of rows that are each left out of the counts.

    Every attribute has a cell for gaps and one for each state. A row is stored as the cells in which it differs from
    the `usual` ones, so sparse data stay sparse.
    """

    def __init__(self, nodes: Sequence[Node], wide: _Wide, data: Training, totals: Floats) -> None:
        sizes = wide.sizes
        self.starts, self.classes, self.weights = offsets(sizes + 1)[:-1], data.classes, data.weights
        self.owner, states = np.repeat(np.arange(len(nodes)), sizes + 1), np.ones(int(sizes.sum()) + len(sizes), bool)
        states[self.starts] = False
        seen = np.zeros(len(states))
        seen[states], overall = wide.seen, wide.overall(np.minimum(wide.seen, 1))
        self.lifts = np.zeros((len(states), 2 * len(totals)))  # for other classes, and then for the row's own
        self.lifts[states] = (np.vstack([wide.estimate.other, wide.estimate.own]) / overall - 1).T
        self.priors = np.log(np.append(totals, np.maximum(totals - 1, 0)) + 1 / len(totals))
        self.design = self._design(select(data.codes, [data.positions[n.family.name] for n in nodes]), seen)

    def _design(self, codes: Codes, seen: Floats) -> Design:
        if isinstance(codes, SparseCodes):
            usual, ends = self.starts + 1 + np.maximum(codes.defaults, -1), codes.stored.indptr
            cells = self.starts[codes.stored.indices] + 1 + np.maximum(codes.stored.data, -1)
        else:
            usual = np.lexsort((-seen, self.owner))[self.starts]
            cells = np.add(np.maximum(codes.T, -1), self.starts + 1, dtype=np.int32, order="C")
            unusual = cells != usual
            cells, ends = cells[unusual], np.append(0, unusual.sum(axis=1).cumsum())
        return Design(ends.astype(np.int64), cells.astype(np.int32), usual, np.append(self.starts, len(self.owner)))

    def loss(self, shares: Floats) -> tuple[float, Floats]:
        """The weighted log loss, and its slope along each share."""
        ratios = shares[self.owner, None] * self.lifts
        ratios += 1
        rises, usual = self.lifts / ratios, self.design.usual
        common, changes = from_usual(np.log(ratios, out=ratios), self.design)
        tables = common + self.priors, changes, from_usual(rises, self.design)[1]
        work = len(self.design.cells) * len(common)
        pieces = spans(len(self.classes), 0, -(-len(self.classes) // _PIECES))
        parts = thread_map(
            lambda r: _judge(*tables, self.design, r.start, r.stop, self.classes, self.weights), pieces, work
        )
        loss, by_cell, errors = (reduce(np.add, own) for own in zip(*parts, strict=True))
        return float(loss), np.add.reduceat(by_cell, self.starts) + np.einsum("jk,k->j", rises[usual], errors)


@summing_kernel
def _judge(
    common: Floats,
    changes: Floats,
    rises: Floats,
    design: Design,
    first: int,
    last: int,
    classes: Ints,
    weights: Floats,
) -> tuple[float, Floats, Floats]:
    """Some rows' loss, each cell's part in its slope, and the errors in each column of the tables.

    `changes` and `rises` are the cells' log ratios and the slopes of those, less the usual cells'.
    """
    n_classes, loss, slopes, errors = len(common) // 2, 0.0, np.zeros(len(changes)), np.zeros(len(common))
    line, idle = np.empty(len(common)), design.usual[0]
    for i in range(first, last):
        cells, own = design.cells[design.starts[i] : design.starts[i + 1]], classes[i]
        for k in range(len(line)):
            line[k] = common[k]
        for e in range(0, len(cells), 4):
            a, b, c, d = _four(cells, e, idle)
            for k in range(len(line)):
                line[k] += (changes[a, k] + changes[b, k]) + (changes[c, k] + changes[d, k])
        line[own] = top = line[n_classes + own]
        total = 0.0
        for k in range(n_classes):
            top = max(top, line[k])
        for k in range(n_classes):
            total += np.exp(line[k] - top)
        loss += weights[i] * (np.log(total) + top - line[own])
        for k in range(n_classes):
            line[k], line[n_classes + k] = weights[i] * np.exp(line[k] - top) / total, 0.0
        line[own], line[n_classes + own] = 0.0, line[own] - weights[i]
        for k in range(len(line)):
            errors[k] += line[k]
        for e in range(0, len(cells), 4):
            a, b, c, d = _four(cells, e, idle)
            of_a = of_b = of_c = of_d = 0.0
            for k in range(len(line)):
                of_a, of_b = of_a + line[k] * rises[a, k], of_b + line[k] * rises[b, k]
                of_c, of_d = of_c + line[k] * rises[c, k], of_d + line[k] * rises[d, k]
            slopes[a], slopes[b], slopes[c], slopes[d] = (
                slopes[a] + of_a,
                slopes[b] + of_b,
                slopes[c] + of_c,
                slopes[d] + of_d,
            )
    return loss, slopes, errors


@inlined
def _four(cells: Ints, e: int, idle: int) -> tuple[Any, ...]:
    """Four cells at a time keep the short loop over classes busy. Past the end comes one that changes nothing."""
    b = cells[e + 1] if e + 1 < len(cells) else idle
    c = cells[e + 2] if e + 2 < len(cells) else idle
    d = cells[e + 3] if e + 3 < len(cells) else idle
    return np.uint32(cells[e]), np.uint32(b), np.uint32(c), np.uint32(d)


def _best_shares(rows: _LeftOut, n_attributes: int) -> list[float]:
    """First one share for all, from the largest down for as long as that helps; then each one's departure from it."""

    def objective(departures: Floats, gradient: Floats) -> float:
        shares = expit(common + _SPREAD * departures)
        loss, slopes = rows.loss(shares)
        gradient[:] = (departures + _SPREAD * slopes * shares * (1 - shares)) / scale
        return (loss + float((departures**2).sum()) / 2) / scale

    start, gradient, scale, tried = np.zeros(n_attributes), np.empty(n_attributes), 1.0, []
    for common in _LOG_ODDS:
        tried.append((objective(start, gradient), common, float(np.abs(gradient).max())))
        if tried[-1][0] > min(tried)[0]:
            break
    _, common, steepest = min(tried)
    scale = max(steepest, 1.0)  # the first step then moves no share far
    best = minimise(objective, start, _TOLERANCE * rows.weights.sum() / scale, _MOST_STEPS)
    return expit(common + _SPREAD * best).tolist()
