"""All of a file's arrays, end to end as little-endian doubles. The description holds where each one starts."""

from collections.abc import Sequence
from math import prod

import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.limits import TABLE_CELLS, check_table


class NumberWriter:
    def __init__(self) -> None:
        self.arrays: list[Floats] = []
        self.size = 0

    def add(self, array: Floats) -> int:
        """Store an array, and return where it starts."""
        self.arrays.append(np.asarray(array, "<f8"))
        self.size += array.size
        return self.size - array.size


class NumberReader:
    def __init__(self, numbers: Floats) -> None:
        self._numbers, self._unread = numbers, len(numbers)

    def take(self, start: int, shape: Sequence[int]) -> Floats:
        """The array stored at `start`. No more is handed out than the file holds."""
        if (size := prod(shape)) > TABLE_CELLS:
            check_table("a saved node", shape)
        self._unread -= size
        if not 0 <= start <= len(self._numbers) - size or self._unread < 0:
            raise ValueError("a table lies outside the stored numbers")
        return self._numbers[start : start + size].astype(np.float64).reshape(shape)
