"""Mutual information, in nats."""

import numpy as np
from scipy.special import xlogy

from pgm_classifiers.arrays import Floats
from pgm_classifiers.variables.model import Model, Node


def information(counts: Floats) -> float:
    """The mutual information between the rows and the columns of a table of counts.

    >>> round(information(np.eye(2)), 4)
    0.6931
    """
    total = counts.sum()
    if total <= 0:
        return 0.0
    joint, rows, columns = (np.sum(xlogy(n, n / total)) / total for n in (counts, counts.sum(1), counts.sum(0)))
    return max(0.0, float(joint - rows - columns))


def relevance(model: Model, node: Node) -> float:
    """What a child of the class says about it: by its counts, or else by its table with all parents alike."""
    if model.target not in node.family.parents:
        return 0.0
    weights = node.counts if node.counts.any() else node.table
    others = tuple(axis for axis, parent in enumerate(node.family.parents) if parent != model.target)
    by_class = weights.sum(axis=others)
    return information(by_class.reshape(len(by_class), -1))
