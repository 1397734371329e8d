"""Give columns of text their types: numbers, booleans or text, each with gaps."""

import re
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from pgm_classifiers.arrays import Array, Ints
from pgm_classifiers.messages import warn
from pgm_classifiers.variables.intervals import bin_names
from pgm_classifiers.variables.variable import Variable

GAPS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan")

_NUMBER = r"[-+]?(?:(?:\d+{0}?\d*|{0}\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
_PADDED_CODE = r"0\d+(\.\d+)?"
_WRITTEN_NUMBER = "[-+(\u2212]?[$€£]? ?-?[0-9]+(?:[.,'\u2019 \xa0\u202f][0-9]+)*[ \xa0]?[%$€£]?[)]?"
_DATE = r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([ T].*)?"
_MANY_NUMBERS = 10


def typed_columns(
    cells: pd.DataFrame, decimal: str, known: Mapping[Any, Variable], text: Collection[str], typing: bool
) -> pd.DataFrame:
    """Type each column by the `known` variable of its name, or else by its contents if `typing` and not in `text`."""
    columns = {}
    for name in cells:
        index, distinct = cells[name].array.factorize()
        column = _Column(name, pd.Series(distinct), index, decimal)
        if name in known:
            columns[name] = column.read_for(known[name])
        else:
            columns[name] = column.read() if typing and name not in text else column.as_written()
    return pd.DataFrame(columns, index=cells.index)


def tidied(table: pd.DataFrame, known: Mapping[Any, Variable], text: Collection[str], typing: bool) -> pd.DataFrame:
    """A table that came with types. Its columns of text lose their outer spaces and get their gaps, as in CSV."""
    for name in table:
        if (name in known or (typing and name not in text)) and pd.api.types.infer_dtype(table[name]) == "string":
            cells, states = table[name].str.strip(), known[name].states if name in known else ()
            table[name] = cells.mask(cells.isin([gap for gap in GAPS if gap not in states]))
            if name not in known:
                index, distinct = pd.factorize(cells.fillna(""))
                _Column(name, pd.Series(distinct), index, ".").point_out_words()
    return table


def variable_like(column: pd.Series) -> Variable:
    """A variable by which another file's column is read as this one was."""
    if column.dtype.kind in "iuf" and column.notna().any():
        return Variable(column.name, bin_names(()), ())
    return Variable(column.name, tuple(map(str, column.dropna().unique())) or ("text",))


class _Column:
    """Row ``i`` holds ``distinct[index[i]]``, so each spelling is judged once."""

    def __init__(self, name: str, distinct: pd.Series, index: Ints, decimal: str) -> None:
        self.name, self.distinct, self.index, self.decimal = name, distinct, index, decimal
        self.gaps = distinct.isin(GAPS).to_numpy(bool)

    def read(self) -> Any:
        numbers = self._matching(_NUMBER.format(re.escape(self.decimal)))
        words = ~numbers & ~self.gaps
        if (coded := self._matching(_PADDED_CODE)).any() and (~self.gaps).sum() > _MANY_NUMBERS:
            self._warn_of_text(coded, "the leading zero of")
        if coded.any() or self._matching(r"[-+]?\d{16,}").any():
            return self.as_text()
        if not words.any():
            return self.as_numbers(numbers)
        lowered = self.distinct.str.lower()
        if (lowered.isin(["true", "false"]).to_numpy(bool) | self.gaps).all():
            flags = pd.arrays.BooleanArray((lowered == "true").to_numpy(bool), self.gaps).take(self.index)
            return flags if self.gaps.any() else flags.to_numpy(bool)
        if (self._matching(_DATE) | self.gaps).all():
            warn(
                f"Column {self.name!r} holds dates, which were read as unordered text. Replace it with what matters "
                "about them, such as the month or a number of days, or drop it."
            )
            return self.as_text()
        written = self._matching(_WRITTEN_NUMBER)
        if written[words].all() or self._mostly(numbers | written, words & ~written):
            raise self._not_a_number(words, "or keep the column as text (text=, --text)")
        self.point_out_words()
        return self.as_text()

    def point_out_words(self) -> None:
        """Text among more numbers may be a state, such as "5more", or a slip."""
        numbers = self._matching(_WRITTEN_NUMBER)
        if 0 < (words := ~numbers & ~self.gaps).sum() < numbers.sum():
            self._warn_of_text(words, "the word")

    def _warn_of_text(self, odd: Array, what: str) -> None:
        row = int(np.argmax(odd[self.index]))
        warn(
            f"Column {self.name!r} was read as text, not numbers, for {what} {self.distinct[self.index[row]]!r} in "
            f"data row {row + 1}. Correct that, or say that it is text (text=, --text)."
        )

    def read_for(self, variable: Variable) -> Any:
        """A state that the model knows is never a gap, and a numeric column takes only numbers and bins' names."""
        known = self.distinct.isin([state for state in variable.states if isinstance(state, str)]).to_numpy(bool)
        self.gaps = self.gaps & ~known
        numeric = all(isinstance(state, int | float) and not isinstance(state, bool) for state in variable.values)
        if variable.cuts is None and not (numeric and all(abs(float(state)) < 2**53 for state in variable.values)):
            return self.as_text()
        numbers = self._matching(_NUMBER.format(re.escape(self.decimal)))
        if variable.cuts is not None and (words := ~numbers & ~known & ~self.gaps).any():
            raise self._not_a_number(words, "or leave the cell empty")
        if (numbers | self.gaps).all():
            return self.as_numbers(numbers)
        mixed = np.where(numbers, self._values(numbers).astype(object), self.distinct.to_numpy(object))
        return np.where(self.gaps, np.nan, mixed)[self.index]

    def as_written(self) -> Any:
        """Only an empty cell is a gap."""
        self.gaps = (self.distinct == "").to_numpy(bool)
        return self.as_text()

    def as_text(self) -> Any:
        return pd.Series(self.distinct.to_numpy(object)).mask(self.gaps).array.take(self.index)

    def as_numbers(self, numbers: Array) -> Array:
        whole = len(numbers) > 0 and self._matching(r"[-+]?\d{1,15}").all()
        return self._values(numbers).astype(np.int64 if whole else np.float64)[self.index]

    def _values(self, numbers: Array) -> Array:
        values = np.full(len(numbers), np.nan)
        texts = self.distinct[numbers].str.replace(self.decimal, ".").str.removeprefix("+")
        values[numbers] = texts.astype("float64[pyarrow]").to_numpy(np.float64)
        return values

    def _matching(self, pattern: str) -> Array:
        return self.distinct.str.fullmatch(f"(?:{pattern})").to_numpy(bool)

    def _mostly(self, numbers: Array, words: Array) -> bool:
        """Whether the words are strays among measurements, unlike the "more" among "2", "4" and "more"."""
        measured = numbers.sum() > _MANY_NUMBERS or (numbers & ~self._matching(r"\d+")).sum() > 1
        few, rows = words.sum() <= max(1, numbers.sum() // 4), (words[self.index].sum(), numbers[self.index].sum())
        return bool((few and measured) or rows[0] * (10 if few else 50) <= rows[1] > 0)

    def _not_a_number(self, words: Array, otherwise: str) -> ValueError:
        row = int(np.argmax(words[self.index]))
        return ValueError(
            f"column {self.name!r} is numeric, but data row {row + 1} holds {self.distinct[self.index[row]]!r}. "
            f"Write a plain number, name the decimal mark (decimal=, --decimal; now {self.decimal!r}), {otherwise}."
        )
