"""``pgmc draw``."""

from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pgm_classifiers.cli.opening import open_model
from pgm_classifiers.cli.options import FileOptions, Member, NetworkTarget, SavedModel
from pgm_classifiers.cli.terminal import check_output, say, step


def draw(
    model: SavedModel,
    file: FileOptions,
    out: Annotated[Path | None, Option(help="An .svg, .png, .pdf or .dot file. By default, MODEL as .svg.")] = None,
    cpts: Annotated[bool, Option("--cpts", help="Show the probability tables.")] = False,
    max_nodes: Annotated[int | None, Option(min=1, help="A larger network shows the nodes that matter most.")] = None,
    member: Member = None,
    target: NetworkTarget = None,
    history: Annotated[bool, Option("--history", help="Draw the steps of a semi-naive search.")] = False,
    node: Annotated[str | None, Option(help="Draw the part of a hierarchy below this node.")] = None,
    data: Annotated[Path | None, Option(help="A table, to draw one of its rows on a hierarchy.")] = None,
    row: Annotated[int, Option(min=1, help="That row, counted from 1.")] = 1,
) -> None:
    """Draw a saved model."""
    out = out or model.with_suffix(".svg")
    check_output(out, model, data)
    classifier = open_model(model, target, member, classifying=False)
    if history and not hasattr(classifier, "draw_history"):
        raise ValueError("--history is for a semi-naive model.")
    method = classifier.draw_history if history else classifier.draw
    given: dict[str, Any] = {"cpts": cpts or None, "max_nodes": max_nodes, "node": node, "row": data}
    options = {name: value for name, value in given.items() if value is not None}
    if odd := [name for name in options if name not in signature(method).parameters]:
        inner = " Add --member to draw a classifier inside it." * (
            hasattr(classifier, "classifiers_") or hasattr(classifier, "members_")
        )
        raise ValueError(f"This drawing takes no --{odd[0].replace('_', '-').replace('row', 'data')}.{inner}")
    if node is not None:
        options["node"] = next((known for known in classifier.hierarchy_ if str(known) == node), node)
    if data is not None:
        table = file.read_for([classifier], data)
        if row > len(table):
            raise ValueError(f"{data} has {len(table):,} rows, so there is no row {row:,}.")
        options["row"] = table.loc[[row]]
    with step(f"Drawing {model}"):
        method(**options).save(out)
    say(f"Saved {out}.")
