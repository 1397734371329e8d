"""Names for the array types that pass between modules."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from math import prod
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.signedinteger[Any]]


def ints(values: Iterable[int]) -> Ints:
    """An index array of the one integer type that kernels are compiled for."""
    return np.fromiter(values, np.int64)


def offsets(lengths: Iterable[int]) -> Ints:
    """Where each of several pieces starts once they lie end to end, and where the last one ends.

    >>> offsets([2, 0, 3]).tolist()
    [0, 2, 2, 5]
    """
    return ints(accumulate(lengths, initial=0))


def end_to_end(tables: Sequence[Floats]) -> Floats:
    """The cells of many tables in one flat array, where they cost one call in place of one each."""
    return np.concatenate([np.zeros(0), *tables], axis=None)


def cut_up(cells: Floats, shapes: Iterable[Sequence[int]]) -> list[Floats]:
    """Views of tables that lie end to end.

    >>> [table.tolist() for table in cut_up(np.arange(3), [(1,), (2, 1)])]
    [[0], [[1], [2]]]
    """
    end = 0
    return [cells[end : (end := end + prod(shape))].reshape(shape) for shape in shapes]
