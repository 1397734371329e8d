"""Split CSV text into named columns of text."""

import csv
import io
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pgm_classifiers.messages import listing, warn

_SEPARATORS = ",;\t|"
_HEADER_HINT = "If lines come before the header, skip them (skip_rows=, --skip-rows)."


def read_csv(content: str, sep: str | None, skip_rows: int, counting: bool) -> pd.DataFrame:
    """Every cell as text without surrounding spaces. Blank rows, and blank columns with no name, are dropped.

    If the caller is `counting` on a result for each row, a row of empty cells among the others is pointed out.
    """
    stream = io.StringIO(content, newline="")
    for _ in range(skip_rows):
        stream.readline()
    start = stream.tell()
    line = next((line for line in iter(stream.readline, "") if line.strip(f'{_SEPARATORS} "\r\n')), None)
    if line is None:
        raise ValueError("the file has no header and no rows.")
    sep = sep or max(_SEPARATORS, key=lambda candidate: len(next(csv.reader([line], delimiter=candidate))))
    stream.seek(start)
    cells = _split(stream, content[start:], sep, skip_rows)
    filled = np.flatnonzero((cells != "").any(axis=1))
    if counting and (empty := filled[-1] + 1 - filled[0] - len(filled)):
        first = np.flatnonzero(np.diff(filled) > 1)[0]
        warn(f"Skipped {empty:,} row(s) of empty cells, the first after data row {first}. A ? in one keeps its row.")
    cells = cells.iloc[filled]
    cells = cells.loc[:, (cells != "").any(axis=0)]
    names = [name or f"Unnamed: {position}" for position, name in enumerate(cells.iloc[0])]
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise ValueError(f"more than one column is called {listing(repeated)}.")
    if unnamed := [place + 1 for place, name in enumerate(cells.iloc[0]) if not name and place > 0]:
        raise ValueError(f"the header has no name for column {listing(unnamed)}. {_HEADER_HINT}")
    return cells.iloc[1:].set_axis(names, axis=1).reset_index(drop=True)


def _split(stream: io.StringIO, content: str, sep: str, skipped: int) -> pd.DataFrame:
    """Arrow splits a regular file fast. The csv module takes spaces before quotes, and can say which line is bad."""
    rows = _rows(stream, sep, skipped)
    header = next(rows)
    names = [str(position) for position in range(len(header))]
    if '"' not in content:
        try:
            table = pa.csv.read_csv(
                pa.py_buffer(content.encode()),
                pa.csv.ReadOptions(column_names=names),
                pa.csv.ParseOptions(delimiter=sep),
                pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            return _trimmed(table)
        except pa.ArrowInvalid:
            pass
    return _trimmed(pa.table([pa.array(column, pa.string()) for column in zip(header, *rows, strict=True)], names))


def _trimmed(table: pa.Table) -> pd.DataFrame:
    columns = {name: pc.utf8_trim_whitespace(table[name]) for name in table.column_names}
    return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)


def _rows(stream: io.StringIO, sep: str, skipped: int) -> Iterator[list[str]]:
    reader = csv.reader(stream, delimiter=sep, skipinitialspace=sep != " ", strict=True)
    line, width = skipped + 1, 0
    try:
        for row in reader:
            if any(row) and (len(row) > 1 or row[0].strip()):
                width = width or len(row)
                if len(row) != width:
                    raise ValueError(f"line {line} has {len(row)} cell(s) and the header has {width}. {_HEADER_HINT}")
                yield row
            elif width and (len(row) > 1 or row == [""]):
                yield [""] * width
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"line {line} has a quote that does not end with its cell ({error}).") from None
