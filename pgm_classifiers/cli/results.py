"""A model's predictions as columns, for each kind of model."""

from typing import Any, NamedTuple

import pandas as pd

from pgm_classifiers.classifiers.over_hierarchy import OverHierarchy
from pgm_classifiers.messages import listing
from pgm_classifiers.variables.path_labels import AND, INDICATORS, LEVELS, LISTS


class Results(NamedTuple):
    """A column for each class variable, one for each probability asked for, and their score if it is known."""

    predicted: pd.DataFrame
    shares: pd.DataFrame
    verdict: str


def classify(classifier: Any, rows: pd.DataFrame, proba: bool, known: list[str]) -> Results:
    labels = {str(label): label for label in getattr(classifier, "labels_", [])}
    if strays := [name for name in known if name not in labels or labels[name] not in rows]:
        raise ValueError(f"--known {strays[0]!r} must be a column and one of the model's labels: {listing(labels)}.")
    if isinstance(classifier, OverHierarchy):
        return _paths(classifier, rows, proba)
    if labels:
        given = rows[[labels[name] for name in known]] if known else None
        tables = zip(labels, classifier.classes_, classifier.predict_proba(rows, given) if proba else [], strict=False)
        shares = {f"P({name}={value})": table[:, k] for name, values, table in tables for k, value in enumerate(values)}
        predicted = pd.DataFrame(classifier.predict(rows, given), rows.index, list(labels))
    else:
        posteriors = classifier.predict_proba(rows)
        shares = _named(classifier.classes_, posteriors) if proba else {}
        predicted = pd.DataFrame({str(classifier.target_): classifier.decide(posteriors)}, rows.index)
    variables = {str(name): variable for name, variable in classifier.variables_.items()}
    verdict = _accuracy(rows.rename(columns=str).drop(columns=known), predicted, variables)
    return Results(predicted, pd.DataFrame(shares, rows.index), verdict)


def target_names(classifier: Any) -> list[str]:
    """The columns that hold what a model predicts."""
    if not isinstance(classifier, OverHierarchy):
        return list(map(str, classifier.labels_ if hasattr(classifier, "labels_") else [classifier.target_]))
    form = classifier._form
    unnamed = "level {}" if form.kind == LEVELS else "class"
    return [unnamed.format(place) if name is None else str(name) for place, name in enumerate(form.columns, 1)]


def _paths(classifier: OverHierarchy, rows: pd.DataFrame, proba: bool) -> Results:
    answers, form = classifier.predict(rows), classifier._form
    predicted = pd.DataFrame(
        [AND.join(map(str, own)) for own in answers] if form.kind == LISTS else answers, rows.index
    )
    names = target_names(classifier)
    predicted.columns = [*names, *(f"level {j + 1}" for j in range(len(names), predicted.shape[1]))]
    nodes = classifier.predict_node_proba(rows).iloc[:, 1:] if proba else rows.iloc[:, :0]
    truth, verdict = rows.reindex(columns=predicted.columns), ""
    if (judged := truth.notna().any(axis=1).to_numpy()).any() and set(truth) <= set(rows):
        try:
            y = truth[judged].iloc[:, 0] if answers.ndim == 1 else truth[judged]
            found = classifier._overlap(y.replace({"0": 0, "1": 1}) if form.kind == INDICATORS else y, answers[judged])
            verdict = f"Hierarchical F {found.f:.4f} on the {judged.sum():,} rows that have a class."
        except ValueError as error:
            verdict = f"warning: The predictions were not scored. {error}"
    return Results(predicted, pd.DataFrame(_named(nodes.columns, nodes.to_numpy()), rows.index), verdict)


def _named(classes: Any, shares: Any) -> dict[str, Any]:
    return {f"P({value})": shares[:, k] for k, value in enumerate(classes)}


def _accuracy(table: pd.DataFrame, predicted: pd.DataFrame, variables: dict[str, Any]) -> str:
    """The share of rows in which every class that the table gives is right."""
    truth = table[[name for name in predicted if name in table]]
    right = judged = truth.notna().any(axis=1)
    for name in truth:
        true, guess = (_codes(column, variables[name]) for column in (truth[name], predicted[name]))
        right = right & ((true == guess) | true.isna())
    if not judged.any():
        return ""
    measure, what = ("Accuracy", "a class") if predicted.shape[1] == 1 else ("Exact match", "labels")
    return f"{measure} {right.sum() / judged.sum():.4f} on the {judged.sum():,} rows that have {what}."


def _codes(column: pd.Series, variable: Any) -> pd.Series:
    return column.astype(object).map({value: variable.code(value) for value in column.dropna().unique()})
