"""Work on a block of rows at a time, so that only the result is ever as long as the table."""

import threading
from collections.abc import Callable
from math import ceil
from typing import Any, TypeVar, cast

import numpy as np

from pgm_classifiers.arrays import Array
from pgm_classifiers.parallel import spans, thread_count, thread_map

Result = TypeVar("Result")

BLOCK_NUMBERS = 2**22
"""About how many numbers the work on one block may hold."""


def by_blocks(job: Callable[[slice], Result], n_rows: int, longest: int, work: float = 0) -> Result:
    """What `job` would give for all rows: an array whose first axis is theirs, or a list or tuple of such.

    For a single block it may give anything. The blocks run in threads if the `work` repays them.

    >>> by_blocks(lambda rows: np.arange(5)[rows] * 2, 5, longest=2).tolist()
    [0, 2, 4, 6, 8]
    """
    threads = thread_count(work)
    turns = max(1, ceil(n_rows / threads / max(1, longest)))  # blocks of one length keep all threads busy to the end
    blocks = spans(n_rows, 0, ceil(n_rows / threads / turns)) or [slice(0, 0)]
    if len(blocks) == 1:
        return job(blocks[0])
    wholes: list[Array] = []
    lock = threading.Lock()

    def fill(rows: slice) -> type:
        found: Any = job(rows)
        parts = [found] if isinstance(found, np.ndarray) else found
        with lock:
            wholes[:] = wholes or [np.empty_like(part, shape=(n_rows, *part.shape[1:])) for part in parts]
        for whole, part in zip(wholes, parts, strict=True):
            whole[rows] = part
        return type(found)

    kind = thread_map(fill, blocks, work)[0]
    return cast(Result, wholes[0] if kind is np.ndarray else kind(wholes))
