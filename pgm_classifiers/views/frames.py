"""A node's numbers as a labelled table, and sampled rows."""

from itertools import islice, product

import numpy as np
import pandas as pd

from pgm_classifiers.arrays import Floats, Ints
from pgm_classifiers.variables.model import Model, Node
from pgm_classifiers.variables.variable import Name, Variable
from pgm_classifiers.views.typeset import Grid, figure


def node_frame(model: Model, node: Node, values: Floats) -> pd.DataFrame:
    """A copy of `values` with a row for each parent configuration and a column for each state."""
    parents = [_labels(model.variables[parent]) for parent in node.family.parents]
    rows = pd.MultiIndex.from_product(parents) if len(parents) > 1 else parents[0] if parents else None
    return pd.DataFrame(node.by_row(values), rows, _labels(model.variable_of(node.family)), copy=True)


def _labels(variable: Variable) -> pd.Index:
    return pd.Index(variable.states, name=variable.name)


def node_grid(model: Model, node: Node, fractions: bool, most_rows: int | None = None) -> Grid:
    """A table to read, with the counts as `fractions`. A star marks an expert's row."""
    family, table, counts = node.family, node.by_row(node.table), node.by_row(node.counts)
    cases = product(*(model.variables[parent].states for parent in family.parents))
    starred = np.zeros(len(table), bool) if node.expert is None else node.expert.weights.ravel() > 0
    rows = [
        [*case, *("*" * bool(star) + with_fraction(p, n, own.sum() * fractions) for p, n in zip(row, own, strict=True))]
        for case, row, own, star in islice(zip(cases, table, counts, starred, strict=True), most_rows)
    ]
    notes = [f"the first {len(rows):,} of {len(table):,} rows"] * (len(rows) < len(table))
    notes += ["* set by an expert"] * bool(starred[: len(rows)].any())
    caption = f"P({family.name}{' | ' * bool(family.parents)}{', '.join(map(str, family.parents))})"
    header = [*family.parents, *model.variable_of(family).states]
    return Grid(header, rows, "; ".join([caption, *notes]), len(family.parents))


def with_fraction(probability: float, count: float, total: float) -> str:
    """A probability with the counts behind it, if there are any.

    >>> with_fraction(1 / 3, 3, 9), with_fraction(4 / 11, 3, 9), with_fraction(0.5, 0, 0)
    ('3/9 = 0.333', '0.364 (3/9)', '0.500')
    """
    if not total:
        return figure(probability)
    fraction = f"{round(count, 2):.10g}/{round(total, 2):.10g}"
    exact = abs(count / total - probability) < 1e-12
    return f"{fraction} = {figure(probability)}" if exact else f"{figure(probability)} ({fraction})"


def sample_frame(model: Model, codes: dict[Name, Ints]) -> pd.DataFrame:
    """Sampled rows: the attributes in the training order, and then the class."""
    names = dict.fromkeys(
        [*(name for name in model.columns if name in codes), *(model.targets or [model.target]), *codes]
    )
    columns = {
        name: pd.Index(model.variables[name].states)
        .take(codes[name])
        .where(codes[name] != model.variables[name].gap_code)
        for name in names
    }
    return pd.DataFrame(columns | {model.target: model.labels[codes[model.target]]})
