"""The rows to classify, matched to a model's columns and encoded."""

from difflib import get_close_matches
from typing import Any

from pgm_classifiers.arrays import Ints
from pgm_classifiers.messages import check_choice, listing, warn
from pgm_classifiers.variables.codes import Codes
from pgm_classifiers.variables.encoder import Encoder
from pgm_classifiers.variables.model import Model
from pgm_classifiers.variables.table import Table
from pgm_classifiers.variables.variable import Name

UNKNOWN_POLICIES = ("warn", "ignore", "error")


class UnknownValueWarning(UserWarning):
    """A value that is none of its variable's states was treated as missing."""


def match_columns(X: Any, model: Model, owner: str) -> Table:
    """X under a model's column names. Names count where both have them; an array has only positions."""
    table = Table(X, model.columns)
    if table.named and (model.named or not table.positions.keys().isdisjoint(model.columns)):
        return table
    if table.n_columns != len(model.columns):
        raise ValueError(
            f"X has {table.n_columns} features, but {owner} is expecting {len(model.columns)} features as input: "
            f"{listing(model.columns)}."
        )
    return Table(table.data.set_axis(model.columns, axis=1)) if table.named else table


def require_columns(table: Table, model: Model) -> None:
    """Refuse a table that lacks a column of a learned model."""
    if absent := [variable.name for variable in model.attributes if variable.name not in table.positions]:
        raise ValueError(
            f"There is no column {listing(absent)}, which the model needs; a column of gaps would do. "
            f"The columns are {listing(table.names)}."
        )


def check_near_misses(table: Table, model: Model) -> None:
    """A given network's nodes may have no column, so point out columns that look as if they were meant for one."""
    strays = [name for name in table.names if name not in model.variables]
    if not strays:
        return
    absent = {str(v.name).casefold(): v.name for v in model.attributes if v.name not in table.positions}
    if absent and len(absent) == len(model.attributes):
        raise ValueError(f"None of the columns {listing(strays)} is a node. The nodes are {listing(model.nodes)}.")
    for name in strays:
        if name not in model.columns and (close := get_close_matches(str(name).strip().casefold(), absent, 1, 0.85)):
            warn(f"Column {name!r} is not a node and was not used. Did you mean {absent[close[0]]!r}?")


class Observations:
    """One table's codes, for the networks that score it, and the values that none of them knows."""

    def __init__(self, table: Table, unknown: str) -> None:
        check_choice("unknown", unknown, UNKNOWN_POLICIES)
        self.table, self.unknown = table, unknown
        self._last: tuple[Encoder, Codes] | None = None
        self._unknown_rows: dict[Name, Ints] = {}

    def codes(self, encoder: Encoder) -> Codes:
        """The table's codes. Networks with the same variables, one after another, share them."""
        if self._last is None or self._last[0].variables != encoder.variables:
            self._last = encoder, encoder.encode(self.table)
            found = {} if self.unknown == "ignore" else encoder.unknown_cells(self._last[1])
            self._unknown_rows |= found
            if found and self.unknown == "error":
                variable = next(variable for variable in encoder.variables if variable.name in found)
                raise ValueError(
                    f"Unknown value in {self._described(variable.name)}. Its states are {listing(variable.states)}."
                )
        return self._last[1]

    def warn_of_unknown(self) -> None:
        if names := list(self._unknown_rows):
            more = f"; and {len(names) - 5} more columns" if len(names) > 5 else ""
            details = "; ".join(map(self._described, names[:5]))
            warn(f"Unknown values were treated as missing in {details}{more}.", UnknownValueWarning)

    def _described(self, name: Name) -> str:
        rows = self._unknown_rows[name]
        values = dict.fromkeys(self.table.cell(row, name) for row in rows[:20].tolist())
        others = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
        return f"column {name!r}: {listing(values, 3)} ({self.table.row_name(int(rows[0]))}{others})"
