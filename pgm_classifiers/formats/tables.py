"""Read a table of training or prediction rows from a file."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pgm_classifiers.atomic import PathLike
from pgm_classifiers.formats.arff_file import read_arff
from pgm_classifiers.formats.csv_file import read_csv
from pgm_classifiers.formats.plain_files import naming, read_text
from pgm_classifiers.formats.text_columns import typed_columns
from pgm_classifiers.messages import listing
from pgm_classifiers.variables.variable import Variable


def read_table(
    path: PathLike,
    *,
    sep: str | None = None,
    decimal: str = ".",
    encoding: str = "utf-8",
    skip_rows: int = 0,
    text: Collection[str] = (),
    variables: Mapping[Any, Variable] | None = None,
) -> pd.DataFrame:
    """Read a CSV or ARFF file, plain or compressed.

    ARFF is told by its name; it declares its own types, and its nominal columns become categoricals. In CSV, `sep`
    is the comma, semicolon, tab or bar that the header uses, unless given. `skip_rows` lines come before the header,
    and the columns in `text` stay as they are written. To read rows for a model, pass its ``variables_``: each column
    is then typed as it was in training, and any other stays as it is written.
    """
    if decimal not in (".", ",") or (sep is not None and len(sep) != 1) or skip_rows < 0:
        raise ValueError("decimal must be '.' or ',', sep must be one character, and skip_rows cannot be negative.")
    with naming(path, encoding):
        content = read_text(path, encoding)
        if ".arff" in Path(os.fspath(path).lower()).suffixes[-2:]:
            table = read_arff(content)
        else:
            table = typed_columns(read_csv(content, sep, skip_rows, variables is not None), decimal, text, variables)
        if unknown := [name for name in text if name not in table]:
            raise ValueError(f"there is no column {listing(unknown)}. The columns are {listing(table)}.")
        return table
