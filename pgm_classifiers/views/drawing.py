"""A drawing that can be saved, shown in Jupyter or changed further."""

import threading
from typing import Any

import graphviz

from pgm_classifiers.parallel import fork_safe
from pgm_classifiers.views.pictures import Renderable

_PNG_DPI = 144
_PNG_LONGEST_SIDE = 8000
_graphviz_lock = fork_safe(threading.Lock())  # the C library keeps global state


class Drawing(Renderable):
    """A picture of a model. `graph` is its ``graphviz.Digraph``; changes to it show in what is saved afterwards."""

    _FORMATS = Renderable._FORMATS | {".dot": "dot", ".gv": "dot"}

    def __init__(self, graph: graphviz.Digraph) -> None:
        self.graph = graph

    def _rendered(self, kind: str) -> bytes:
        if kind == "dot":
            return self.graph.source.encode()
        import pygraphviz

        with _graphviz_lock:
            graph: Any = pygraphviz.AGraph(string=self.graph.source)
            if kind == "png" and not graph.graph_attr.get("dpi"):
                inches = _PNG_LONGEST_SIDE / _PNG_DPI
                graph.graph_attr.update(dpi=_PNG_DPI, size=graph.graph_attr.get("size") or f"{inches},{inches}")
            return graph.draw(format=kind, prog=self.graph.engine)
