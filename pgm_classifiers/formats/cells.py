"""From grids of text, as CSV and spreadsheets hold it, to named columns."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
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
    n_rows, n_filled, start, end, before_skip = 0, 0, -1, 0, 0
    for grid in filter(None, grids):
        filled = ~_blank(grid[0])
        for column in grid[1:]:
            if len(open_rows := np.flatnonzero(~filled)) == 0:
                break
            filled[open_rows] = ~_blank(column.take(open_rows))
        if len(rows := np.flatnonzero(filled) + n_rows):
            start = rows[0] if start < 0 else start
            before_skip += int((rows == np.arange(len(rows)) + start + n_filled).sum())
            n_filled, end = n_filled + len(rows), rows[-1] + 1
            yield grid if filled.all() else [column.filter(filled) for column in grid]
        n_rows += len(filled)
    if counting and n_filled and (empty := end - start - n_filled):
        after = before_skip - header
        warn(f"Skipped {empty:,} row(s) of empty cells, the first after data row {after}. A ? in one keeps its row.")


def _blank(column: pa.ChunkedArray) -> Array:
    return pc.binary_length(pc.utf8_trim_whitespace(column)).to_numpy() == 0
