"""Numba kernels, and the threads that run them.

Kernels release the interpreter lock and run in a pool that lives for one call. Numba's own ``parallel=True`` is
not safe under every threading layer when the caller forks or uses threads.
"""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])
Item = TypeVar("Item")
Result = TypeVar("Result")

WORTH_A_THREAD = 500_000
"""Roughly the number of array cells whose processing outweighs starting a thread."""

_worker = threading.local()


def kernel(function: Function) -> Function:
    """Compile on first use and cache the result on disk."""
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """A part of a kernel's inner loop. A call would count references to each array that it passes."""
    return cast(Function, numba.njit(inline="always")(function))


def summing_kernel(function: Function) -> Function:
    """A kernel whose long sums may be regrouped to use vector instructions. It must meet no NaN or infinity."""
    options = {"nogil": True, "cache": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}
    return cast(Function, numba.njit(**options)(function))


def thread_count(work: float) -> int:
    """The threads to use on `work` cells: at most NUMBA_NUM_THREADS, and one inside another pool."""
    if getattr(_worker, "busy", False):
        return 1
    return max(1, int(min(numba.config.NUMBA_NUM_THREADS, work // WORTH_A_THREAD)))


def thread_map(function: Callable[[Item], Result], items: Iterable[Item], work: float) -> list[Result]:
    """``[function(item) for item in items]``, in threads if the `work` (cells touched in all) repays them."""
    items = list(items)
    threads = min(thread_count(work), len(items))
    if threads <= 1:
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads, initializer=setattr, initargs=(_worker, "busy", True)) as pool:
        return list(pool.map(function, items))


def spans(length: int, work: float, longest: int | None = None) -> list[slice]:
    """Cut ``range(length)`` into one slice for each thread, or more if none may exceed `longest`."""
    step = max(1, min(-(-length // thread_count(work)), length if longest is None else longest))
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]
