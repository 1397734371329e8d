"""The training rows of ``pgmc fit``: in memory if the file is short, and else packed to disk as they are read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import pandas as pd

from pgm_classifiers.cli.examples import Examples
from pgm_classifiers.cli.terminal import Watch, blaming, say
from pgm_classifiers.formats.multilabel import as_labels
from pgm_classifiers.formats.tables import joined
from pgm_classifiers.streaming.groups import GroupedTable
from pgm_classifiers.streaming.part_file import PartFile
from pgm_classifiers.streaming.parts import Part

SHORT_CELLS = 2**24
"""A table of no more cells is learned from in memory. A row's class, weight and so on take as much as eight."""


@dataclass(frozen=True)
class TrainingFile:
    """`split` gives a table's columns their uses, and `obstacle` says what would need all rows like some at once."""

    path: Path
    split: Callable[[pd.DataFrame], Examples]
    obstacle: Callable[[Examples], str | None]
    in_memory: bool
    watch: Watch

    def examples(self, chunks: Iterator[pd.DataFrame]) -> Examples:
        held, cells = [], 0
        for chunk in chunks:
            held.append(chunk)
            if (cells := cells + len(chunk) * (chunk.shape[1] + 8)) > SHORT_CELLS and held[1:] and not self.in_memory:
                if (obstacle := self.obstacle(self.split(held[0]))) is None:
                    return self._packed(chain((held.pop(0) for _ in range(len(held))), chunks))
                say(f"{obstacle} needs all rows at once, so {self.path} is read into memory.")
                held += chunks
        return self.split(joined(held))

    def _packed(self, chunks: Iterator[pd.DataFrame]) -> Examples:
        parts = PartFile(lambda number, share: self.watch(share, f", pass {number}"))
        for number, examples in enumerate(map(self.split, chunks)):
            with blaming(self.path):
                parts.put(number, Part.of(examples.X, examples.targets, examples.weights))
        with blaming(self.path):
            table = GroupedTable(parts)
        return Examples(table, table.groups.labels.apply(as_labels), table.groups.weights, None, False)
