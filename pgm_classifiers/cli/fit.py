"""``pgmc fit``."""

import json
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import pgm_classifiers
from pgm_classifiers.cli.options import Data, Decimal, Encoding, Sep, SkipRows
from pgm_classifiers.cli.terminal import check_output, say, step
from pgm_classifiers.messages import listing


class Kind(StrEnum):
    NAIVE = "naive"
    SEMI_NAIVE = "semi-naive"
    TAN = "tan"
    KDB = "kdb"
    AODE = "aode"
    ENSEMBLE = "ensemble"


class Objective(StrEnum):
    JOINT = "joint"
    CONDITIONAL = "conditional"


class Missing(StrEnum):
    MARGINALIZE = "marginalize"
    STATE = "state"


_CLASSES = {
    Kind.NAIVE: "NaiveBayes",
    Kind.SEMI_NAIVE: "SemiNaiveBayes",
    Kind.TAN: "TAN",
    Kind.KDB: "KDB",
    Kind.AODE: "AODE",
    Kind.ENSEMBLE: "NetworkEnsemble",
}


def fit(
    data: Data,
    target: Annotated[str, Option(help="The column to predict.")],
    out: Annotated[Path, Option(help="Where the model goes.")],
    model: Annotated[Kind, Option(help="The kind of classifier.")] = Kind.NAIVE,
    objective: Annotated[
        Objective | None, Option(help="Count, or fit for the posterior (as the ensemble does).")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other parameter, as text or JSON. Repeatable."),
    ] = None,
    smoothing: Annotated[str, Option(help="'auto', or a number to add to every count.")] = "auto",
    bins: Annotated[str, Option(help="'auto', 'mdl', or a number of quantile bins.")] = "auto",
    missing: Annotated[Missing, Option(help="Sum a gap out, or make it a state.")] = Missing.MARGINALIZE,
    categorical: Annotated[list[str] | None, Option(help="A numeric column that holds codes. Repeatable.")] = None,
    text: Annotated[list[str] | None, Option(help="A CSV column to keep as text. Repeatable.")] = None,
    drop: Annotated[list[str] | None, Option(help="A column to leave out. Repeatable.")] = None,
    weight: Annotated[str | None, Option(help="A column that says how many times each row counts.")] = None,
    sep: Sep = None,
    decimal: Decimal = ".",
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = 0,
) -> None:
    """Learn a classifier from a table and save it."""
    check_output(out, data)
    with step(f"Reading {data}"):
        classifier = getattr(pgm_classifiers, _CLASSES[model])(
            smoothing=_value(smoothing), bins=_value(bins), missing=missing.value, categorical=categorical or None
        )
        classifier.set_params(**({"objective": objective.value} if objective else {}) | _parameters(settings or []))
        as_text = [*(text or ()), *(drop or ())]
        table = pgm_classifiers.read_table(
            data, sep=sep, decimal=decimal, encoding=encoding, skip_rows=skip_rows, text=as_text
        )
    aside = [target, *(drop or ()), *([weight] if weight else ())]
    if unknown := [name for name in aside if name not in table]:
        raise ValueError(f"{data} has no column {listing(unknown)}. Its columns are {listing(table, 50)}.")
    table.index += 1  # messages then count the rows as a person does
    with step(f"Learning from {len(table):,} rows"):
        try:
            classifier.fit(table.drop(columns=aside), _labels(table[target]), table[weight] if weight else None)
        except ValueError as error:
            raise ValueError(f"{data}: {error}") from None
        classifier.save(out)
    used = f"{len(classifier.variables_) - 1:,} of {classifier.n_features_in_:,} columns"
    learned = f"{type(classifier).__name__} on {len(table):,} rows"
    say(f"Saved {out}: {learned}, {used}, {len(classifier.classes_):,} classes.")


def _labels(column: Any) -> Any:
    """ARFF has only reals, so whole ones become integers: a class is then printed as 1, as the file has it."""
    return column.convert_dtypes() if column.dtype.kind == "f" else column


def _parameters(settings: list[str]) -> dict[str, Any]:
    if odd := [setting for setting in settings if "=" not in setting]:
        raise ValueError(f"--set takes NAME=VALUE; got {odd[0]!r}.")
    return {name.replace("-", "_"): _value(text) for name, text in (setting.split("=", 1) for setting in settings)}


def _value(text: str) -> Any:
    """JSON, a number or one of Python's constants; anything else is text."""
    for read in (json.loads, float, {"True": True, "False": False, "None": None}.__getitem__):
        with suppress(ValueError, KeyError):
            return read(text)
    return text
