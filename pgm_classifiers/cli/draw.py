"""``pgmc draw``."""

from inspect import signature
from pathlib import Path
from typing import Annotated

from typer import Option

import pgm_classifiers
from pgm_classifiers.cli.options import SavedModel
from pgm_classifiers.cli.terminal import check_output, say, step


def draw(
    model: SavedModel,
    out: Annotated[Path | None, Option(help="An .svg, .png, .pdf or .dot file. By default, MODEL as .svg.")] = None,
    cpts: Annotated[bool, Option("--cpts", help="Show the probability tables.")] = False,
    max_nodes: Annotated[int | None, Option(min=1, help="A larger network shows the nodes that matter most.")] = None,
    member: Annotated[
        int | None, Option(min=0, help="Draw one member of an AODE or of either ensemble, from 0.")
    ] = None,
    history: Annotated[bool, Option("--history", help="Draw the steps of a semi-naive search.")] = False,
) -> None:
    """Draw a saved model."""
    out = out or model.with_suffix(".svg")
    check_output(out, model)
    with step(f"Drawing {model}"):
        classifier, size = pgm_classifiers.load(model), {} if max_nodes is None else {"max_nodes": max_nodes}
        if member is not None:
            members = getattr(classifier, "members_", [])
            if member >= len(members):
                raise ValueError(f"{model} has {len(members)} members, so there is no member {member}.")
            classifier = members[member]
        if history and (cpts or not hasattr(classifier, "draw_history")):
            raise ValueError("--history is for a semi-naive model, and draws no tables.")
        method, options = (
            classifier.draw_history if history else classifier.draw,
            size | ({"cpts": True} if cpts else {}),
        )
        if not options.keys() <= signature(method).parameters.keys():
            raise ValueError("--cpts and --max-nodes are for one member of this model: add --member.")
        method(**options).save(out)
    say(f"Saved {out}.")
