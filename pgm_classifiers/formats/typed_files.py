"""Read Parquet and JSON lines, which say themselves what type each value has."""

import json
from collections.abc import Iterator
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from pgm_classifiers.formats.cells import distinct_names


def read_parquet(stream: BinaryIO, chunk_cells: int | None) -> Iterator[tuple[pd.DataFrame, float]]:
    """The rows in chunks, or all in one without `chunk_cells`, each with the share of the file that is then read."""
    file = pa.parquet.ParquetFile(stream, buffer_size=0 if chunk_cells is None else 2**16, pre_buffer=False)
    n_rows, width, done = file.metadata.num_rows, len(distinct_names(file.schema_arrow.names)), 0
    whole = chunk_cells is None or n_rows * width <= chunk_cells
    for batch in [file.read()] if whole else file.iter_batches(max(1, (chunk_cells or 0) // max(width, 4))):
        rows, done = range(done, done + len(batch)), done + len(batch)
        yield _frame(batch, rows, n_rows), done / max(n_rows, 1)


def _frame(batch: pa.Table | pa.RecordBatch, rows: range, n_rows: int) -> pd.DataFrame:
    """A named index that pandas stored becomes a column again; one with no name is dropped."""
    frame = batch.to_pandas()
    for index in (batch.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and len(stored := range(index["start"], index["stop"], index["step"])) == n_rows:
            frame.index = pd.Index(stored[rows.start : rows.stop], name=index["name"])  # only its bounds are stored
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    frame.index, frame.columns = pd.Index(rows), distinct_names(map(str, frame.columns))
    for name, column in zip(batch.column_names, batch.columns, strict=True):
        if column.null_count and column.type == pa.int64() and name in frame and frame[name].abs().max() >= 2**53:
            frame[name] = column.to_pandas(types_mapper=lambda _: pd.Int64Dtype()).array  # a float would round it
    return frame


def read_json_lines(content: str) -> pd.DataFrame:
    records = []
    for number, line in enumerate(content.split("\n"), 1):
        try:
            records += [dict(json.loads(line))] if line.strip() else []
        except (ValueError, TypeError) as error:
            raise ValueError(f"line {number} is not a JSON object ({error}).") from None
    return pd.DataFrame(records)
