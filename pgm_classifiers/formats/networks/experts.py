"""The ``expert`` parameter, where it names a file."""

import os
from typing import Any

import networkx as nx

from pgm_classifiers.formats.networks.files import read_network


def expert_tables(expert: Any) -> Any:
    """The tables in a workbook or a network's file; anything else as it is.

    A sheet that is wholly blank says nothing, unless a filled one needs its states: it is among that one's ancestors.
    """
    if not isinstance(expert, str | os.PathLike):
        return expert
    graph = read_network(expert)
    tables = graph.graph["tables"]
    filled = {name for name, table in tables.items() if table.rows.notna().any(axis=None)}
    needed = filled.union(*(nx.ancestors(graph, name) for name in filled)) - ({graph.graph["target"]} - filled)
    return {name: table for name, table in tables.items() if name in needed}
