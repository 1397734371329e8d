"""Read a sheet of an Excel or OpenDocument file as a grid of text, so that it is typed just as its CSV would be."""

import io
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from pgm_classifiers.formats.cells import Grid, grid_of
from pgm_classifiers.messages import listing, warn
from pgm_classifiers.variables.variable import as_state

SPREADSHEETS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_sheet(content: bytes, kind: str, sheet: str | None, skip_rows: int, decimal: str) -> Grid:
    """The named sheet, or the first visible one that holds anything. A merged cell fills the rows that it spans."""
    merges = kind != ".ods"  # the library cannot tell them there
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if sheet is not None and sheet not in book.sheet_names:
            raise ValueError(f"there is no sheet {sheet!r}. The sheets are {listing(book.sheet_names)}.")
        shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
        names = [sheet] if sheet else [own.name for own in book.sheets_metadata if (own.typ, own.visible) == shown]
        filled = [found for name in names if (found := book.get_sheet_by_name(name, load_merged_cells=merges)).start]
    except CalamineError as error:
        raise ValueError(f"this is not a spreadsheet that can be opened ({error}).") from None
    if len(filled) > 1:
        others = listing(found.name for found in filled[1:])
        warn(f"Read the sheet {filled[0].name!r}, and not {others}. Name the one that you mean (sheet=, --sheet).")
    rows = filled[0].to_python(skip_empty_area=False) if filled else []
    for (top, left), (bottom, _) in filled[0].merged_cell_ranges if filled and merges else ():
        for row in rows[top + 1 : bottom + 1] if left < len(rows[0]) else ():
            row[left] = rows[top][left]
    return grid_of(([_text(cell, decimal) for cell in row] for row in rows[skip_rows:]), len(rows[0])) if rows else []


def _text(cell: Any, decimal: str) -> str:
    if isinstance(cell, float):
        return str(as_state(cell) if abs(cell) < 2**53 else cell).replace(".", decimal)
    return str(cell)
