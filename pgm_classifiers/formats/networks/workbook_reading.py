"""Read an expert's workbook: a sheet for each variable's table."""

import io
import warnings
import zipfile
from dataclasses import dataclass
from itertools import count, takewhile
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.formats.plain_nodes import PlainNode
from pgm_classifiers.learning.expert_tables import TOLERANCE
from pgm_classifiers.limits import NETWORK_BYTES, LimitError, check_model, check_table
from pgm_classifiers.messages import listing, warn
from pgm_classifiers.variables.binning import check_cuts
from pgm_classifiers.variables.variable import Name, State, Variable, as_number, as_state

CLASS, VARIABLE, GIVEN, CUTS, GUIDE = "Class", "Variable", "Given", "Cut points", "Read me"


class _Row(NamedTuple):
    """A sheet's row by its number, and its filled cells by their columns from 0."""

    number: int
    cells: dict[int, Any]

    @property
    def label(self) -> str:
        return str(self.cells.get(0, "")).strip(" :").capitalize()

    def after(self, column: int) -> list[Any]:
        """The cells from `column` up to the first empty one. Whatever follows is a remark."""
        return [self.cells[place] for place in takewhile(self.cells.__contains__, count(column))]


@dataclass(frozen=True)
class _Sheet:
    title: str
    variable: Variable
    is_class: bool
    parents: list[State]
    rows: list[_Row]


def read_workbook(content: bytes) -> tuple[list[PlainNode], Name | None]:
    """The tables, and the class if a sheet says which it is."""
    sheets: dict[Name, _Sheet] = {}
    for title, rows in _filled_rows(content).items():
        start = next((place for place, row in enumerate(rows) if row.label in (CLASS, VARIABLE)), None)
        if start is not None:
            sheet = _sheet(title, rows[start:])
            if (other := sheets.setdefault(sheet.variable.name, sheet)) is not sheet:
                raise ValueError(f"the sheets {other.title!r} and {title!r} are both for {sheet.variable.name!r}.")
        elif rows and title != GUIDE:
            warn(f"Skipped the sheet {title!r}: no cell of column A says {VARIABLE!r} or {CLASS!r}.")
    parents = {name: [_parent(sheet, j, sheets) for j in range(len(sheet.parents))] for name, sheet in sheets.items()}
    check_model(
        sum(check_table(name, (len(v.states) for v in (*parents[name], s.variable))) for name, s in sheets.items())
    )
    nodes = [PlainNode(sheet.variable, parents[name], _table(sheet, parents[name])) for name, sheet in sheets.items()]
    return nodes, next((name for name, sheet in sheets.items() if sheet.is_class), None)


def _filled_rows(content: bytes) -> dict[str, list[_Row]]:
    """openpyxl streams the cells, so one stray cell far away costs nothing."""
    from openpyxl import load_workbook

    if sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist()) > NETWORK_BYTES:
        raise LimitError(f"unpacked, the workbook holds more than the limit of {NETWORK_BYTES:,} bytes.")
    found = {}
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which do not matter here
            values, formulas = (
                load_workbook(io.BytesIO(content), read_only=True, data_only=own) for own in (True, False)
            )
            for sheet, written in zip(values.worksheets, formulas.worksheets, strict=True):
                sheet.reset_dimensions(), written.reset_dimensions()
                rows = (
                    _Row(number, _filled(*pair))
                    for number, pair in enumerate(zip(sheet.values, written.values, strict=True), 1)
                )
                found[sheet.title] = [row for row in rows if row.cells]
    except (ParseError, KeyError, TypeError) as error:
        raise ValueError(f"this is not a workbook that can be opened ({error}).") from None
    return found


def _filled(values: tuple[Any, ...], formulas: tuple[Any, ...]) -> dict[int, Any]:
    """A formula that was never computed stays as its text, to be refused rather than taken for an empty cell."""
    cells = (written if value is None else value for value, written in zip(values, formulas, strict=True))
    return {place: cell for place, cell in enumerate(cells) if cell is not None and str(cell).strip()}


def _sheet(title: str, rows: list[_Row]) -> _Sheet:
    first, *rest = rows
    rest = [row for row in rest if 0 in row.cells or row.number > first.number + 2]
    if 1 not in first.cells:
        raise _error(title, first, 1, "the variable's name is missing")
    given = rest.pop(0) if rest and rest[0].label == GIVEN and rest[0].number == first.number + 1 else _Row(0, {})
    has_cuts = len(rest) > 1 and rest[0].label == CUTS and rest[0].number <= first.number + 2
    cuts = check_cuts(f"sheet {title!r}", rest.pop(0).after(1)) if has_cuts else None
    header, parents = rest.pop(0) if rest else _Row(first.number + 3, {}), list(map(as_state, given.after(1)))
    for column, parent in enumerate(parents):
        if as_state(header.cells.get(column, "")) != parent:
            raise _error(title, header, column, f"the header must start with the parents, {listing(parents)}")
    states = tuple(map(as_state, header.after(len(parents))))
    for column, state in enumerate(states or [None], len(parents)):
        if state is None or states.index(state) + len(parents) != column:
            raise _error(title, header, column, "each column needs a state of its own")
    return _Sheet(title, Variable(as_state(first.cells[1]), states, cuts), first.label == CLASS, parents, rest)


def _parent(sheet: _Sheet, column: int, sheets: dict[Name, _Sheet]) -> Variable:
    """A parent whose sheet was removed has the states that the rows give it."""
    name = sheet.parents[column]
    states = dict.fromkeys(as_state(row.cells[column]) for row in sheet.rows if column in row.cells)
    return sheets[name].variable if name in sheets else Variable(name, tuple(states))


def _table(sheet: _Sheet, parents: list[Variable]) -> Floats:
    """A parent's cell that is empty, as under a merged one, repeats the one above."""
    sizes, n_states = [len(parent.states) for parent in parents], len(sheet.variable.states)
    table, codes = np.full((int(np.prod(sizes)), n_states), np.nan), [-1] * len(parents)
    unused = set(range(n_states))
    for row in sheet.rows:
        for column, parent in enumerate(parents):
            if column in row.cells:
                codes[column] = parent.position(row.cells[column], any_case=True)
        cells = {
            place - len(parents): cell for place, cell in row.cells.items() if 0 <= place - len(parents) < n_states
        }
        if not cells:
            if astray := [j for j, cell in row.cells.items() if j >= len(parents) and isinstance(cell, int | float)]:
                raise _error(sheet.title, row, astray[0], "this number stands beside an empty row, under no state")
            continue
        unused -= cells.keys()
        if min(codes, default=0) < 0:
            column = int(np.argmin(codes))
            problem = f"{parents[column].name!r} has no state {row.cells.get(column, '')!r}"
            raise _error(sheet.title, row, column, f"{problem}. Its states are {listing(parents[column].states)}")
        line = table[np.ravel_multi_index(codes, sizes) if parents else 0]
        if not np.isnan(line[0]):
            raise _error(sheet.title, row, 0, "this case has a row already")
        line[:] = _probabilities(sheet, row, cells)
    if n_states - 1 in unused and len(unused) < n_states:
        state = sheet.variable.states[-1]
        warn(f"Sheet {sheet.title!r} has no number under {state!r}, which is read as a state of probability 0.")
    return table


def _probabilities(sheet: _Sheet, row: _Row, cells: dict[int, Any]) -> Floats:
    numbers, first = np.zeros(len(sheet.variable.states)), len(sheet.parents)
    for place, cell in cells.items():
        text = str(cell).strip().replace(",", ".")
        number = as_number(text.removesuffix("%"))
        if number is None or not 0 <= number <= 100:
            raise _error(sheet.title, row, first + place, f"{as_state(cell)!r} is not a probability or a percentage")
        numbers[place] = number / 100 if text.endswith("%") else number
    if min(abs(numbers.sum() / whole - 1) for whole in (1, 100)) > TOLERANCE * (1 + 1e-9):
        problem = f"the row sums to {numbers.sum():.6g}, not to 1 or 100. Correct it, or empty it to have it learned"
        raise _error(sheet.title, row, first, problem, last=first + len(numbers) - 1)
    return numbers / numbers.sum()


def _error(title: str, row: _Row, column: int, problem: str, last: int | None = None) -> ValueError:
    from openpyxl.utils import get_column_letter

    cells = ":".join(f"{get_column_letter(place + 1)}{row.number}" for place in (column, last) if place is not None)
    return ValueError(f"sheet {title!r}, cell{'s' * (last is not None)} {cells}: {problem}.")
