"""Split CSV text into grids of text, a block of lines at a time."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from pgm_classifiers.formats.cells import HEADER_HINT, Grid, grid_of

_SEPARATORS = "\t;|,"
"""In a tie the first wins: a comma is the likeliest to be part of a name."""

_LINE_END = re.compile(rb"\r\n|\r(?=[^\n])|\n")
_WIDE = 1000


def read_csv(pieces: Iterable[str], sep: str | None, skip_rows: int, block_bytes: int) -> Iterator[Grid]:
    """Without `sep`, the cells are split at whichever separator gives the first line most of them.

    A block is up to four times as long in a wide table.
    """
    text = _Text(pieces)
    for _ in range(skip_rows):
        text.take()
    while (line := next(text.ahead(), None)) is not None and not line.strip(f'{_SEPARATORS} "\r\n'):
        text.take()
    if line is None:
        return
    widths = {candidate: len(next(csv.reader([line], delimiter=candidate))) for candidate in sep or _SEPARATORS}
    chosen = max(widths, key=widths.__getitem__) if max(widths.values()) > 1 else sep or ","
    width = len(next(_rows(text.ahead(), chosen, text.n_lines, 1), [""]))
    size = block_bytes * min(4, 1 + width // _WIDE)
    doubtful = sep is None and width == 1
    while (grid := _split(text, size, chosen, width)) is not None:
        if doubtful and pc.mean(pc.match_substring_regex(grid[0], "[;\t|]")).as_py() >= 0.5:
            raise ValueError(f"the header has one cell, and the lines below it have separators. {HEADER_HINT}")
        doubtful = False
        yield grid


class _Text:
    """Text that comes in pieces and is taken in whole lines, as UTF-8."""

    def __init__(self, pieces: Iterable[str]) -> None:
        self._pieces, self._held, self.n_lines = iter(pieces), bytearray(), 0

    def take(self, size: int = 0) -> bytes:
        """The lines that start within `size` bytes."""
        end = self._line_end(size)
        taken = bytes(memoryview(self._held)[:end])
        del self._held[:end]
        self.n_lines += taken.count(b"\n") + (taken.count(b"\r") - taken.count(b"\r\n") if b"\r" in taken else 0)
        return taken

    def ahead(self) -> Iterator[str]:
        """The next lines, without taking them."""
        start = 0
        while (end := self._line_end(start)) > start:
            yield self._held[start:end].decode()
            start = end

    def _line_end(self, start: int) -> int:
        while (found := _LINE_END.search(self._held, start)) is None:
            start = max(start, len(self._held) - 1)
            if (piece := next(self._pieces, None)) is None:
                return len(self._held)
            self._held += piece.encode()
        return found.end()


def _split(text: _Text, size: int, sep: str, width: int) -> Grid | None:
    """Arrow splits a regular block fast. The csv module takes spaces before quotes, and can say which line is bad."""
    skipped = text.n_lines
    if not (block := text.take(size)):
        return None
    if sep != " " and sep.isascii() and (not (quoted := b'"' in block) or _is_regular(block, sep)):
        names, piece = list(map(str, range(width))), min(max(2**20, len(block) // pa.cpu_count() + 1), 2**26)
        try:
            return pa.csv.read_csv(
                pa.py_buffer(block),
                pa.csv.ReadOptions(column_names=names, block_size=piece),
                pa.csv.ParseOptions(delimiter=sep, newlines_in_values=quoted),
                pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
            ).columns
        except pa.ArrowInvalid:
            pass
    own = block.splitlines(keepends=True)
    lines = map(bytes.decode, chain(own, iter(text.take, b"")))  # a quoted cell may run on past the block
    return grid_of(_rows(lines, sep, skipped, len(own), width), width)


def _is_regular(block: bytes, sep: str) -> bool:
    """Whether every quote opens or closes a whole cell, or is doubled inside one."""
    ends = rf"\x{ord(sep):02x}\r\n"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}]*)'
    return pc.match_substring_regex(pa.scalar(block, pa.large_binary()), rf"\A{cell}(?:[{ends}]{cell})*\z").as_py()


def _rows(lines: Iterable[str], sep: str, skipped: int, n_lines: int, width: int = 0) -> Iterator[list[str]]:
    """The rows that start in the first `n_lines`, all of `width` cells if that is known."""
    reader = csv.reader(
        map(str.strip, lines) if sep == " " else lines, delimiter=sep, skipinitialspace=True, strict=True
    )
    try:
        while (done := reader.line_num) < n_lines:
            row = next(reader)
            if any(row) and (len(row) > 1 or row[0].strip()):
                if width and len(row) != width:
                    raise ValueError(
                        f"line {skipped + done + 1} has {len(row)} cell(s) and the header has {width}. {HEADER_HINT}"
                    )
                yield row
            elif len(row) > 1 or row == [""]:
                yield [""] * (width or len(row))
    except csv.Error as error:
        raise ValueError(
            f"line {skipped + done + 1} has a quote that does not end its cell, or a space after one ({error})."
        ) from None
