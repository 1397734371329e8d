"""What classifiers of several labels and of hierarchies share: their columns, and working a block of rows at a time."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from pgm_classifiers.arrays import Ints
from pgm_classifiers.blocks import by_blocks
from pgm_classifiers.classifiers.outputs import Outputs
from pgm_classifiers.inference.observations import (
    Unknown,
    check_one_row,
    match_columns,
    require_columns,
    warn_of_strays,
    warn_of_unknown,
)
from pgm_classifiers.limits import TABLE_CELLS
from pgm_classifiers.variables.table import ExtendedTable, Table, TakenRows, one_row
from pgm_classifiers.variables.variable import Name, respelt

Result = TypeVar("Result")

_MOST_ROWS_AT_ONCE = 2**15


@dataclass(frozen=True)
class Block:
    """Some rows, the codes of any labels known in them, and a place to note their unknown values."""

    table: ExtendedTable
    known: Ints | None
    unknown_values: dict[Name, Unknown]

    def taken(self, rows: Ints) -> "Block":
        """Some of these rows, given in order."""
        if len(rows) == self.table.n_rows:
            return self
        return Block(ExtendedTable(TakenRows(self.table.plain, rows)), None, self.unknown_values)


class Compound(Outputs, ClassifierMixin, BaseEstimator):
    """A classifier that is more than one class variable's."""

    _columns: tuple[Name, ...]
    _named: bool

    @property
    def n_features_in_(self) -> int:
        check_is_fitted(self)
        return len(self._columns)

    def __sklearn_is_fitted__(self) -> bool:
        return "_columns" in vars(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.categorical = True
        return tags

    def _rows_of(self, X: Any) -> Table:
        """Rows to classify."""
        raise NotImplementedError

    def _one_row(self, row: Any, labels: Collection[Name] = ()) -> Table:
        """A dict may lack columns, which are then gaps. Its keys may be `labels` too."""
        check_is_fitted(self)
        if isinstance(row, Mapping) and not sparse.issparse(row):
            renamed = respelt(row, self._columns)
            row = {renamed.get(name, name): value for name, value in row.items()}
            warn_of_strays(row, [*self._columns, *labels])
            row = {name: row.get(name) for name in self._columns}
        table = self._rows_of(one_row(row, self._named))
        check_one_row(table)
        return table

    def _table(self, X: Any, needed: Iterable[Name], hidden: Iterable[Name] = ()) -> Table:
        """X under the training columns' names, without the `hidden` ones, which must not count as evidence."""
        table = match_columns(X, self._columns, self._named, type(self).__name__)
        if present := [name for name in hidden if name in table.positions]:
            table = Table(table.data.drop(columns=present))
        require_columns(table, needed)
        return table


def each_block(
    table: Table, job: Callable[[Block], Result], cells: int, n_classifiers: int, known: Ints | None = None
) -> Result:
    """The result of `job`, which holds about `cells` numbers for each row, put together as `by_blocks` does."""
    unknown: dict[int, dict[Name, Unknown]] = {}

    def run(rows: slice) -> Result:
        labels = None if known is None else known[:, rows]
        return job(Block(ExtendedTable(table.rows(rows)), labels, unknown.setdefault(rows.start, {})))

    longest = min(_MOST_ROWS_AT_ONCE, TABLE_CELLS // cells)
    result = by_blocks(run, table.n_rows, longest, table.column_work * n_classifiers)
    warn_of_unknown(*(unknown[start] for start in sorted(unknown)))
    return result
