"""What the four network formats share: a node as they hold it, and what each format must supply."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.variables.variable import as_number

NOTE = "pgmc"
"""The property in which a node keeps what its format cannot say."""


class FileNode(NamedTuple):
    """`numbers` are the table, row after row with the last parent fastest. `title` is the name for people."""

    name: str
    states: list[str]
    parents: list[str]
    numbers: Floats
    note: str = ""
    title: str = ""


class Dialect(NamedTuple):
    """`node_name` and `state_name` give what the format can hold of a name."""

    title: str
    read: Callable[[bytes], list[FileNode]]
    write: Callable[[Sequence[FileNode]], bytes]
    node_name: Callable[[str], str]
    state_name: Callable[[str], str]
    holds_constants: bool = False


def numbers_in(name: str, words: Iterable[str]) -> Floats:
    words = list(words)
    try:
        return np.array(words, np.float64)
    except ValueError:
        odd = next(word for word in words if as_number(word) is None)
        raise ValueError(f"the table of {name!r} holds {odd!r}, which is not a number.") from None


def one_each(tables: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Tables by their variables' names."""
    found: dict[str, Any] = {}
    for name, table in tables:
        if found.setdefault(name, table) is not table:
            raise ValueError(f"{name!r} has more than one table.")
    return found


def written(numbers: Floats, between: str = " ") -> str:
    """Numbers with all their digits."""
    return between.join(map(repr, numbers.tolist()))


def positions(nodes: Sequence[FileNode]) -> dict[str, tuple[int, int]]:
    """A place on the screen for each node, with parents above their children and in that order."""
    graph = nx.DiGraph()
    graph.add_nodes_from(node.name for node in nodes)
    graph.add_edges_from((parent, node.name) for node in nodes for parent in node.parents)
    layers = list(nx.topological_generations(graph))
    widest = max(map(len, layers))
    return {
        name: (40 + 80 * (widest - len(layer)) + 160 * place, 40 + 120 * depth)
        for depth, layer in enumerate(layers)
        for place, name in enumerate(layer)
    }
