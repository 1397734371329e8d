"""``pgmc fit``."""

from pathlib import Path
from typing import Annotated

from typer import Option

import pgm_classifiers
from pgm_classifiers.cli.models import Kind, Missing, Objective, build
from pgm_classifiers.cli.options import Data, Decimal, Encoding, Sep, SkipRows
from pgm_classifiers.cli.terminal import check_output, say, step
from pgm_classifiers.messages import listing


def fit(
    data: Data,
    out: Annotated[Path, Option(help="Where the model goes.")],
    target: Annotated[
        list[str] | None, Option(help="A column to predict. Repeatable. Mulan and MEKA files need none.")
    ] = None,
    labels: Annotated[Path | None, Option(help="Mulan's XML list of labels, if it is not beside the data.")] = None,
    model: Annotated[
        Kind | None, Option(help="The kind of classifier: naive by default, or chain for several targets.")
    ] = None,
    base: Annotated[Kind | None, Option(help="The classifier inside a chain, binary-relevance or powerset.")] = None,
    objective: Annotated[
        Objective | None, Option(help="Count, or fit for the posterior (as the ensemble does).")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any other parameter, as text or JSON. Repeatable."),
    ] = None,
    smoothing: Annotated[str | None, Option(help="'auto' (the default), or a number to add to every count.")] = None,
    bins: Annotated[str | None, Option(help="'auto' (the default), 'mdl', or a number of quantile bins.")] = None,
    missing: Annotated[Missing | None, Option(help="Sum a gap out (the default), or make it a state.")] = None,
    categorical: Annotated[list[str] | None, Option(help="A numeric column that holds codes. Repeatable.")] = None,
    text: Annotated[list[str] | None, Option(help="A CSV column to keep as it is written. Repeatable.")] = None,
    drop: Annotated[list[str] | None, Option(help="A column to leave out. Repeatable.")] = None,
    weight: Annotated[str | None, Option(help="A column that says how many times each row counts.")] = None,
    sep: Sep = None,
    decimal: Decimal = ".",
    encoding: Encoding = "utf-8",
    skip_rows: SkipRows = 0,
) -> None:
    """Learn a classifier from a table and save it."""
    check_output(out, data, labels)
    with step(f"Reading {data}"):
        from pgm_classifiers.formats.multilabel import as_labels, label_names

        as_text = [*(text or ()), *(drop or ())]
        table = pgm_classifiers.read_table(
            data, sep=sep, decimal=decimal, encoding=encoding, skip_rows=skip_rows, text=as_text
        )
    if target and labels:
        raise ValueError("Give either --target or --labels.")
    targets = list(dict.fromkeys(target or label_names(table, data, labels)))
    aside = [*targets, *(drop or ()), *([weight] if weight else ())]
    if unknown := [name for name in aside if name not in table]:
        raise ValueError(f"{data} has no column {listing(unknown)}. Its columns are {listing(table, 50)}.")
    shared = {"objective": objective, "smoothing": smoothing, "bins": bins, "missing": missing}
    classifier, several = build(model, base, len(targets), shared, categorical, settings or [])
    table.index += 1  # messages then count the rows as a person does
    with step(f"Learning from {len(table):,} rows"):
        classes = table[targets].apply(as_labels) if several else as_labels(table[targets[0]])
        try:
            classifier.fit(table.drop(columns=aside), classes, table[weight] if weight else None)
        except ValueError as error:
            raise ValueError(f"{data}: {error}") from None
        classifier.save(out)
    used = f"{len(classifier.variables_) - len(targets):,} of {classifier.n_features_in_:,} columns"
    learned = f"{type(classifier).__name__} on {len(table):,} rows"
    say(f"Saved {out}: {learned}, {used}, {len(classifier.classes_):,} {'labels' if several else 'classes'}.")
