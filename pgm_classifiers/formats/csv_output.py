"""Write CSV that a spreadsheet shows as it stands."""

import re
import sys
from contextlib import nullcontext
from typing import Any, BinaryIO

import pandas as pd

from pgm_classifiers.atomic import PathLike, replacing
from pgm_classifiers.variables.variable import as_number

_FORMULA = re.compile(r"\s*[=@+-].*[\w(\"']", re.DOTALL)


def write_csv(frame: pd.DataFrame, stream: BinaryIO, raw: bool = False) -> None:
    """Write UTF-8 CSV. Unless `raw`, text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = frame if raw else frame.rename(columns=_as_text)
    for position, dtype in enumerate(frame.dtypes):
        if not raw and dtype.kind not in "iufb":
            column = frame.iloc[:, position].astype(object)
            safe.isetitem(position, column.map({value: _as_text(value) for value in column.dropna().unique()}))
    safe.to_csv(stream, index=False, encoding="utf-8", lineterminator="\n")


def save_csv(frame: pd.DataFrame, path: PathLike | None, raw: bool = False) -> None:
    """``write_csv`` to a file, whole or not at all, or to standard output if there is no `path`."""
    with nullcontext(sys.stdout.buffer) if path is None else replacing(path) as stream:
        write_csv(frame, stream, raw)


def _as_text(value: Any) -> Any:
    """Leave alone what cannot be a formula.

    >>> [_as_text(value) for value in ("=1+1", "+", "-3.5", "@SUM(A1)")]
    ["'=1+1", '+', '-3.5', "'@SUM(A1)"]
    """
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) and as_number(value) is None else value
