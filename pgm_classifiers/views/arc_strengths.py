"""How much each arc of a fitted network says."""

from collections.abc import Sequence

import numpy as np

from pgm_classifiers.inference.sampling import sample_codes, table_rows
from pgm_classifiers.learning.information import measure
from pgm_classifiers.variables.model import Model, Node
from pgm_classifiers.variables.variable import Name

_SAMPLES = 5000


def arc_strengths(model: Model, nodes: Sequence[Node]) -> dict[tuple[Name, Name], float]:
    """For each arc into `nodes`, the mutual information of its ends in nats: given the class if that is a parent too.

    It comes from the counts, but an expert's row keeps the expert's proportions. A table with no counts is weighted
    by how often a fixed sample of the network uses each row.
    """
    drawn = {} if all(n.counts.any() for n in nodes) else sample_codes(model, _SAMPLES, np.random.default_rng(0))
    found = {}
    for node in nodes:
        parents, weights = node.family.parents, node.by_row(node.standing)
        if not weights.any():
            weights = (
                node.by_row(node.table)
                * np.bincount(table_rows(node, drawn, _SAMPLES), minlength=len(weights))[:, None]
            )
        weights = weights.reshape(*node.table.shape[: len(parents)], -1)
        for axis, parent in enumerate(parents):
            given = [parents.index(model.target)] if model.target in parents and parent != model.target else []
            layers = np.moveaxis(weights, [*given, axis], range(len(given) + 1)).sum(
                tuple(range(len(given) + 1, len(parents)))
            )
            each = measure(list(np.ascontiguousarray(layers).reshape(-1, *layers.shape[-2:])))
            found[parent, node.family.name] = float(each.gain.sum() / (each.rows.sum() or 1))
    return found
