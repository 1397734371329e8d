"""The class column and the rows' weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.exceptions import DataConversionWarning

from pgm_classifiers.arrays import Array, Floats, Ints
from pgm_classifiers.messages import listing, warn
from pgm_classifiers.variables.table import Table, refuse_dask
from pgm_classifiers.variables.variable import Name, State, Variable, as_state, in_order


@dataclass(frozen=True)
class Labels:
    """Row ``i`` is of class ``values[index[i]]``. The values keep the dtype that they came with."""

    name: Name | None
    values: Array
    index: Ints

    def states(self) -> tuple[State, ...]:
        return in_order(map(as_state, self.values))

    def codes(self, variable: Variable) -> Ints:
        """Each row's class as a code of `variable`, which must have a state for every label."""
        lookup = np.array([variable.position(value) for value in self.values], np.int32)
        if (lookup < 0).any():
            raise ValueError(
                f"{variable.name!r} has no class {listing(map(as_state, self.values[lookup < 0]))}. "
                f"Its classes are {listing(variable.states)}."
            )
        return lookup[self.index]


def read_labels(y: Any, table: Table) -> Labels:
    """Check y against the table that it labels."""
    if isinstance(y, Labels):
        return y
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    y = one_dimensional(y)
    if len(y) != table.n_rows:
        raise ValueError(f"X has {table.n_rows:,} rows and y has {len(y):,}: inconsistent numbers of samples.")
    index, distinct = pd.factorize(y)
    if (index < 0).any():
        raise ValueError(
            f"Input y contains NaN: {table.row_name(int(np.argmin(index)))} has no class "
            f"({table.rows_among(index < 0):,} such rows in all). Fill those rows in or drop them."
        )
    return Labels(getattr(y, "name", None), class_values(distinct, "y"), index)


def class_values(distinct: Any, owner: str) -> Array:
    """The distinct values of a class column as an array, if they can be classes."""
    values = np.asarray(distinct)
    if values.dtype == object and pd.api.types.infer_dtype(values) in ("integer", "boolean", "floating"):
        values = np.array(values.tolist())
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {owner} holds complex numbers.")
    if values.dtype.kind == "f" and (odd := values[~np.isfinite(values) | (values != np.floor(values))]).size:
        raise ValueError(
            f"Unknown label type: continuous. {owner} holds {float(odd[0])}, and a class is text or a whole number."
        )
    return values


def read_weights(sample_weight: Any, table: Table) -> Floats:
    """One frequency for each row."""
    if sample_weight is None:
        return np.ones(table.n_rows)
    weights = checked_weights(sample_weight, table)
    if not weights.any():
        raise ValueError("Every sample weight is zero; at least one must be positive.")
    return weights


def checked_weights(sample_weight: Any, table: Table) -> Floats:
    refuse_dask("Beside rows in memory, sample_weight", sample_weight)
    weights = np.array(sample_weight, np.float64)
    if weights.ndim == 0:
        weights = np.full(table.n_rows, weights)
    if weights.shape != (table.n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, and X has {table.n_rows:,} rows.")
    if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(
            f"sample_weight is {weights[bad[0]]} in {table.row_name(int(bad[0]))}; weights are finite and not negative."
        )
    return weights


def label_array(variable: Variable, examples: Sequence[Array] = ()) -> Array:
    """A label for each state of the class variable, typed like the `examples` that it was learned from."""
    labels: list[Any] = list(variable.states)
    for values in examples:
        for value in values:
            labels[variable.position(value)] = value
    kinds = {np.asarray(label).dtype.kind for label in labels}
    fixed_width_text = bool(examples) and all(values.dtype.kind in "US" for values in examples)
    if kinds <= set("iuf") or (len(kinds) == 1 and (kinds <= set("bmM") or fixed_width_text)):
        return np.array(labels)
    array = np.empty(len(labels), object)
    array[:] = labels
    return array


def one_dimensional(y: Any) -> Any:
    refuse_dask("Beside rows in memory, y", y)
    if isinstance(y, pd.DataFrame) and y.shape[1] == 1:
        return y.iloc[:, 0]
    if isinstance(y, pd.Series | pd.Categorical | pd.Index):
        return y
    mixed = isinstance(y, list | tuple) and len({isinstance(label, str) for label in y}) > 1
    y = np.asarray(y, dtype=object if mixed else None)
    if y.ndim == 2 and y.shape[1] == 1:
        warn("A column-vector y was passed when a 1d array was expected; it was flattened.", DataConversionWarning)
        return y[:, 0]
    if y.ndim != 1:
        raise ValueError(f"y should be a 1d array with one class for each row; got shape {y.shape}.")
    return y
