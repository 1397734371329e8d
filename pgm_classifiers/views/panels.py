"""Several networks in one drawing."""

from collections.abc import Sequence
from math import ceil, sqrt

from pgm_classifiers.variables.model import Model
from pgm_classifiers.views.drawing import Drawing
from pgm_classifiers.views.labels import INK, RULE
from pgm_classifiers.views.networks import Sketch, left_out_notes, new_graph


def draw_panels(panels: Sequence[tuple[str, Sketch]], note: str) -> Drawing:
    """Framed sketches in reading order, each under a caption that is already escaped."""
    graph = new_graph(sideways=any(sketch.sideways for _, sketch in panels))
    tall = graph.graph_attr["rankdir"] == "LR" and not any(sketch.deep for _, sketch in panels)
    graph.attr(pack="12", packmode=f"array_tu{4 if tall else min(2, ceil(sqrt(len(panels))))}")
    for place, (caption, sketch) in enumerate(panels):
        with graph.subgraph(name=f"cluster_{place}") as panel:
            panel.attr(label=f"<{caption}>", labelloc="t", color=RULE, fontcolor=INK, style="rounded", sortv=str(place))
            sketch.add_to(panel, prefix=f"p{place}n")
    if note:
        graph.attr(label=f"<{note}>", labelloc="b")
    return Drawing(graph)


def draw_members(models: Sequence[Model], cpts: bool, max_nodes: int | None, max_members: int) -> Drawing:
    """The first members of a composite."""
    sketches = [Sketch.of(model, cpts, max_nodes) for model in models[:max_members]]
    notes = [f"{len(sketches)} of {len(models)} members.", *left_out_notes(models[0], sketches[0])]
    return draw_panels([(f"<B>members_[{i}]</B>", sketch) for i, sketch in enumerate(sketches)], "<BR/>".join(notes))
