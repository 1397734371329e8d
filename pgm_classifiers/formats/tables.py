"""Read a table of training or prediction rows from a file."""

import os
import shutil
import tempfile
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from typing import Any, BinaryIO, TypeVar

import pandas as pd

from pgm_classifiers.atomic import PathLike
from pgm_classifiers.formats.arff_file import read_arff
from pgm_classifiers.formats.cells import Grid, named_columns
from pgm_classifiers.formats.csv_file import read_csv
from pgm_classifiers.formats.plain_files import decoded, decoded_pieces, kind_of, naming, opened, unpacked
from pgm_classifiers.formats.spreadsheet_file import SPREADSHEETS, read_sheet
from pgm_classifiers.formats.text_columns import ColumnTypes
from pgm_classifiers.formats.typed_files import read_json_lines, read_parquet
from pgm_classifiers.messages import listing
from pgm_classifiers.variables.variable import Variable, respelt

Result = TypeVar("Result")

CHUNK_BYTES = 2**23
"""The text in one chunk of CSV. A chunk of Parquet, which takes less work, has twice as many bytes."""

_PIECE = 2**20
_MOST_BLOCKS = 50
_TYPED = (".parquet", ".pq", ".jsonl")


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
    file = TableFile(path, sep, decimal, encoding, skip_rows, header, sheet, text, variables, declared)
    return file.read()


@dataclass(frozen=True)
class TableFile:
    """A file, and how to read it: see ``read_table``."""

    path: PathLike
    sep: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"
    skip_rows: int = 0
    header: bool = True
    sheet: str | None = None
    text: Collection[str] = ()
    variables: Mapping[Any, Variable] | None = None
    declared: Mapping[Any, Variable] | None = None

    def read(self) -> pd.DataFrame:
        """All rows. Text is read in chunks all the same, since it is quicker and is never held whole."""
        if kind_of(self.path) not in _TYPED:
            return self.in_chunks(lambda chunks: joined(list(chunks)), lambda _: None)
        with opened(self.path) as stored:
            ((table, _),) = self._chunks(stored, self._types(), whole=True)
        return table

    def in_chunks(self, use: Callable[[Iterator[pd.DataFrame]], Result], watch: Callable[[float], None]) -> Result:
        """What `use` makes of the rows, which come in one chunk unless the file is long and CSV or Parquet.

        Each column has the type that it would have in the whole table. Should a late row change one, `use` starts
        again, which never happens to rows for a model's `variables`. `watch` is told what share has been read.
        """
        types = self._types()

        def chunks(stored: BinaryIO, final: bool) -> Generator[pd.DataFrame, None, None]:
            for table, share in self._chunks(stored, types, whole=False):
                watch(share)
                if final or not types.changed:
                    yield table

        with opened(self.path) as stored, ExitStack() as stack:
            if types.typing and not stored.seekable():
                copy: Any = stack.enter_context(tempfile.SpooledTemporaryFile(CHUNK_BYTES))
                shutil.copyfileobj(stored, copy)
                (stored := copy).seek(0)
            start = stored.tell() if types.typing else 0
            result = use(stack.enter_context(closing(chunks(stored, False))))
            if not types.changed:
                return result
            del result
            stored.seek(start)
            return use(stack.enter_context(closing(chunks(stored, True))))

    def _types(self) -> ColumnTypes:
        if self.decimal not in (".", ",") or len(self._sep or ",") != 1 or self.sep == "" or self.skip_rows < 0:
            raise ValueError("decimal must be '.' or ',', sep must be one character, and skip_rows cannot be negative.")
        known, has_types = {**(self.declared or {}), **(self.variables or {})}, kind_of(self.path) in _TYPED
        return ColumnTypes(self.decimal, known, self.text, self.variables is None, has_types)

    @property
    def _sep(self) -> str | None:
        return "\t" if self.sep in ("\\t", "tab") else self.sep

    def _chunks(self, stored: BinaryIO, types: ColumnTypes, whole: bool) -> Iterator[tuple[pd.DataFrame, float]]:
        """Chunks, indexed by their rows' places in the file, and the share then read. Parquet may come `whole`."""
        with naming(self.path, self.encoding), unpacked(stored, self.path) as stream:
            if self.sheet is not None and kind_of(self.path) not in SPREADSHEETS:
                raise ValueError("only a spreadsheet has sheets.")
            for table, share in self._tables(stored, stream, types, whole):
                if unknown := [name for name in self.text if name not in table]:
                    raise ValueError(f"there is no column {listing(unknown)}. The columns are {listing(table)}.")
                yield table, share
            types.conclude()

    def _tables(
        self, stored: BinaryIO, stream: BinaryIO, types: ColumnTypes, whole: bool
    ) -> Iterator[tuple[pd.DataFrame, float]]:
        kind = kind_of(self.path)
        if kind == ".arff":
            yield self._renamed(read_arff(decoded(stream.read(), self.encoding))), 1
        elif kind == ".jsonl":
            yield types.tidied(self._renamed(read_json_lines(decoded(stream.read(), self.encoding)))), 1
        elif kind in _TYPED:
            for table, share in read_parquet(stream, None if whole else 2 * CHUNK_BYTES):
                yield types.tidied(self._renamed(table)), share
        else:
            length, rows = os.stat(self.path).st_size if os.path.isfile(self.path) else 0, range(0)
            for cells in named_columns(self._grids(stream, kind), self.header, counting=not types.typing):
                names = respelt(cells, self.variables or ())
                columns = types.typed({str(names.get(name, name)): column for name, column in cells.items()}, rows.stop)
                rows = range(rows.stop, rows.stop + len(next(iter(cells.values()))))
                wide = len(columns) > _MOST_BLOCKS  # a copy joins their blocks
                yield pd.DataFrame(columns, pd.Index(rows), copy=wide), stored.tell() / length if length else 0

    def _grids(self, stream: BinaryIO, kind: str) -> Iterable[Grid]:
        if kind in SPREADSHEETS:
            return [read_sheet(stream.read(), kind, self.sheet, self.skip_rows, self.decimal)]
        pieces = decoded_pieces(iter(partial(stream.read, min(CHUNK_BYTES, _PIECE)), b""), self.encoding)
        return read_csv(pieces, self._sep, self.skip_rows, CHUNK_BYTES)

    def _renamed(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.rename(columns=respelt(table.columns, self.variables or ()))


def joined(chunks: list[pd.DataFrame]) -> pd.DataFrame:
    """The table that came in these chunks. Each chunk of Parquet may list only its own categories."""
    if len(chunks) == 1:
        return chunks[0]
    table = pd.concat(chunks).infer_objects()  # text after a chunk of gaps
    for name in chunks[0].select_dtypes("category"):
        table[name] = pd.api.types.union_categoricals([chunk[name] for chunk in chunks], ignore_order=True)
        table[name] = table[name].cat.as_ordered() if chunks[0][name].cat.ordered else table[name]
    return table
