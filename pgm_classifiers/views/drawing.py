"""A drawing that can be saved, shown in Jupyter or changed further."""

import threading
from pathlib import Path
from typing import Any

import graphviz

from pgm_classifiers.atomic import PathLike, write_whole
from pgm_classifiers.messages import listing
from pgm_classifiers.parallel import fork_safe

FORMATS = {".svg": "svg", ".png": "png", ".pdf": "pdf", ".dot": "dot", ".gv": "dot"}

_PNG_DPI = 144
_PNG_LONGEST_SIDE = 8000
_graphviz_lock = fork_safe(threading.Lock())  # the C library keeps global state


def format_of(path: PathLike) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise ValueError(f"Cannot tell the format of {path}: a drawing's name ends in {listing(FORMATS)}.")
    return FORMATS[suffix]


class Drawing:
    """A picture of a model. `graph` is its ``graphviz.Digraph``; changes to it show in what is saved afterwards."""

    def __init__(self, graph: graphviz.Digraph) -> None:
        self.graph = graph

    def svg(self) -> str:
        """The picture as SVG text."""
        return self._rendered("svg").decode()

    def save(self, path: PathLike) -> Path:
        """Write SVG, PNG, PDF or DOT, as the name's ending says."""
        return write_whole(path, self._rendered(format_of(path)))

    def _repr_svg_(self) -> str:
        return self.svg()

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
