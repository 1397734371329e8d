"""Read Parquet and JSON lines, which say themselves what type each value has."""

import json

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from pgm_classifiers.formats.cells import distinct_names


def read_parquet(content: bytes) -> pd.DataFrame:
    """A named index that pandas stored becomes a column again; one with no name is dropped."""
    table = pa.parquet.ParquetFile(pa.BufferReader(content)).read()
    distinct_names(table.column_names)
    frame = table.to_pandas()
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    return frame.reset_index(drop=True).set_axis(distinct_names(map(str, frame.columns)), axis=1)


def read_json_lines(content: str) -> pd.DataFrame:
    records = []
    for number, line in enumerate(content.split("\n"), 1):
        try:
            records += [dict(json.loads(line))] if line.strip() else []
        except (ValueError, TypeError) as error:
            raise ValueError(f"line {number} is not a JSON object ({error}).") from None
    return pd.DataFrame(records)
