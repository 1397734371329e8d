"""Draw a model's network."""

from collections.abc import Collection

import graphviz
import networkx as nx

from pgm_classifiers.learning.information import relevance
from pgm_classifiers.messages import check_number
from pgm_classifiers.variables.model import Model, Node
from pgm_classifiers.variables.variable import Name
from pgm_classifiers.views.drawing import Drawing
from pgm_classifiers.views.labels import ACCENT, INK, MUTED, RULE, TINT, escaped, name_label, table_label

_FONT = "Helvetica"
_MOST_NAMED_IN_NOTE = 6


def new_graph(sideways: bool = False) -> graphviz.Digraph:
    """An empty graph in the style that all drawings share."""
    layout = {"rankdir": "LR" if sideways else "TB", "nodesep": "0.2", "ranksep": "0.7" if sideways else "0.5"}
    return graphviz.Digraph(
        "network",
        graph_attr={"fontname": _FONT, "fontsize": "11", "fontcolor": MUTED, "pad": "0.2", **layout},
        node_attr={"fontname": _FONT, "fontsize": "12", "fontcolor": INK, "color": ACCENT, "tooltip": " "},
        edge_attr={"color": INK, "arrowsize": "0.7"},
    )


def draw_network(model: Model, cpts: bool, max_nodes: int | None) -> Drawing:
    """The network, or the `max_nodes` nodes of it that matter most to the class."""
    shown = most_relevant(model, max_nodes)
    graph = new_graph(sideways=_widest_layer(model, shown) > (4 if cpts else 8))
    add_network(graph, model, shown, cpts=cpts)
    if notes := _notes(model, shown):
        graph.attr(label=f"<{'<BR/>'.join(notes)}>", labelloc="b")
    return Drawing(graph)


def add_network(
    graph: graphviz.Digraph, model: Model, shown: Collection[Name], *, cpts: bool = False, prefix: str = "n"
) -> dict[Name, str]:
    """Add the `shown` nodes and the arcs among them, and return their identifiers, which hold no user's text."""
    nodes = [node for name, node in model.nodes.items() if name in shown]
    ids = {node.family.name: f"{prefix}{place}" for place, node in enumerate(nodes)}
    for node in nodes:
        graph.node(ids[node.family.name], **_look(model, node, cpts))
    arcs = [(parent, node.family.name) for node in nodes for parent in node.family.parents if parent in ids]
    from_class = sum(parent == model.target for parent, _ in arcs)
    # Where the class points to everything, its arcs say nothing: they step back so that the others can be read.
    faint = {"color": RULE, "weight": "0"} if len(nodes) - 1 == from_class < len(arcs) else {}
    for parent, child in arcs:
        graph.edge(ids[parent], ids[child], **(faint if parent == model.target else {}))
    return ids


def most_relevant(model: Model, max_nodes: int | None) -> set[Name]:
    """The nodes nearest to the class, and among those the most informative."""
    if max_nodes is not None:
        check_number("max_nodes", max_nodes, 1, whole=True, other="None")
    if max_nodes is None or len(model.nodes) <= max_nodes:
        return set(model.nodes)
    steps = nx.single_source_shortest_path_length(_arcs(model, model.nodes).to_undirected(), model.target)
    ranked = sorted(model.nodes, key=lambda name: (steps.get(name, len(steps)), -relevance(model, model.nodes[name])))
    return set(ranked[:max_nodes])


def _arcs(model: Model, shown: Collection[Name]) -> nx.DiGraph:
    graph = nx.DiGraph((p, name) for name in shown for p in model.nodes[name].family.parents if p in shown)
    graph.add_nodes_from(shown)
    return graph


def _widest_layer(model: Model, shown: Collection[Name]) -> int:
    return max(map(len, nx.topological_generations(_arcs(model, shown))))


def _look(model: Model, node: Node, cpts: bool) -> dict[str, str]:
    if cpts:
        return {"label": table_label(model, node), "shape": "plain", "fontsize": "11"}
    if node.family.name == model.target:
        look = {"shape": "ellipse", "style": "filled", "fillcolor": ACCENT, "fontcolor": "white", "peripheries": "2"}
        return {"label": f"<<B>{name_label(node)}</B>>", **look}
    look = {"shape": "box", "style": "rounded,filled", "fillcolor": TINT, "height": "0.35", "margin": "0.14,0.06"}
    return {"label": f"<{name_label(node)}>", "peripheries": str(1 + node.family.joined), **look}


def _notes(model: Model, shown: Collection[Name]) -> list[str]:
    notes = []
    if len(shown) < len(model.nodes):
        notes.append(f"The {len(shown):,} of {len(model.nodes):,} nodes that matter most to the class.")
    for reason in dict.fromkeys(model.left_out.values()):
        names = [name for name, why in model.left_out.items() if why == reason]
        more = f" and {len(names) - _MOST_NAMED_IN_NOTE:,} more" if len(names) > _MOST_NAMED_IN_NOTE else ""
        notes.append(f"Left out ({escaped(reason)}): {', '.join(map(escaped, names[:_MOST_NAMED_IN_NOTE]))}{more}.")
    return notes
