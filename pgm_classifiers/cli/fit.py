"""``pgmc fit``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import pgm_classifiers
from pgm_classifiers.cli.examples import ColumnOptions
from pgm_classifiers.cli.models import Kind, ModelOptions
from pgm_classifiers.cli.options import Data, FileOptions
from pgm_classifiers.cli.terminal import blaming, check_output, say, step


def fit(
    data: Data,
    out: Annotated[Path, Option(help="Where the model goes.")],
    columns: ColumnOptions,
    parameters: ModelOptions,
    file: FileOptions,
    model: Annotated[
        Kind | None, Option(help="The kind of classifier: naive by default, in a chain or hierarchy if the data are.")
    ] = None,
) -> None:
    """Learn a classifier from a table and save it."""
    check_output(out, data, columns.labels, parameters.hierarchy)
    examples = columns.read(data, file, parameters.takes_paths(model))
    classifier, y = parameters.build(model, examples)
    with step(f"Learning from {len(y):,} rows"):
        with blaming(data):
            classifier.fit(examples.X, y, **({} if examples.weights is None else {"sample_weight": examples.weights}))
        classifier = pgm_classifiers.with_threshold(classifier) if parameters.tune else classifier
        classifier.save(out)
    used = f"{sum(name in examples.X for name in classifier.variables_):,} of {examples.X.shape[1]:,} columns"
    classes = f"{len(classifier.classes_):,} {'labels' if hasattr(classifier, 'labels_') else 'classes'}"
    say(f"Saved {out}: {type(classifier).__name__} on {len(y):,} rows, {used}, {classes}.")
