"""A node's numbers as a labelled table."""

import pandas as pd

from pgm_classifiers.arrays import Floats
from pgm_classifiers.variables.model import Model, Node
from pgm_classifiers.variables.variable import Variable


def node_frame(model: Model, node: Node, values: Floats) -> pd.DataFrame:
    """A copy of `values` with a row for each parent configuration and a column for each state."""
    parents = [_labels(model.variables[parent]) for parent in node.family.parents]
    rows = pd.MultiIndex.from_product(parents) if len(parents) > 1 else parents[0] if parents else None
    return pd.DataFrame(node.by_row(values), rows, _labels(model.variable_of(node.family)), copy=True)


def _labels(variable: Variable) -> pd.Index:
    return pd.Index(variable.states, name=variable.name)
