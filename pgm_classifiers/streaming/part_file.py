"""Parts in a temporary file."""

import mmap
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import reduce
from itertools import chain

from pgm_classifiers.parallel import spans, thread_count, thread_map
from pgm_classifiers.streaming.parts import Part, Result

_MOST_AT_ONCE = 4
_ALIGNMENT = 64


class PartFile:
    """The file has no name, so nothing is left of it however the process ends.

    `watch` is told the number of each pass, and what share of it is done.
    """

    def __init__(self, watch: Callable[[int, float], None] | None = None) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: dict[int, tuple[int, list[tuple[int, int]]]] = {}
        self._lock, self._end, self._watch, self._passes = threading.Lock(), 0, watch, 0

    def put(self, number: int, part: Part) -> None:
        """Keep a part. They are numbered from 0, and may come in any order."""
        buffers: list[pickle.PickleBuffer] = []
        pieces = [memoryview(pickle.dumps(part, 5, buffer_callback=buffers.append))]
        content, bounds = bytearray(), []
        for piece in pieces + [buffer.raw() for buffer in buffers]:
            bounds.append((len(content), len(content) + len(piece)))
            content += piece
            content += bytes(-len(content) % _ALIGNMENT)
        content += bytes(-len(content) % mmap.ALLOCATIONGRANULARITY)
        with self._lock:
            self._write(memoryview(content))
            self._places[number], self._end = (self._end, bounds), self._end + len(content)

    def summed(self, job: Callable[[Part], Result], add: Callable[[Result, Result], Result]) -> Result:
        self._passes += 1
        numbers = range(len(self._places))

        def found_in(batch: slice) -> list[Result]:
            if self._watch is not None:
                self._watch(self._passes, batch.start / len(numbers))
            return thread_map(lambda number: job(self._part(number)), numbers[batch], self._end)

        batches = spans(len(numbers), 0, longest=min(_MOST_AT_ONCE, thread_count(self._end)))
        return reduce(add, chain.from_iterable(map(found_in, batches)))

    def _write(self, content: memoryview) -> None:
        try:
            while content:
                content = content[self._file.write(content) :]
        except OSError as error:
            hint = "The rows are packed there while they are counted; TMPDIR names another folder."
            raise OSError(error.errno, f"{error.strerror}. {hint}", tempfile.gettempdir()) from None

    def _part(self, number: int) -> Part:
        """Its arrays are mapped, not read: only the cells that a job uses ever take memory, and only while it runs."""
        start, bounds = self._places[number]
        view = memoryview(mmap.mmap(self._file.fileno(), bounds[-1][1], access=mmap.ACCESS_COPY, offset=start))
        head, *buffers = (view[first:last] for first, last in bounds)
        return pickle.loads(head, buffers=buffers)
