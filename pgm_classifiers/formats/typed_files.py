"""Read Parquet and JSON lines, which say themselves what type each value has."""

import json
from collections.abc import Iterator
from typing import BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from pgm_classifiers.formats.cells import distinct_names

_BATCH_ROWS = 8192
_LONG_INTEGERS = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def read_parquet(stream: BinaryIO, chunk_bytes: int | None) -> Iterator[tuple[pd.DataFrame, float]]:
    """The rows in chunks, or all in one without `chunk_bytes`, each with the share of the file that is then read."""
    file = pa.parquet.ParquetFile(stream, buffer_size=0 if chunk_bytes is None else 2**16, pre_buffer=False)
    distinct_names(file.schema_arrow.names)
    n_rows, rows = file.metadata.num_rows, range(0)
    for table in _tables(file, chunk_bytes) if chunk_bytes and n_rows else [file.read()]:
        rows = range(rows.stop, rows.stop + len(table))
        yield _frame(table, rows, n_rows), rows.stop / max(n_rows, 1)


def _tables(file: pa.parquet.ParquetFile, chunk_bytes: int) -> Iterator[pa.Table]:
    """How large rows are shows only once they are unpacked. A cell counts as eight bytes at least."""
    row_bytes, held, size = 8 * max(len(file.schema_arrow), 4), [], 0
    for batch in file.iter_batches(max(1, min(_BATCH_ROWS, chunk_bytes // row_bytes))):
        held.append(batch)
        if (size := size + max(batch.get_total_buffer_size(), len(batch) * row_bytes)) >= chunk_bytes:
            yield pa.Table.from_batches(held)
            held, size = [], 0
    if held:
        yield pa.Table.from_batches(held)


def _frame(table: pa.Table, rows: range, n_rows: int) -> pd.DataFrame:
    """A named index that pandas stored becomes a column again; one with no name is dropped."""
    frame = table.to_pandas()
    for index in (table.schema.pandas_metadata or {}).get("index_columns", ()):
        if isinstance(index, dict) and len(stored := range(index["start"], index["stop"], index["step"])) == n_rows:
            frame.index = pd.Index(stored[rows.start : rows.stop], name=index["name"])  # only its bounds are stored
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    frame.index, frame.columns = pd.Index(rows), distinct_names(map(str, frame.columns))
    for name, column in zip(table.column_names, table.columns, strict=True):
        if column.null_count and column.type in _LONG_INTEGERS and name in frame and frame[name].abs().max() >= 2**53:
            frame[name] = column.to_pandas(types_mapper=_LONG_INTEGERS.get).array  # a float would round it
    return frame


def read_json_lines(content: str) -> pd.DataFrame:
    records = []
    for number, line in enumerate(content.split("\n"), 1):
        try:
            records += [dict(json.loads(line))] if line.strip() else []
        except (ValueError, TypeError) as error:
            raise ValueError(f"line {number} is not a JSON object ({error}).") from None
    return pd.DataFrame(records)
