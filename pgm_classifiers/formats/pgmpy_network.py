"""A model as a pgmpy network."""

from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.formats.plain_nodes import plain_nodes
from pgm_classifiers.variables.model import Model
from pgm_classifiers.variables.variable import Name, Variable


class Fingerprint(NamedTuple):
    """All that prediction depends on. A network's own ``==`` and ``hash`` ignore its tables."""

    arcs: dict[Name, set[Name]]
    tables: list[tuple[Any, ...]]

    @classmethod
    def of(cls, network: Any) -> "Fingerprint":
        tables = [
            (tuple(cpd.variables), np.asarray(cpd.values).tobytes(), [tuple(s) for s in cpd.state_names.values()])
            for cpd in network.cpds
        ]
        return cls({name: set(children) for name, children in network.adjacency()}, tables)


def new_network(model: Model) -> Any:
    from pgmpy.models import DiscreteBayesianNetwork

    network = DiscreteBayesianNetwork()
    update_network(network, model)
    return network


def update_network(network: Any, model: Model) -> None:
    """Make `network` show `model`, in place. A CPD that keeps its variables and states stays the same object."""
    existing = {cpd.variable: cpd for cpd in network.cpds}
    cpds = [_reused(existing.get(node.variable.name), _cpd(*node)) for node in plain_nodes(model)]
    arcs = {(parent, cpd.variable): None for cpd in cpds for parent in cpd.variables[1:]}
    # pgmpy's own methods search for cycles at each arc and through all CPDs at each CPD: quadratic on a wide model.
    nx.DiGraph.remove_nodes_from(network, set(network) - {cpd.variable for cpd in cpds})
    nx.DiGraph.remove_edges_from(network, [arc for arc in network.edges() if arc not in arcs])
    nx.DiGraph.add_nodes_from(network, [cpd.variable for cpd in cpds])
    nx.DiGraph.add_edges_from(network, arcs)
    network.cpds = cpds


def _reused(old: Any, new: Any) -> Any:
    if old is None or (old.variables, old.state_names) != (new.variables, new.state_names):
        return new
    if np.shape(old.values) == new.values.shape and getattr(old.values, "dtype", None) == new.values.dtype:
        old.values[...] = new.values
    else:
        old.values = new.values
    return old


def _cpd(variable: Variable, parents: list[Variable], table: Floats) -> Any:
    from pgmpy.factors.discrete import TabularCPD

    return TabularCPD(
        variable.name,
        len(variable.states),
        table.T,
        evidence=[parent.name for parent in parents] or None,
        evidence_card=[len(parent.states) for parent in parents] or None,
        state_names={each.name: list(each.states) for each in (variable, *parents)},
    )
