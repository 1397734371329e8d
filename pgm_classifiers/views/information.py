"""Mutual information as labelled tables."""

from typing import Any

import pandas as pd

from pgm_classifiers.learning.information import class_dependence, pair_dependence
from pgm_classifiers.learning.training import Rows, Training, encode_rows
from pgm_classifiers.variables.discovery import Reading
from pgm_classifiers.variables.table import Table


def mutual_information(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    bins: Any = "auto",
    categorical: Any = None,
    missing: str = "marginalize",
) -> pd.Series:
    """I(attribute; class) for each attribute, in nats, with the columns read as a classifier reads them.

    >>> from pgm_classifiers import load_example
    >>> mutual_information(*load_example("golf")).round(3).to_dict()
    {'outlook': 0.171, 'temperature': 0.02, 'humidity': 0.105, 'wind': 0.033}
    """
    data = _encoded(X, y, sample_weight, bins, categorical, missing)
    return pd.Series(class_dependence(data).information, data.attributes, name="mutual information")


def conditional_mutual_information(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    bins: Any = "auto",
    categorical: Any = None,
    missing: str = "marginalize",
) -> pd.DataFrame:
    """I(attribute; attribute | class) for each pair, in nats, from the rows that have both. The diagonal is zero."""
    data = _encoded(X, y, sample_weight, bins, categorical, missing)
    return pd.DataFrame(pair_dependence(data).information, data.attributes, data.attributes)


def _encoded(X: Any, y: Any, sample_weight: Any, bins: Any, categorical: Any, missing: str) -> Training:
    rows = Rows.read(Table(X), y, sample_weight)
    reading = Reading.of(rows.table.names, rows.table.named, bins, categorical, missing)
    return encode_rows(rows, rows.target_name(), reading, {})
