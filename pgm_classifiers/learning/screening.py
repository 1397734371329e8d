"""Flatten the weakest tables of a wide naive Bayes in which one class is far the commonest.

There, hundreds of weak and overlapping signs can add up to outvote the prior in most rows. Weak signs that do not
overlap are worth having, so cross-validation decides how strong a table must be, which may be not at all.
"""

from dataclasses import replace

import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.inference.compiled import Compiled
from pgm_classifiers.learning.counts import count
from pgm_classifiers.learning.smoothing import smooth
from pgm_classifiers.learning.splits import distinct_rows, held_out, held_out_loss
from pgm_classifiers.learning.training import Training
from pgm_classifiers.parallel import kernel
from pgm_classifiers.variables.model import Family, Model, Node
from pgm_classifiers.variables.variable import Name, Variable

_WIDE, _LOPSIDED, _FOLDS = 100, 0.8, 3
_HURDLES = (8.0, 4.0, 2.0, 0.0)
_CLEAR_GAIN = 0.7
"""Flattening costs some power to rank rows, which log loss barely shows, so it must cut the loss to this share."""


def choose_hurdle(data: Training) -> float:
    """The leave-one-out gain, in nats, that a table needs so that held-out log loss is least; 0 keeps them all."""
    if len(data.attributes) <= _WIDE:
        return 0.0
    totals = np.bincount(data.classes, data.weights)
    if not _LOPSIDED <= totals.max() / totals.sum() < 1:
        return 0.0
    data, losses = distinct_rows(data), np.zeros(len(_HURDLES))
    families = [Family.of(name, data.target) for name in data.attributes]
    for held in (held_out(data.weights, 1 / _FOLDS, fold) for fold in range(_FOLDS)):
        if held.any() and (data.weights - held).any():
            losses += _losses(data.reweighted(data.weights - held), data.reweighted(held), families)
    return _HURDLES[int(losses.round(9).argmin())] if losses.min() < _CLEAR_GAIN * losses[-1] else 0.0


def screened(model: Model, hurdle: float) -> Model:
    """The model in which each table that gains less than `hurdle` is the same for all classes."""
    flat = []
    for node in model.nodes.values() if hurdle else ():
        counted = node.family.parents == (model.target,) and node.expert is None
        if counted and _estimated(node.family, node.counts, model.variables)[1] < hurdle:
            overall = smooth(node.counts.sum(axis=0), [model.variables[node.family.name]], 0, "auto").table
            flat.append(replace(node, table=np.tile(overall, (len(node.table), 1))))
    return replace(model.with_nodes(*flat), hurdle=hurdle) if hurdle else model


def _losses(learning: Training, judging: Training, families: list[Family]) -> list[float]:
    """The held-out loss under each hurdle, as ever weaker tables join the scores."""
    bands: list[list[Node]] = [[] for _ in _HURDLES]
    for family, counts in zip(families, count(learning, [family.axes for family in families]), strict=True):
        node, gain = _estimated(family, counts, learning.variables)
        bands[sum(gain < hurdle for hurdle in _HURDLES[:-1])].append(node)
    model = Model(learning.target, learning.variables, {}, learning.labels, ())
    scores, losses = np.log(np.bincount(learning.classes, learning.weights, learning.sizes[-1]) + 0.5), []
    for nodes in bands:
        scores = scores + Compiled(model, learning.names, nodes).log_joint(judging.codes)
        losses.append(held_out_loss(scores, judging.classes, judging.weights))
    return losses


def _estimated(family: Family, counts: Floats, variables: dict[Name, Variable]) -> tuple[Node, float]:
    estimate = smooth(counts, [variables[name] for name in family.axes], 1, "auto")
    return Node(family, estimate.table, counts), _gain(counts, estimate.own)


@kernel
def _gain(counts: Floats, own: Floats) -> float:
    """How much better the rows predict their own states, each left out, when the class is known."""
    n_classes, n_states = counts.shape
    total, gain = counts.sum(), 0.0
    for x in range(n_states):
        seen = counts[:, x].sum()
        overall = (seen - min(seen, 1.0) + 1 / n_states) / (total - min(seen, 1.0) + 1)
        for k in range(n_classes):
            gain += counts[k, x] * np.log(own[k, x] / overall)
    return gain
