"""``pgmc fit``."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import pgm_classifiers
from pgm_classifiers.cli.examples import ColumnOptions, Examples
from pgm_classifiers.cli.models import Kind, ModelOptions
from pgm_classifiers.cli.opening import open_model
from pgm_classifiers.cli.options import FileOptions
from pgm_classifiers.cli.terminal import blaming, check_outputs, say, step


def fit(
    out: Annotated[Path, Option(help="Where the model goes.")],
    columns: ColumnOptions,
    parameters: ModelOptions,
    file: FileOptions,
    data: Annotated[
        Path | None,
        Argument(
            metavar="[DATA]", help="CSV, Excel, Parquet or ARFF; - for standard input. A full workbook needs none."
        ),
    ] = None,
    model: Annotated[
        Kind | None, Option(help="The kind of classifier: naive by default, in a chain or hierarchy if the data are.")
    ] = None,
    in_memory: Annotated[bool, Option("--in-memory", help="Hold all rows in memory, however long the file.")] = False,
) -> None:
    """Learn a classifier from a table and save it. A long CSV or Parquet file is read a chunk at a time."""
    check_outputs([out], data, columns.labels, *parameters.files)
    if data is None:
        _without_data(out, columns, parameters, model)
        return
    with step(f"Learning from {data}") as watch:
        from pgm_classifiers.classifiers.streamed import needing_all_rows
        from pgm_classifiers.cli.training_file import TrainingFile

        def obstacle(examples: Examples) -> str | None:
            return "--tune" if parameters.tune else needing_all_rows(parameters.build(model, examples)[0])

        paths = parameters.takes_paths(model)
        columns, reading = parameters.reading(columns, paths)
        source = TrainingFile(data, columns, paths, obstacle, in_memory, watch)
        examples = file.in_chunks(data, source.examples, watch, **reading)
        classifier, y = parameters.build(model, examples)
        with blaming(data):
            classifier.fit(examples.X, y, **({} if examples.weights is None else {"sample_weight": examples.weights}))
        classifier = pgm_classifiers.with_threshold(classifier) if parameters.tune else classifier
        classifier.save(out)
    n_rows, names = examples.extent()
    used = f"{sum(name in names for name in classifier.variables_):,} of {len(names):,} columns"
    classes = f"{len(classifier.classes_):,} {'labels' if hasattr(classifier, 'labels_') else 'classes'}"
    say(f"Saved {out}: {type(classifier).__name__} on {n_rows:,} rows, {used}, {classes}.")


def _without_data(out: Path, columns: ColumnOptions, parameters: ModelOptions, model: Kind | None) -> None:
    source = parameters.network or parameters.expert
    if source is None or model or parameters not in (ModelOptions(network=source), ModelOptions(expert=source)):
        raise ValueError("Give DATA to learn from, or only --expert or --network with all its tables filled in.")
    classifier = open_model(source, columns.target[0] if columns.target else None)
    classifier.save(out)
    say(f"Saved {out}: the {len(classifier.variables_):,} tables of {source}, {len(classifier.classes_):,} classes.")
