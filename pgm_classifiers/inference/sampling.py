"""Draw rows from a network."""

import numpy as np

from pgm_classifiers.arrays import Ints
from pgm_classifiers.variables.model import Model, Node
from pgm_classifiers.variables.variable import Name


def sample_codes(model: Model, n_rows: int, rng: np.random.Generator) -> dict[Name, Ints]:
    """Each variable's codes, drawn from the parents down."""
    codes: dict[Name, Ints] = {}
    for node in model.in_order:
        cumulative, rows = node.by_row(node.table).cumsum(axis=1), table_rows(node, codes, n_rows)
        ladder = (cumulative / cumulative[:, -1:] + np.arange(len(cumulative))[:, None]).ravel()
        cells = np.searchsorted(ladder, np.minimum(rows + rng.random(n_rows), np.nextafter(rows + 1.0, 0)), "right")
        lines = np.unravel_index(cells, node.table.shape)[len(node.family.parents) :]
        codes.update(zip(node.family.members, (line.astype(np.int32) for line in lines), strict=True))
    return codes


def table_rows(node: Node, codes: dict[Name, Ints], n_rows: int) -> Ints:
    """The row of the node's table that each sampled row uses."""
    rows = np.zeros(n_rows, np.int64)
    for parent, size in zip(node.family.parents, node.table.shape, strict=False):
        rows = rows * size + codes[parent]
    return rows
