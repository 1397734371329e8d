"""The factors of Bayes' rule for one case."""

from collections.abc import Sequence
from typing import NamedTuple

import networkx as nx
import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.inference.compiled import Compiled
from pgm_classifiers.inference.queries import Evidence
from pgm_classifiers.variables.model import Family, Model, Node
from pgm_classifiers.variables.variable import GAP, Name


class Term(NamedTuple):
    """log P(`heads` | `given`) for each class, with the variables `summed` out.

    Where that is one cell of one table, `counted` has the cell's count and its row's total for each class.
    """

    heads: list[Name]
    given: list[Name]
    summed: list[Name]
    logs: Floats
    counted: Floats | None


def terms_of(model: Model, evidence: Evidence) -> list[Term]:
    """Terms whose sum is log P(class, evidence), the class's own first. Tables that share a gap make one term."""
    hidden = {name for name in model.variables if name not in evidence and name != model.target}
    nodes, links = _needed(model, hidden), nx.utils.UnionFind()
    for node in nodes:
        links.union(node, *hidden.intersection(node.family.axes))
    groups: dict[object, list[Node]] = {links[model.nodes[model.target]]: []}
    for node in nodes:
        groups.setdefault(links[node], []).append(node)
    return [_term(model, group, evidence, hidden) for group in groups.values()]


def _needed(model: Model, hidden: set[Name]) -> list[Node]:
    """A table with nothing observed in it or below it sums to 1."""
    needed: set[Node] = set()
    for node in reversed(model.in_order):
        if not hidden.issuperset(node.family.members):
            needed.add(node)
            hidden = hidden.difference(node.family.parents) if hidden.intersection(node.family.parents) else hidden
    return [node for node in model.nodes.values() if node in needed]


def _term(model: Model, nodes: Sequence[Node], evidence: Evidence, hidden: set[Name]) -> Term:
    members = dict.fromkeys(member for node in nodes for member in node.family.members)
    given = list(dict.fromkeys(name for node in nodes for name in node.family.parents if name not in members))
    heads, summed = [name for name in members if name not in hidden], [name for name in members if name in hidden]
    n_classes = len(model.variables[model.target].states)
    if not summed:
        (node,), every = nodes, np.arange(n_classes)
        cell = tuple(every if name == model.target else np.full(n_classes, evidence[name]) for name in node.family.axes)
        totals = node.counts.sum(axis=tuple(range(len(given), node.counts.ndim)))[cell[: len(given)]]
        with np.errstate(divide="ignore"):
            return Term(
                heads, given, [], np.log(node.table[cell]), np.array(np.broadcast_arrays(node.counts[cell], totals))
            )
    outside = [name for name in given if name != model.target]
    ones = [np.ones(len(model.variables[name].states)) for name in outside]
    idle = [Node(Family.of(name), own, own) for name, own in zip(outside, ones, strict=True)]  # each needs a table
    names = [name for name in (*members, *outside) if name != model.target]
    codes = np.array([[evidence.get(name, GAP)] for name in names], np.int32)
    return Term(heads, given, summed, Compiled(model, names, [*nodes, *idle]).log_joint(codes)[0], None)
