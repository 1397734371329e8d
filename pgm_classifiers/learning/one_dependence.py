"""The networks of AODE, in each of which one attribute is a parent of all the others."""

import networkx as nx
import numpy as np

from pgm_classifiers.learning.constraints import Constraints
from pgm_classifiers.learning.counts import count
from pgm_classifiers.learning.information import class_dependence
from pgm_classifiers.learning.problem import Problem
from pgm_classifiers.learning.smoothing import Smoothing
from pgm_classifiers.limits import check_model
from pgm_classifiers.variables.model import Model


def one_dependence_models(problem: Problem, most: int | None, smoothing: Smoothing) -> list[Model]:
    """A model for each of the `most` informative attributes, in the order of the columns."""
    data, settled = problem.data, Constraints.of(problem).graph()
    n, sizes = len(data.attributes), data.sizes
    hubs = sorted(np.argsort(-class_dependence(data).gain.round(9), kind="stable")[:most].tolist())
    check_model(sum(sizes[hub] for hub in hubs) * sum(sizes[:-1]) * sizes[-1])
    structures = []
    for hub in hubs:
        above = {hub, *nx.ancestors(settled, hub)}  # by experts' arcs; an arc back to one would close a cycle
        structures.append(problem.families([[] if j in above else [hub] for j in range(n)]))
    structures = structures or [problem.families()]
    # Each pair of attributes is in two members, one either way round, and is counted once.
    groups = {frozenset(family.axes): family.axes for families in structures for family in families}
    counted = dict(zip(groups, count(data, list(groups.values())), strict=True))

    def counts_of(axes: tuple[object, ...]) -> np.ndarray:
        key = frozenset(axes)
        return counted[key].transpose([groups[key].index(name) for name in axes]).copy()

    return [problem.fit(families, smoothing, [counts_of(f.axes) for f in families]) for families in structures]
