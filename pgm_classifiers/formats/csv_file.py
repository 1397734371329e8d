"""Split CSV text into a grid of text."""

import csv
import io
from collections.abc import Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from pgm_classifiers.formats.cells import HEADER_HINT, grid_of

_SEPARATORS = "\t;|,"
"""In a tie the first wins: a comma is the likeliest to be part of a name."""


def read_csv(content: str, sep: str | None, skip_rows: int) -> pd.DataFrame:
    """Without `sep`, the cells are split at whichever separator gives the first line most of them."""
    stream = io.StringIO(content, newline="")
    for _ in range(skip_rows):
        stream.readline()
    start = stream.tell()
    line = next((line for line in iter(stream.readline, "") if line.strip(f'{_SEPARATORS} "\r\n')), None)
    if line is None:
        return pd.DataFrame()
    widths = {candidate: len(next(csv.reader([line], delimiter=candidate))) for candidate in sep or _SEPARATORS}
    stream.seek(start)
    grid = _split(
        stream,
        content[start:],
        max(widths, key=widths.__getitem__) if max(widths.values()) > 1 else sep or ",",
        skip_rows,
    )
    if sep is None and grid.shape[1] == 1 and grid["0"].str.contains("[;\t|]").mean() >= 0.5:
        raise ValueError(f"the header has one cell, and the lines below it have separators. {HEADER_HINT}")
    return grid


def _split(stream: io.StringIO, content: str, sep: str, skipped: int) -> pd.DataFrame:
    """Arrow splits a regular file fast. The csv module takes spaces before quotes, and can say which line is bad."""
    rows = _rows(stream, sep, skipped)
    header = next(rows)
    names = [str(position) for position in range(len(header))]
    if '"' not in content and sep != " ":
        try:
            table = pa.csv.read_csv(
                pa.py_buffer(content.encode()),
                pa.csv.ReadOptions(column_names=names),
                pa.csv.ParseOptions(delimiter=sep),
                pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
            return grid_of(table.columns)
        except pa.ArrowInvalid:
            pass
    return grid_of(pa.array(column, pa.string()) for column in zip(header, *rows, strict=True))


def _rows(stream: io.StringIO, sep: str, skipped: int) -> Iterator[list[str]]:
    reader = csv.reader(
        map(str.strip, stream) if sep == " " else stream, delimiter=sep, skipinitialspace=True, strict=True
    )
    line, width = skipped + 1, 0
    try:
        for row in reader:
            if any(row) and (len(row) > 1 or row[0].strip()):
                width = width or len(row)
                if len(row) != width:
                    raise ValueError(f"line {line} has {len(row)} cell(s) and the header has {width}. {HEADER_HINT}")
                yield row
            elif width and (len(row) > 1 or row == [""]):
                yield [""] * width
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise ValueError(
            f"line {line} has a quote that does not end its cell, or a space after one ({error})."
        ) from None
