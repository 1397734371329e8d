"""``pgmc draw``."""

from inspect import signature
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pgm_classifiers.cli.cases import CaseOptions
from pgm_classifiers.cli.opening import open_model
from pgm_classifiers.cli.options import FileOptions, Member, NetworkTarget, SavedModel
from pgm_classifiers.cli.terminal import check_outputs, say, step


def draw(
    model: SavedModel,
    case: CaseOptions,
    file: FileOptions,
    out: Annotated[Path | None, Option(help="An .svg, .png, .pdf or .dot file. By default, MODEL as .svg.")] = None,
    cpts: Annotated[bool, Option("--cpts", help="Show the probability tables.")] = False,
    max_nodes: Annotated[int | None, Option(min=1, help="A larger network shows the nodes that matter most.")] = None,
    member: Member = None,
    target: NetworkTarget = None,
    history: Annotated[bool, Option("--history", help="Draw the steps of a semi-naive search.")] = False,
    node: Annotated[str | None, Option(help="Draw the part of a hierarchy below this node.")] = None,
    data: Annotated[Path | None, Option(help="A table, one of whose rows is the evidence.")] = None,
    versus: Annotated[Path | None, Option(help="Another model, to mark the differences from.")] = None,
) -> None:
    """Draw a model; with a row or --given values, its posteriors too."""
    out = out or model.with_suffix(".svg")
    check_outputs([out], model, data, versus)
    classifier = open_model(model, target, member, classifying=False)
    name = "draw_history" if history else "draw_difference" if versus else "draw"
    if not hasattr(classifier, name) or (history and versus):
        raise ValueError("--history is for a semi-naive model, and --versus for two single networks.")
    accepted = signature(getattr(classifier, name)).parameters
    given: dict[str, tuple[str, Any]] = {
        "--cpts": ("cpts", cpts or None),
        "--max-nodes": ("max_nodes", max_nodes),
        "--node": ("node", next((own for own in getattr(classifier, "hierarchy_", ()) if str(own) == node), node)),
        "--data or --given": ("row" if "row" in accepted else "evidence", case.read(classifier, data, file)),
        "--versus": ("other", versus and open_model(versus, target, member, classifying=False)),
    }
    options = {option: pair for option, pair in given.items() if pair[1] is not None}
    if odd := [option for option, (parameter, _) in options.items() if parameter not in accepted]:
        inner = hasattr(classifier, "classifiers_") or hasattr(classifier, "members_")
        raise ValueError(f"This drawing takes no {odd[0]}.{' Add --member to draw a classifier inside it.' * inner}")
    with step(f"Drawing {model}"):
        getattr(classifier, name)(**dict(options.values())).save(out)
    say(f"Saved {out}.")
