"""From a grid of text, as CSV and spreadsheets hold it, to named columns."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from pgm_classifiers.messages import listing, warn

HEADER_HINT = "If lines come before the header, skip them (skip_rows=, --skip-rows)."


def grid_of(columns: Iterable[pa.Array]) -> pd.DataFrame:
    """Columns of text, without the spaces around each cell."""
    trimmed = {str(place): pc.utf8_trim_whitespace(column) for place, column in enumerate(columns)}
    return pa.table(trimmed).to_pandas(types_mapper=pd.ArrowDtype)


def named_columns(grid: pd.DataFrame, header: bool, counting: bool) -> pd.DataFrame:
    """Blank rows, and blank columns with no name, are dropped.

    If the caller is `counting` on a result for each row, a row of empty cells among the others is pointed out.
    """
    filled = np.flatnonzero((grid != "").any(axis=1))
    if not len(filled):
        raise ValueError("the file has no header and no rows.")
    if counting and (empty := filled[-1] + 1 - filled[0] - len(filled)):
        first = np.flatnonzero(np.diff(filled) > 1)[0] + (not header)
        warn(f"Skipped {empty:,} row(s) of empty cells, the first after data row {first}. A ? in one keeps its row.")
    grid = grid.iloc[filled]
    if not header:
        return grid.rename(columns=lambda place: f"column {int(place) + 1}").reset_index(drop=True)
    grid = grid.loc[:, (grid != "").any(axis=0)]
    if unnamed := [int(place) + 1 for place, name in grid.iloc[0, 1:].items() if not name]:
        raise ValueError(f"the header has no name for column {listing(unnamed)}. {HEADER_HINT}")
    names = distinct_names(name or "Unnamed: 0" for name in grid.iloc[0])
    return grid.iloc[1:].set_axis(names, axis=1).reset_index(drop=True)


def distinct_names(names: Iterable[str]) -> list[str]:
    names = [name.strip() for name in names]
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise ValueError(f"more than one column is called {listing(repeated)}.")
    return names
