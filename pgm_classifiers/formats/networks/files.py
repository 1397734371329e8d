"""Read and write networks, whatever the format.

A node's note holds what the format cannot: its true names and their types, cut points, and whether it is the class.
"""

import json
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote, unquote

import networkx as nx

from pgm_classifiers.atomic import PathLike
from pgm_classifiers.formats.networks.bif import BIF
from pgm_classifiers.formats.networks.dialect import Dialect, FileNode
from pgm_classifiers.formats.networks.hugin import HUGIN
from pgm_classifiers.formats.networks.names import replacements
from pgm_classifiers.formats.networks.workbook_reading import read_workbook
from pgm_classifiers.formats.networks.xml_files import XDSL, XMLBIF
from pgm_classifiers.formats.plain_files import kind_of, naming, read_bytes
from pgm_classifiers.formats.plain_nodes import PlainNode, plain_nodes, unspoken_cuts
from pgm_classifiers.learning.expert_tables import read_expert_table
from pgm_classifiers.learning.given_network import as_dag
from pgm_classifiers.limits import NETWORK_BYTES, check_model, check_table
from pgm_classifiers.messages import listing
from pgm_classifiers.variables.binning import check_cuts
from pgm_classifiers.variables.model import Model
from pgm_classifiers.variables.variable import Name, Variable, as_state

DIALECTS = {".bif": BIF, ".bifxml": XMLBIF, ".xmlbif": XMLBIF, ".xml": XMLBIF, ".net": HUGIN, ".xdsl": XDSL}
WORKBOOK = ".xlsx"


def is_network_file(path: PathLike) -> bool:
    return kind_of(path) in (*DIALECTS, WORKBOOK)


def read_network(path: PathLike) -> nx.DiGraph:
    """The graph in a network's file or a workbook. Its attributes are its ``tables`` and its ``target``, if known."""
    if not is_network_file(path):
        raise ValueError(f"{path} is not named like a network or a workbook: {listing([*DIALECTS, WORKBOOK])}.")
    dialect = DIALECTS.get(kind_of(path))
    with naming(path, None):
        content = read_bytes(path, NETWORK_BYTES)
        nodes, target = read_workbook(content) if dialect is None else _restored(dialect.read(content))
        if not nodes:
            raise ValueError("the file has no variables.")
        graph = nx.DiGraph(tables={node.variable.name: node.as_expert_table() for node in nodes}, target=target)
        graph.add_nodes_from(node.variable.name for node in nodes)
        graph.add_edges_from((parent.name, node.variable.name) for node in nodes for parent in node.parents)
        as_dag(graph)
        for name, table in graph.graph["tables"].items():
            read_expert_table(name, table, (), ())  # so that a bad row is reported with the file's name
    return graph


def network_file(model: Model, dialect: Dialect) -> tuple[bytes, list[str]]:
    """A model's network in a format, and what had to change for it."""
    nodes = list(plain_nodes(model))
    constant = {n.variable.name for n in nodes if len(n.variable.states) == 1 and not dialect.holds_constants}
    constant -= {model.target}
    changes = [f"the constant {node.variable.name!r} is left out" for node in nodes if node.variable.name in constant]
    nodes = [node for node in nodes if node.variable.name not in constant]
    true_names = [node.variable.name for node in nodes]
    names = dict(zip(true_names, replacements(true_names, dialect.node_name, any_case=dialect is BIF), strict=True))
    written = []
    for variable, parents, table in nodes:
        name, states = names[variable.name], replacements(variable.states, dialect.state_name)
        pairs = [(variable.name, name), *zip(variable.states, states, strict=True)]
        changes += [f"{old!r} is {new}" for old, new in pairs if str(old) != new]
        note = _note(variable, name, states, variable.name == model.target and not model.targets)
        own_parents = [names[parent.name] for parent in parents if parent.name not in constant]
        written.append(FileNode(name, states, own_parents, table.ravel(), note, str(variable.name)))
    return dialect.write(written), changes


def _note(variable: Variable, name: str, states: list[str], is_target: bool) -> str:
    note: dict[str, Any] = {"target": True} if is_target else {}
    if variable.name != name:
        note["name"] = {name: as_state(variable.name)}
    if renamed := {new: old for old, new in zip(variable.states, states, strict=True) if old != new}:
        note["states"] = renamed
    if (cuts := unspoken_cuts(variable)) is not None:
        note |= {"cuts": cuts, "bins": states}
    return quote(json.dumps(note, separators=(",", ":")), safe="") if note else ""


def _restored(nodes: Sequence[FileNode]) -> tuple[list[PlainNode], Name | None]:
    """A name that was changed in another program stays changed."""
    variables, target = {}, None
    for node in nodes:
        try:
            note = json.loads(unquote(node.note) or "{}")
            states = tuple(as_state(note.get("states", {}).get(state, state)) for state in node.states)
            cuts = check_cuts(node.name, note["cuts"]) if note.get("bins") == node.states else None
            variables[node.name] = Variable(as_state(note.get("name", {}).get(node.name, node.name)), states, cuts)
        except (ValueError, AttributeError, KeyError, RecursionError):
            raise ValueError(f"the property 'pgmc' of {node.name!r} is damaged. Remove it.") from None
        target = variables[node.name].name if note.get("target") else target
    if len({variable.name for variable in variables.values()}) < len(nodes):
        raise ValueError(f"two variables have one name, among {listing(node.name for node in nodes)}.")
    check_model(sum(node.numbers.size for node in nodes))
    return [_plain(node, variables) for node in nodes], target


def _plain(node: FileNode, variables: dict[str, Variable]) -> PlainNode:
    if unknown := [parent for parent in node.parents if parent not in variables]:
        raise ValueError(f"{node.name!r} has the parent {unknown[0]!r}, which is not declared.")
    parents = [variables[parent] for parent in node.parents]
    cells = check_table(node.name, (len(variable.states) for variable in (*parents, variables[node.name])))
    if not cells or cells != node.numbers.size or (node.numbers != node.numbers).any():
        found = f"{int((node.numbers == node.numbers).sum()):,}"
        raise ValueError(f"the table of {node.name!r} has {found} numbers, and its states and parents need {cells:,}.")
    return PlainNode(variables[node.name], parents, node.numbers.reshape(-1, len(node.states)))
