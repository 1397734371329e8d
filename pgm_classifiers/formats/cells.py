"""From grids of text, as CSV and spreadsheets hold it, to named columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgm_classifiers.arrays import Array
from pgm_classifiers.messages import listing, warn

HEADER_HINT = "If lines come before the header, skip them (skip_rows=, --skip-rows)."

Grid: TypeAlias = list[pa.ChunkedArray]
"""Columns of text, which may have spaces around it."""

_CELLS_AT_ONCE = 2**18


def grid_of(rows: Iterable[Sequence[str]], width: int) -> Grid:
    """Only a few of Python's strings are held at a time."""
    cells = chain.from_iterable(rows)
    batches = iter(lambda: list(islice(cells, width * (_CELLS_AT_ONCE // width + 1))), [])
    pieces = [[pa.array(batch[place::width], pa.string()) for place in range(width)] for batch in batches]
    return [pa.chunked_array([piece[place] for piece in pieces], pa.string()) for place in range(width)]


def named_columns(grids: Iterable[Grid], header: bool, counting: bool) -> Iterator[dict[str, pa.ChunkedArray]]:
    """Blank rows, and blank columns with no name, are dropped.

    If the caller is `counting` on a result for each row, a row of empty cells among the others is pointed out.
    """
    names: dict[int, str] | None = None
    for grid in _filled(grids, header, counting):
        if names is None:
            names = _header(grid) if header else {place: f"column {place + 1}" for place in range(len(grid))}
            grid = [column[int(header) :] for column in grid]
        if unnamed := [place + 1 for place, own in enumerate(grid) if place not in names and not _blank(own).all()]:
            raise ValueError(f"the header has no name for column {listing(unnamed)}. {HEADER_HINT}")
        yield {name: grid[place] for place, name in names.items()}
    if names is None:
        raise ValueError("the file has no header and no rows.")


def distinct_names(names: Iterable[str]) -> list[str]:
    names = [name.strip() for name in names]
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise ValueError(f"more than one column is called {listing(repeated)}.")
    return names


def _header(grid: Grid) -> dict[int, str]:
    """The first column may lack a name, as it does where pandas or R wrote its index."""
    names = [column[0].as_py().strip() for column in grid]
    first = next(place for place, column in enumerate(grid) if names[place] or not _blank(column).all())
    kept = {place: name or "Unnamed: 0" for place, name in enumerate(names) if name or place == first}
    return dict(zip(kept, distinct_names(kept.values()), strict=True))


def _filled(grids: Iterable[Grid], header: bool, counting: bool) -> Iterator[Grid]:
    """The grids without their blank rows, if they have others."""
    skips = _Skips()
    for grid in filter(None, grids):
        filled = ~_blank(grid[0])
        for column in grid[1:]:
            if len(open_rows := np.flatnonzero(~filled)) == 0:
                break
            filled[open_rows] = ~_blank(column.take(open_rows))
        skips.add(filled)
        if filled.any():
            yield grid if filled.all() else [column.filter(filled) for column in grid]
    if counting and skips.n_skipped:
        warn(
            f"Skipped {skips.n_skipped:,} row(s) of empty cells, the first after data row {skips.n_before - header}. "
            "A ? in one keeps its row."
        )


@dataclass
class _Skips:
    """The blank rows that lie between others, the rows before the first of them, and the blank ones at the end."""

    n_skipped: int = 0
    n_before: int = 0
    n_trailing: int = 0

    def add(self, filled: Array) -> None:
        rows = np.flatnonzero(filled)
        blanks_above = np.diff(rows, prepend=-1 - self.n_trailing) - 1
        blanks_above[:1] *= self.n_before > 0  # those above the header do not count
        if not self.n_skipped:
            self.n_before += int(np.argmax(np.append(blanks_above, 1) > 0))
        self.n_skipped += int(blanks_above.sum())
        self.n_trailing = len(filled) - 1 - int(rows[-1]) if len(rows) else self.n_trailing + len(filled)


def _blank(column: pa.ChunkedArray) -> Array:
    return pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() == 0
