"""How far predicted hierarchical labels overlap the true ones."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from pgm_classifiers.arrays import Array, Floats, Ints
from pgm_classifiers.variables.codes import distinct_combinations
from pgm_classifiers.variables.hierarchy import Hierarchy
from pgm_classifiers.variables.path_labels import PathLabels


class Overlap(NamedTuple):
    """Hierarchical precision, recall and F (Kiritchenko et al. 2005), and the share of rows that are wholly right.

    `size` counts the true and the guessed nodes: the F of several tables is the mean of theirs, weighted by it.
    """

    precision: float
    recall: float
    f: float
    exact: float
    size: float


def node_sets(labels: PathLabels, hierarchy: Hierarchy) -> sparse.csr_array:
    """Rows x nodes: a label stands for its node and all its ancestors."""
    return hierarchy.members([place.node for place in own] for own in labels.located(hierarchy)[1])[labels.index]


def distinct_sets(members: Array) -> tuple[Ints, Ints]:
    """`distinct_combinations` for rows of flags."""
    return distinct_combinations(np.packbits(members, axis=1).T, len(members))


def overlap(true: sparse.csr_array, guessed: sparse.csr_array, weights: Floats) -> Overlap:
    """Compare node sets, without the root that each has. The counts are pooled over the rows."""
    sizes = np.array([np.diff(nodes.indptr) - 1 for nodes in (true.multiply(guessed).tocsr(), guessed, true)])
    both, n_guessed, n_true = (sizes * weights).sum(axis=1).tolist()
    exact = float(np.average((sizes == sizes[0]).all(axis=0), weights=weights))
    size = n_guessed + n_true
    return Overlap(both / (n_guessed or 1), both / (n_true or 1), 2 * both / (size or 1), exact, size)
