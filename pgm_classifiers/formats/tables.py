"""Read a table of training or prediction rows from a file."""

from collections.abc import Collection, Mapping
from typing import Any

import pandas as pd

from pgm_classifiers.atomic import PathLike
from pgm_classifiers.formats.arff_file import read_arff
from pgm_classifiers.formats.cells import named_columns
from pgm_classifiers.formats.csv_file import read_csv
from pgm_classifiers.formats.plain_files import kind_of, naming, read_bytes, read_text
from pgm_classifiers.formats.spreadsheet_file import SPREADSHEETS, read_sheet
from pgm_classifiers.formats.text_columns import tidied, typed_columns
from pgm_classifiers.formats.typed_files import read_json_lines, read_parquet
from pgm_classifiers.messages import listing
from pgm_classifiers.variables.variable import Variable, respelt


def read_table(
    path: PathLike,
    *,
    sep: str | None = None,
    decimal: str = ".",
    encoding: str = "utf-8",
    skip_rows: int = 0,
    header: bool = True,
    sheet: str | None = None,
    text: Collection[str] = (),
    variables: Mapping[Any, Variable] | None = None,
    declared: Mapping[Any, Variable] | None = None,
) -> pd.DataFrame:
    """Read CSV, a spreadsheet, Parquet, ARFF or JSON lines, plain or compressed. ``"-"`` is CSV on standard input.

    The file's name tells its format, and any other name is CSV. There `sep` is the comma, semicolon, tab or bar that
    the header uses, unless given. `skip_rows` lines come before the header, and the columns in `text` stay as they are
    written. To read rows for a model, pass its ``variables_``: each column is then named and typed as it was in
    training, and any other stays as it is written. `declared` types some columns so, and the others by their
    contents. docs/tables.md has the rules.
    """
    sep, kind = "\t" if sep in ("\\t", "tab") else sep, kind_of(path)
    if decimal not in (".", ",") or (sep is not None and len(sep) != 1) or skip_rows < 0:
        raise ValueError("decimal must be '.' or ',', sep must be one character, and skip_rows cannot be negative.")
    known, typing = {**(declared or {}), **(variables or {})}, variables is None
    with naming(path, encoding):
        if sheet is not None and kind not in SPREADSHEETS:
            raise ValueError("only a spreadsheet has sheets.")
        if kind == ".arff":
            table = _named_for(read_arff(read_text(path, encoding)), variables)
        elif kind in (".parquet", ".pq", ".jsonl"):
            table = read_json_lines(read_text(path, encoding)) if kind == ".jsonl" else read_parquet(read_bytes(path))
            table = tidied(_named_for(table, variables), known, text, typing)
        else:
            if kind in SPREADSHEETS:
                grid = read_sheet(read_bytes(path), kind, sheet, skip_rows, decimal)
            else:
                grid = read_csv(read_text(path, encoding), sep, skip_rows)
            cells = _named_for(named_columns(grid, header, counting=not typing), variables)
            table = typed_columns(cells, decimal, known, text, typing)
        if unknown := [name for name in text if name not in table]:
            raise ValueError(f"there is no column {listing(unknown)}. The columns are {listing(table)}.")
        return table


def _named_for(table: pd.DataFrame, variables: Mapping[Any, Variable] | None) -> pd.DataFrame:
    return table.rename(columns=respelt(table.columns, variables or ()))
