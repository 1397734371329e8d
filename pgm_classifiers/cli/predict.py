"""``pgmc predict``."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pgm_classifiers.cli.opening import open_model
from pgm_classifiers.cli.options import Data, FileOptions, NetworkTarget, SavedModel, check_columns
from pgm_classifiers.cli.terminal import blaming, check_outputs, say, step


class Unknown(StrEnum):
    WARN = "warn"
    IGNORE = "ignore"
    ERROR = "error"


def predict(
    model: SavedModel,
    data: Data,
    file: FileOptions,
    out: Annotated[Path | None, Option(help="Write the CSV here, not to standard output.")] = None,
    target: NetworkTarget = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    keep: Annotated[list[str] | None, Option(help="A column to copy to the output, such as a key. Repeatable.")] = None,
    unknown: Annotated[Unknown | None, Option(help="What a value not seen in training causes.")] = None,
    known: Annotated[list[str] | None, Option(help="A label to condition on where DATA has it. Repeatable.")] = None,
    threshold: Annotated[float | None, Option(help="In a hierarchy, the least probability of a node.")] = None,
    raw: Annotated[bool, Option("--raw", help="Put no apostrophe before text that looks like a formula.")] = False,
) -> None:
    """Write each row's predicted class as CSV. If the table has the class too, report the accuracy."""
    check_outputs([out], model, data)
    classifier = open_model(model, target)
    from pgm_classifiers.cli.results import classify
    from pgm_classifiers.formats.csv_output import save_csv

    if unknown is not None:
        _set_unknown(classifier, unknown.value)
    if threshold is not None:
        if not hasattr(classifier, "hierarchy_"):
            raise ValueError("--threshold is for a hierarchical model.")
        classifier.set_params(threshold=threshold)
    table = file.read_for([classifier], data)
    check_columns(data, table.rename(columns=str), keep or [])
    with step(f"Classifying {len(table):,} rows"):
        with blaming(data):
            predicted, shares, verdict = classify(classifier, table, proba, known or [])
        result = table.rename(columns=str)[list(dict.fromkeys(keep or ()))]
        for part in (predicted, shares):
            result = result.join(part.rename(columns={name: f"predicted {name}" for name in result}))
    save_csv(result, out, raw)
    if verdict:
        say(verdict)


def _set_unknown(classifier: Any, policy: str) -> None:
    from pgm_classifiers.classifiers.outputs import members_of

    if hasattr(classifier, "unknown"):
        classifier.unknown = policy
    for member in members_of(classifier).values():
        _set_unknown(member, policy)
