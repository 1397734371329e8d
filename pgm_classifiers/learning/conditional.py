"""Fit a network's tables for the posterior of the class, rather than for the joint distribution.

The log tables are a blend of a ridge regression's weights and the counted log tables. Held-out rows choose the ridge,
and then the blend. The blend is judged on those rows both whole and with cells blanked: weights that separate the
classes of whole rows are too sure of themselves on rows with gaps.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from pgm_classifiers.arrays import Floats, Ints
from pgm_classifiers.inference.compiled import Compiled
from pgm_classifiers.learning.normalisation import Normaliser, class_last, linked_nodes, scope_of
from pgm_classifiers.learning.regression import Regression
from pgm_classifiers.learning.smoothing import Smoothing
from pgm_classifiers.learning.splits import distinct_rows, held_out
from pgm_classifiers.learning.tables import fit_tables
from pgm_classifiers.learning.training import Training
from pgm_classifiers.messages import listing
from pgm_classifiers.parallel import thread_map
from pgm_classifiers.variables.codes import dense_block, take_rows
from pgm_classifiers.variables.model import Model
from pgm_classifiers.variables.variable import GAP

FOLDS = 5
K = dict(
    boost=1.0,
    mu=0.4,
    blends=((1.0, 0.0), (0.8, 0.1), (0.6, 0.2), (0.45, 0.3), (0.3, 0.45), (0.15, 0.65), (0.0, 1.0)),
    first=2,
)

_RIDGES = 256.0 / 4.0 ** np.arange(8)
_ENOUGH_HELD_OUT = 2000
_JUDGING_ROWS = 400
_BLANKED_SHARE = 1 / 3


class Regularisation(NamedTuple):
    """The ridge on the regression, and the factors on its weights and on the counted log tables."""

    ridge: float
    fitted: float
    counted: float


class ConditionalFit:
    """The conditional fit of a counted model to the rows that it was counted on."""

    def __init__(self, model: Model, data: Training, smoothing: Smoothing) -> None:
        if by_expert := [name for name, node in model.nodes.items() if node.expert is not None]:
            raise ValueError(
                "objective='conditional' fits all tables together, so it cannot keep the given table of "
                f"{listing(by_expert)}. Use objective='joint', or fit without it and then call set_cpt."
            )
        self.model, self.smoothing, self.nodes = model, smoothing, linked_nodes(model)
        self.data = distinct_rows(data)
        self.regression = Regression(self.data, [scope_of(node, model.target) for node in self.nodes])

    def result(self, choice: Regularisation | None = None) -> Model:
        """The model with its tables refitted. Its counts stay as they are."""
        choice = choice or choose_regularisation([self])
        weights = self.regression.tables(self.regression.fit(self.data.weights, choice.ridge))
        return _blended(self.model, Normaliser(self.nodes, self.model.target), weights, choice.fitted, choice.counted)


def fit_together(n_fits: int, make: Callable[[int], ConditionalFit]) -> list[Model]:
    """The results of ``make(0)``, ``make(1)``, ... under one regularisation, chosen on the first few."""
    first = {index: make(index) for index in range(min(n_fits, FOLDS))}
    choice, work = choose_regularisation(list(first.values())), 100 * n_fits * first[0].regression.work
    choice = choice._replace(ridge=choice.ridge * K.get("eboost", 1))
    return thread_map(lambda index: (first.pop(index, None) or make(index)).result(choice), range(n_fits), work)


def choose_regularisation(fits: Sequence[ConditionalFit]) -> Regularisation:
    """Cross-validate one choice for all of `fits`, which take the folds in turn. A large table uses fewer folds."""
    n_folds = min(FOLDS, int(np.ceil(FOLDS * _ENOUGH_HELD_OUT / len(fits[0].data.weights))))
    folds = [_Fold(fit := fits[f % len(fits)], held_out(fit.data.weights, 1 / FOLDS, f)) for f in range(n_folds)]
    folds = [fold for fold in folds if fold.held.any() and fold.kept.any()]
    if not folds:
        return Regularisation(1.0, *K["blends"][K["first"]])

    def mean_loss(of: Callable[[_Fold], float]) -> float:
        return float(np.mean(thread_map(of, folds, 100 * sum(fold.fit.regression.work for fold in folds))))

    losses: list[float] = []
    for ridge in _RIDGES:
        losses.append(mean_loss(lambda fold, ridge=ridge: fold.ridge_loss(ridge)))
        if len(losses) > 1 and losses[-1] > losses[-2] + 1e-3:
            break
    ridge = float(_RIDGES[0] * (_RIDGES[1] / _RIDGES[0]) ** _lowest_point(losses)) * K["boost"]
    blends = K["blends"]
    blend_loss = cache(lambda place: mean_loss(lambda fold: fold.blend_loss(Regularisation(ridge, *blends[place]))))
    place = K["first"]
    for step in (-1, 1):
        while 0 <= place + step < len(blends) and blend_loss(place + step) < blend_loss(place) - 1e-9:
            place += step
        if place != K["first"]:
            break
    CH.append((ridge, place))
    return Regularisation(ridge, *blends[place])


CH = []


@dataclass
class _Fold:
    """A fit without the `held` part of each row's weight."""

    fit: ConditionalFit
    held: Floats
    _ridge: float | None = None
    _coefficients: Floats | None = None

    @property
    def kept(self) -> Floats:
        return self.fit.data.weights - self.held

    def ridge_loss(self, ridge: float) -> float:
        rows = np.flatnonzero(self.held)
        scores = self.fit.regression.scores(self._solved(ridge), rows)
        return _log_loss(scores, self.fit.data.classes[rows], self.held[rows])

    def blend_loss(self, choice: Regularisation) -> float:
        weights = self.fit.regression.tables(self._solved(choice.ridge))
        model = _blended(*self._counted, weights, choice.fitted, choice.counted, rough=True)
        codes, importance = self._judges
        return _log_loss(Compiled(model, self.fit.data.names).log_joint(codes), codes[-1], importance)

    def _solved(self, ridge: float) -> Floats:
        if self._coefficients is None or ridge != self._ridge:
            self._ridge, self._coefficients = ridge, self.fit.regression.fit(self.kept, ridge, self._coefficients)
        return self._coefficients

    @cached_property
    def _counted(self) -> tuple[Model, Normaliser]:
        families = [node.family for node in self.fit.nodes]
        model = fit_tables(self.fit.data.reweighted(self.kept), families, self.fit.smoothing)
        return model, Normaliser(list(model.nodes.values()), model.target)

    @cached_property
    def _judges(self) -> tuple[Ints, Floats]:
        """Some held-out rows as they are, and copies of them with cells blanked at random; and the weight of each."""
        rows = np.flatnonzero(self.held)
        rows = rows[:: -(-len(rows) // (2 * _JUDGING_ROWS))]
        whole = dense_block(take_rows(self.fit.data.codes, rows), range(len(self.fit.data.names)))
        copies = min(8, -(-_JUDGING_ROWS // len(rows)))
        blanked = np.tile(whole, copies)
        blanked[:-1][np.random.default_rng(0).random(blanked[:-1].shape) < _BLANKED_SHARE] = GAP
        importance = np.append(self.held[rows], np.tile(self.held[rows], copies) * K["mu"] / copies)
        return np.hstack([whole, blanked]), importance


def _blended(
    model: Model, normaliser: Normaliser, weights: list[Floats], fitted: float, counted: float, rough: bool = False
) -> Model:
    nodes = normaliser.nodes
    logs = (np.log(np.maximum(class_last(node, model.target), 1e-12)) for node in nodes)
    tables = normaliser.tables([fitted * own + counted * log for own, log in zip(weights, logs, strict=True)], rough)
    return model.with_nodes(*(replace(node, table=table) for node, table in zip(nodes, tables, strict=True)))


def _log_loss(scores: Floats, classes: Ints, weights: Floats) -> float:
    """Each row's loss is capped, so that one row of a class that the fold lacks cannot decide."""
    own = log_softmax(scores, axis=1)[np.arange(len(scores)), classes]
    return -float(np.average(np.maximum(own, np.log(1e-6)), weights=weights))


def _lowest_point(losses: list[float]) -> float:
    """Where a parabola through the least loss and its neighbours has its minimum."""
    best = int(np.argmin(losses))
    if not 0 < best < len(losses) - 1:
        return best
    before, at, after = losses[best - 1 : best + 2]
    return best + (before - after) / (2 * (before - 2 * at + after))
