"""One column of any dtype, reduced to plain numbers or to its distinct values."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pgm_classifiers.arrays import Array, Ints
from pgm_classifiers.variables.variable import DATE_TYPES, Name

_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}


@dataclass(frozen=True)
class Levels:
    """Row ``i`` holds ``values[index[i]]``, or a gap where the index is -1.

    The values of a `listed` column are a categorical's: they keep their order and count even if no row has them.
    """

    values: list[Any]
    index: Ints
    listed: bool = False
    ordered: bool = False


Column: TypeAlias = Levels | Array
"""Levels, or numbers with NaN for gaps."""


def read_column(name: Name, data: Any) -> Column:
    """Reduce a pandas Series or a one-dimensional array."""
    dtype = data.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _checked(name, Levels(dtype.categories.tolist(), data.array.codes, True, bool(dtype.ordered)))
    if dtype.kind in "mM" or isinstance(dtype, pd.PeriodDtype):
        raise _date_error(name)
    if dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
    if isinstance(dtype, np.dtype):
        array = np.asarray(data)
        return as_numbers(array) if dtype.kind in "iuf" else _read_objects(name, array)
    if dtype.kind == "f":
        return data.to_numpy(np.float64, na_value=np.nan)
    in_python = getattr(dtype, "storage", None) == "python"
    levels = _checked(name, _levels(*_factorize(np.asarray(data.array)) if in_python else data.array.factorize()))
    return _numbers_if_all(levels)


def as_numbers(array: Array) -> Array:
    """Give numbers one of the few dtypes that kernels are compiled for."""
    if array.dtype.kind == "f" or (array.dtype == np.uint64 and array.max(initial=0) >= 2**63):
        return array.astype(np.float64, copy=False)
    return array if array.dtype == np.int8 else array.astype(np.int64, copy=False)


def as_levels(column: Column) -> Levels:
    """Treat any column as categories."""
    return column if isinstance(column, Levels) else _levels(*pd.factorize(column))


def _levels(index: Ints, values: Any) -> Levels:
    return Levels(values.tolist(), index.astype(np.int8 if len(values) < 127 else np.int32))


def _read_objects(name: Name, array: Array) -> Column:
    try:
        index, values = _factorize(array)
    except TypeError as error:
        raise TypeError(f"Column {name!r}: a cell argument must be a string, a number or a gap ({error}).") from None
    return _numbers_if_all(_checked(name, _levels(index, values)))


def _factorize(array: Array) -> tuple[Ints, Array]:
    """``pd.factorize``, which is five times faster on the addresses of objects where rows share them."""
    if array.dtype == object and len(array) > 4096:
        array = np.ascontiguousarray(array)
        addresses = np.frombuffer(array, np.intp)
        if len(pd.unique(addresses[:1024])) < 512:
            by_address, distinct = pd.factorize(addresses)
            examples = np.empty(len(distinct), np.intp)
            examples[by_address] = np.arange(len(array))
            index, values = pd.factorize(array[examples])
            return (by_address if len(values) == len(distinct) else index[by_address]), values
    return pd.factorize(array)


def _numbers_if_all(levels: Levels) -> Column:
    """Objects that are all numbers are a numeric column, unless a float would round them."""
    if pd.api.types.infer_dtype(levels.values) not in _NUMBERS:
        return levels
    if any(isinstance(value, int) and abs(value) > 2**53 for value in levels.values):
        return levels
    return np.array([*levels.values, np.nan], np.float64)[levels.index]


def _checked(name: Name, levels: Levels) -> Levels:
    if any(issubclass(kind, DATE_TYPES) for kind in set(map(type, levels.values))):
        raise _date_error(name)
    return levels


def _date_error(name: Name) -> ValueError:
    return ValueError(
        f"Column {name!r} holds dates or times. Replace it with what matters about them, such as the month, "
        "the weekday or a number of days, or drop it."
    )
