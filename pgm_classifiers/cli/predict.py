"""``pgmc predict``."""

import sys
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
    known: Annotated[list[str] | None, Option(help="A label to condition on where DATA has it. Repeatable.")] = None,
    raw: Annotated[bool, Option("--raw", help="Put no apostrophe before text that looks like a formula.")] = False,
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
        _set_unknown(classifier, unknown.value)
    with step(f"Classifying {len(table):,} rows"):
        try:
            rows = table.rename(columns={key: variable.name for key, variable in variables.items()})
            predicted, shares = _classify(classifier, rows, proba, known or [])
        except ValueError as error:
            raise ValueError(f"{data}: {error}") from None
        kept = table[list(dict.fromkeys(keep or ()))]
        result = kept.join(predicted.rename(columns=lambda name: f"predicted {name}" if name in kept else name))
        result = result.join(shares.rename(columns=lambda name: f"predicted {name}" if name in result else name))
        if out is not None:
            with replacing(out) as stream:
                write_csv(result, stream, raw)
    if out is None:
        write_csv(result, sys.stdout.buffer, raw)
    _report_accuracy(table.drop(columns=known or []), predicted, variables)


def _set_unknown(classifier: Any, policy: str) -> None:
    inner = [*getattr(classifier, "classifiers_", {}).values(), getattr(classifier, "classifier_", None)]
    if hasattr(classifier, "unknown"):
        classifier.unknown = policy
    for member in filter(None, [*inner, *getattr(classifier, "members_", [])]):
        _set_unknown(member, policy)


def _classify(classifier: Any, rows: Any, proba: bool, known: list[str]) -> tuple[Any, Any]:
    """A column for each class variable, and one for each probability if `proba`."""
    import pandas as pd

    labels = {str(label): label for label in getattr(classifier, "labels_", [])}
    if strays := [name for name in known if name not in labels or labels[name] not in rows]:
        raise ValueError(f"--known {strays[0]!r} must be a column and one of the model's labels: {listing(labels)}.")
    if not labels:
        posteriors = classifier.predict_proba(rows)
        shares = pd.DataFrame(posteriors, rows.index, [f"P({value})" for value in classifier.classes_])
        predicted = pd.DataFrame({str(classifier.target_): classifier.decide(posteriors)}, rows.index)
        return predicted, shares if proba else shares.iloc[:, :0]
    given = rows[[labels[name] for name in known]] if known else None
    marginals = zip(labels, classifier.classes_, classifier.predict_proba(rows, given) if proba else [], strict=False)
    columns = {f"P({name}={value})": table[:, k] for name, values, table in marginals for k, value in enumerate(values)}
    return pd.DataFrame(classifier.predict(rows, given), rows.index, list(labels)), pd.DataFrame(columns, rows.index)


def _report_accuracy(table: Any, predicted: Any, variables: dict[str, Any]) -> None:
    """The share of rows in which every class that the table gives is right."""
    truth = table[[name for name in predicted if name in table]]
    right = judged = truth.notna().any(axis=1)
    for name in truth:
        true, guess = (_codes(column, variables[name]) for column in (truth[name], predicted[name]))
        right = right & ((true == guess) | true.isna())
    if judged.any():
        measure, what = ("Accuracy", "a class") if predicted.shape[1] == 1 else ("Exact match", "labels")
        say(f"{measure} {right.sum() / judged.sum():.4f} on the {judged.sum():,} rows that have {what}.")


def _codes(column: Any, variable: Any) -> Any:
    return column.astype(object).map({value: variable.code(value) for value in column.dropna().unique()})
