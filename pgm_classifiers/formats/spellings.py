"""What the cells of a column of text look like, and so what type the column has."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgm_classifiers.arrays import Ints
from pgm_classifiers.messages import warn

GAPS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan")

GAP, NUMBER, WHOLE, DIGITS, PADDED, LONG, FLAG, DATE, WRITTEN = (1 << bit for bit in range(9))
"""The traits of a spelling, as bits."""

_PATTERNS = {
    WHOLE: r"[-+]?\d{1,15}",
    DIGITS: r"\d+",
    PADDED: r"0\d+(\.\d+)?",
    LONG: r"[-+]?\d{16,}",
    FLAG: "(?i:true|false)",
    DATE: r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4}|\d\d?/\d\d?/\d\d)([ T].*)?",
    WRITTEN: "[-+(\u2212]?[$€£]? ?-?[0-9]+(?:[.,'\u2019 \xa0\u202f][0-9]+)*[ \xa0]?[%$€£]?[)]?",
}
_NUMBER = r"[-+]?(?:(?:\d+{0}?\d*|{0}\d+)(?:[eE][-+]?\d+)?|(?i:inf|infinity))"
_MANY_NUMBERS, _REMEMBERED = 10, 256


class Kind(Enum):
    EMPTY = auto()
    NUMBERS = auto()
    FLAGS = auto()
    TEXT = auto()


def traits_of(spellings: pa.Array, decimal: str) -> Ints:
    """The traits of each spelling.

    >>> traits_of(pa.array(["1,5", "?", "oak"]), ",").tolist() == [NUMBER | WRITTEN, GAP, 0]
    True
    """
    patterns = {bit: f"(?:{own})" for bit, own in (_PATTERNS | {NUMBER: _NUMBER.format(re.escape(decimal))}).items()}
    traits = GAP * np.asarray(pc.is_in(spellings, pa.array(GAPS))).astype(np.int16)
    some = np.flatnonzero(pc.match_substring_regex(spellings, f"^(?:{'|'.join(patterns.values())})$"))
    spellings = spellings.take(some)
    for bit, pattern in patterns.items() if len(some) else ():
        traits[some[np.asarray(pc.match_substring_regex(spellings, f"^{pattern}$"))]] |= bit
    return traits


def not_a_number(name: str, row: int, spelling: str, decimal: str, otherwise: str) -> ValueError:
    return ValueError(
        f"column {name!r} is numeric, but data row {row + 1} holds {spelling!r}. "
        f"Write a plain number, name the decimal mark (decimal=, --decimal; now {decimal!r}), {otherwise}."
    )


@dataclass
class _Cells:
    """Some cells: the first of them, their number, and how many spellings they have at least."""

    row: int
    spelling: str
    n_rows: int = 0
    n_spellings: int = 0
    remembered: set[str] = field(default_factory=set)


class Profile:
    """A column's cells by their traits. It stays small however many rows are added."""

    def __init__(self, name: str, decimal: str) -> None:
        self.name, self.decimal = name, decimal
        self._cells: dict[int, _Cells] = {}

    def add(self, traits: int, spellings: pa.Array, first_row: int, n_rows: int) -> None:
        """Note some rows whose distinct `spellings` all have these `traits`."""
        if traits & GAP:
            return
        cells = self._cells.setdefault(traits, _Cells(first_row, spellings[0].as_py()))
        if len(cells.remembered) < _REMEMBERED:
            cells.remembered.update(spellings[:_REMEMBERED].to_pylist())
        cells.n_rows += n_rows
        cells.n_spellings = max(cells.n_spellings, len(cells.remembered), len(spellings))

    @property
    def kind(self) -> Kind:
        if not self._cells:
            return Kind.EMPTY
        if all(traits & NUMBER and not traits & (PADDED | LONG) for traits in self._cells):
            return Kind.NUMBERS
        return Kind.FLAGS if all(traits & FLAG for traits in self._cells) else Kind.TEXT

    def judge(self) -> None:
        """Once all rows are in: refuse numbers that were written badly, and point out text that may be a slip."""
        if self.kind != Kind.TEXT or not any(self._cells):
            return
        if any(traits & (PADDED | LONG) for traits in self._cells):
            padded, every = self._those(lambda traits: traits & PADDED), self._those(lambda _: True)
            if padded.n_rows and every.n_spellings > _MANY_NUMBERS:
                self._warn_of_text(padded, "the leading zero of")
        elif all(traits & DATE for traits in self._cells):
            warn(
                f"Column {self.name!r} holds dates, which were read as unordered text. Replace it with what matters "
                "about them, such as the month or a number of days, or drop it."
            )
        elif self._has_strays():
            first = self._those(lambda traits: not traits & NUMBER)
            raise not_a_number(
                self.name, first.row, first.spelling, self.decimal, "or keep the column as text (text=, --text)"
            )
        else:
            self.point_out_words()

    def point_out_words(self) -> None:
        """Text among more numbers may be a state, such as "5more", or a slip."""
        numbers, words = self._numbers_and_words()
        if 0 < words.n_spellings < numbers.n_spellings:
            self._warn_of_text(words, "the word")

    def _has_strays(self) -> bool:
        """Whether any words are strays among measurements, unlike the "more" among "2", "4" and "more"."""
        numbers, words = self._numbers_and_words()
        fractions = self._those(lambda traits: traits & (NUMBER | WRITTEN) and not traits & DIGITS)
        measured = numbers.n_spellings > _MANY_NUMBERS or fractions.n_spellings > 1
        few = words.n_spellings <= max(1, numbers.n_spellings // 4)
        return (few and measured) or words.n_rows * (10 if few else 50) <= numbers.n_rows

    def _numbers_and_words(self) -> tuple[_Cells, _Cells]:
        either = NUMBER | WRITTEN
        return self._those(lambda traits: traits & either), self._those(lambda traits: not traits & either)

    def _those(self, chosen: Callable[[int], object]) -> _Cells:
        some = [cells for traits, cells in self._cells.items() if chosen(traits)]
        row, spelling = min(((cells.row, cells.spelling) for cells in some), default=(0, ""))
        return _Cells(row, spelling, sum(cells.n_rows for cells in some), sum(cells.n_spellings for cells in some))

    def _warn_of_text(self, odd: _Cells, what: str) -> None:
        warn(
            f"Column {self.name!r} was read as text, not numbers, for {what} {odd.spelling!r} in "
            f"data row {odd.row + 1}. Correct that, or say that it is text (text=, --text)."
        )
