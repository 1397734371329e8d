"""``pgmc draw``."""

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
    max_nodes: Annotated[int, Option(min=1, help="A larger network shows the nodes that matter most.")] = 60,
) -> None:
    """Draw a saved model."""
    out = out or model.with_suffix(".svg")
    check_output(out, model)
    with step(f"Drawing {model}"):
        pgm_classifiers.load(model).draw(cpts=cpts, max_nodes=max_nodes).save(out)
    say(f"Saved {out}.")
