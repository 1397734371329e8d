"""``pgmc predict``."""

import sys
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import pgm_classifiers
from pgm_classifiers.atomic import replacing
from pgm_classifiers.cli.options import Data, Decimal, Encoding, SavedModel, Sep, SkipRows
from pgm_classifiers.cli.terminal import check_output, say, step
from pgm_classifiers.messages import listing


class Unknown(StrEnum):
    WARN = "warn"
    IGNORE = "ignore"
    ERROR = "error"


def predict(
    model: SavedModel,
    data: Data,
    out: Annotated[Path | None, Option(help="Write the CSV here, not to standard output.")] = None,
    proba: Annotated[bool, Option("--proba", help="Add each class's probability.")] = False,
    keep: Annotated[list[str] | None, Option(help="A column to copy to the output, such as a key. Repeatable.")] = None,
    unknown: Annotated[Unknown | None, Option(help="What a value not seen in training causes.")] = None,
    sep: Sep = None,
    decimal: Decimal = ".",
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = 0,
) -> None:
    """Write each row's predicted class as CSV. If the table has the class too, report the accuracy."""
    if out is not None:
        check_output(out, model, data)
    with step(f"Reading {data}"):
        from pgm_classifiers.formats.csv_output import write_csv

        classifier = pgm_classifiers.load(model)
        variables = {str(name): variable for name, variable in classifier.variables_.items()}
        table = pgm_classifiers.read_table(
            data, sep=sep, decimal=decimal, encoding=encoding, skip_rows=skip_rows, variables=variables
        )
    if absent := [name for name in keep or () if name not in table]:
        raise ValueError(f"{data} has no column {listing(absent)}. Its columns are {listing(table, 50)}.")
    table.index += 1  # messages then count the rows as a person does
    if unknown is not None:
        classifier.set_params(unknown=unknown.value)
    with step(f"Classifying {len(table):,} rows"):
        try:
            posteriors = classifier.predict_proba(table.rename(columns={key: v.name for key, v in variables.items()}))
        except ValueError as error:
            raise ValueError(f"{data}: {error}") from None
        target, labels = str(classifier.target_), classifier.decide(posteriors)
        result = table[list(dict.fromkeys(keep or ()))]
        result = result.assign(**{f"predicted {target}" if target in result else target: labels})
        if proba:
            names = [f"P({label})" for label in classifier.classes_]
            result = result.join(type(table)(posteriors, table.index, names))
        if out is not None:
            with replacing(out) as stream:
                write_csv(result, stream)
    if out is None:
        write_csv(result, sys.stdout.buffer)
    if target in table and table[target].notna().any():
        _report_accuracy(table[target], labels, variables[target])


def _report_accuracy(truth: Any, labels: Any, target: Any) -> None:
    known = truth.notna().to_numpy()
    pairs = zip(truth[known].tolist(), labels[known].tolist(), strict=True)
    right = sum(count for (true, label), count in Counter(pairs).items() if target.code(true) == target.code(label))
    say(f"Accuracy {right / known.sum():.4f} on the {known.sum():,} rows that have a class.")
