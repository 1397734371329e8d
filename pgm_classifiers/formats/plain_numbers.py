"""Read a column of text that is all plain numbers, without judging each spelling."""

from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgm_classifiers.arrays import Array
from pgm_classifiers.formats.spellings import GAPS

HEAD = 256
"""The cells by which the rest of a column is guessed at."""


def plain_numbers(cells: pa.ChunkedArray, decimal: str) -> Array | None:
    """The numbers, with NaN for gaps; or None if a cell may be anything else, or judging the few spellings is cheap."""
    if not len(cells) or (cells[0].as_py()[:1].isalpha() and cells[0].as_py() not in GAPS):
        return None
    if decimal == "." and (numbers := _parsed(cells)) is not None:
        return numbers
    if len(pc.unique(head := cells[:HEAD])) <= HEAD // 2 or _parsed(_tidied(head, decimal)) is None:
        return None
    return _parsed(_tidied(cells, decimal))


def _tidied(cells: pa.ChunkedArray, decimal: str) -> pa.ChunkedArray:
    cells = pc.utf8_trim_whitespace(cells)
    cells = pc.if_else(pc.is_in(cells, pa.array(GAPS)), None, cells)
    return cells if decimal == "." else pc.replace_substring(pc.replace_substring(cells, ".", "?"), decimal, ".")


def _parsed(cells: pa.ChunkedArray) -> Array | None:
    """Arrow also takes what the rules for spellings do not: nan, leading zeros, hexadecimal and very long integers."""
    for kind in (pa.int64(), pa.float64()):
        with suppress(pa.ArrowInvalid):
            if len(cells) > 16 * HEAD:
                cells[:HEAD].cast(kind)  # a cast that fails still goes through every cell
            numbers = np.require(cells.cast(kind).to_numpy(), requirements="W")
            gaps = np.count_nonzero(np.isnan(numbers)) if numbers.dtype.kind == "f" else 0
            if gaps != cells.null_count or gaps == len(numbers) or any(map(_has_padding, cells.chunks)):
                return None
            return numbers if -1e15 < np.fmin.reduce(numbers) <= np.fmax.reduce(numbers) < 1e15 else None
    return None


def _has_padding(cells: pa.StringArray) -> bool:
    """Whether a cell starts with a zero that something other than a point follows."""
    _, offsets, content = cells.buffers()
    starts = np.frombuffer(offsets, np.int32, len(cells) + 1, 4 * cells.offset)
    longer, characters = starts[:-1][np.diff(starts) > 1], np.frombuffer(content or b"", np.uint8)
    return bool(((characters.take(longer) == ord("0")) & (characters.take(longer + 1) != ord("."))).any())
