"""Fit a structure's tables by counting, all at once or a batch at a time."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.learning.counts import count
from pgm_classifiers.learning.smoothing import Smoothing, smooth, smooth_all
from pgm_classifiers.learning.training import Training
from pgm_classifiers.variables.cells import batches, cut_up
from pgm_classifiers.variables.labels import label_array
from pgm_classifiers.variables.model import ExpertRows, Family, Model, Node
from pgm_classifiers.variables.variable import Name, Variable

ELIMINATED = "eliminated"


def estimate(
    family: Family, counts: Floats, expert: ExpertRows | None, variables: Mapping[Name, Variable], smoothing: Smoothing
) -> Node:
    """A node from its counts and its expert's rows."""
    table = smooth(counts, [variables[name] for name in family.axes], len(family.parents), smoothing).table
    return _with_expert(family, table, counts, expert, smoothing)


def _with_expert(
    family: Family, table: Floats, counts: Floats, expert: ExpertRows | None, smoothing: Smoothing
) -> Node:
    """A weighted expert's row counts as that many rows. It replaces automatic smoothing, and adds to a number."""
    if expert is not None:
        members = tuple(range(len(family.parents), counts.ndim))
        weights = np.expand_dims(expert.weights, members)
        blended = (weights > 0) & np.isfinite(weights)
        cells = counts + np.where(blended, weights, 0) * expert.table + (0 if isinstance(smoothing, str) else smoothing)
        table = np.divide(cells, cells.sum(members, keepdims=True), out=table.copy(), where=blended)
        table = np.where(np.isinf(weights), expert.table, table)
    return Node(family, table, counts, expert)


def fit_tables(
    data: Training,
    families: Sequence[Family],
    smoothing: Smoothing,
    experts: Mapping[Name, ExpertRows] | None = None,
    counts: Sequence[Floats] | None = None,
) -> Model:
    """The model with the given structure. Attributes that are in none of the families are eliminated."""
    axes, experts = [family.axes for family in families], experts or {}
    counts = count(data, axes) if counts is None else counts
    nodes = {}
    for batch in batches(counts):
        own = [[data.variables[name] for name in names] for names in axes[batch]]
        n_parents = [len(family.parents) for family in families[batch]]
        tables = cut_up(smooth_all(counts[batch], own, n_parents, smoothing).table, (c.shape for c in counts[batch]))
        for family, table, counted in zip(families[batch], tables, counts[batch], strict=True):
            nodes[family.name] = _with_expert(family, table, counted, experts.get(family.name), smoothing)
    used = {member for family in families for member in family.members}
    variables = {name: variable for name, variable in data.variables.items() if name in used}
    left_out = data.left_out | {name: ELIMINATED for name in data.variables if name not in used}
    return Model(data.target, variables, nodes, data.labels, data.columns, left_out, data.named)


def add_rows(model: Model, data: Training, smoothing: Smoothing) -> Model:
    """The model after further rows. A column that was empty until now becomes a child of the class."""
    added = [Family.of(name, model.target) for name in data.attributes if name not in model.variables]
    families = [*(node.family for node in model.nodes.values()), *added]
    counts, experts = count(data, [family.axes for family in families]), {}
    for node, counted in zip(model.nodes.values(), counts, strict=False):
        places = [_places(model.variables[name], data.variables[name]) for name in node.family.axes]
        np.add.at(counted, np.ix_(*places), node.counts)
        if node.expert is not None:
            if any(model.variables[name].cuts != data.variables[name].cuts for name in node.family.parents):
                raise ValueError(
                    f"A parent of {node.family.name!r} now needs bins, which its expert's table lacks. "
                    "Name that parent in bins= or categorical= from the start."
                )
            n_parents = len(node.family.parents)
            grown = ExpertRows(np.zeros(counted.shape), np.zeros(counted.shape[:n_parents]))
            grown.table[np.ix_(*places)] = node.expert.table
            grown.weights[np.ix_(*places[:n_parents])] = node.expert.weights
            experts[node.family.name] = grown
    left_out = {name: reason for name, reason in model.left_out.items() if name not in data.variables}
    labels = label_array(data.variables[model.target], [data.labels, model.labels])
    data = replace(data, columns=model.columns, left_out=left_out | data.left_out, labels=labels, named=model.named)
    return fit_tables(data, families, smoothing, experts, counts)


def _places(old: Variable, new: Variable) -> list[int]:
    return [(new.position if old.cuts == new.cuts else new.code)(state) for state in old.states]
