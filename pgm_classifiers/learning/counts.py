"""Weighted counts of any groups of variables."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from pgm_classifiers.arrays import Floats, Ints
from pgm_classifiers.learning.training import Training
from pgm_classifiers.parallel import kernel, spans, thread_map
from pgm_classifiers.variables.cells import Layout, check_tables, cut_up, find_cells, lay_out
from pgm_classifiers.variables.codes import SparseCodes, dense_block
from pgm_classifiers.variables.variable import Name


def count(data: Training, groups: Sequence[Sequence[Name]]) -> list[Floats]:
    """One table for each group, with an axis for each of its variables, from the rows that have all of them."""
    scopes = [[data.positions[name] for name in group] for group in groups]
    shapes = [[data.sizes[j] for j in scope] for scope in scopes]
    check_tables([group[-1] for group in groups], shapes)
    layout, codes = lay_out(scopes, data.sizes), data.codes
    counts = _count_sparse(data, codes, scopes, layout) if isinstance(codes, SparseCodes) else count_cells(data, layout)
    return cut_up(counts[1:], shapes)


def count_cells(data: Training, layout: Layout) -> Floats:
    """`count_codes` for rows that are dense or spread."""
    return data.summed(lambda part: count_codes(cast(Ints, part.codes), part.weights, layout), np.add)


def count_codes(codes: Ints, weights: Floats, layout: Layout) -> Floats:
    """The weight in each cell of some tables."""

    def counted(tables: slice) -> Floats:
        ends = slice(tables.start, tables.stop + 1)
        own = layout._replace(starts=layout.starts[ends], cells=layout.cells[ends] - layout.cells[tables.start] + 1)
        counts = np.zeros(own.cells[-1])
        add_to_cells(codes, weights, own, counts)
        return counts[1:] if tables.start else counts  # each thread has a spare cell of its own

    work = (n_tables := len(layout.cells) - 1) * len(weights)
    parts = thread_map(counted, spans(n_tables, work) or [slice(0, 0)], work)
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _count_sparse(data: Training, codes: SparseCodes, scopes: list[list[int]], layout: Layout) -> Floats:
    """An attribute by class needs only the stored entries; any other group has its own columns spread out."""
    counts, by_class = np.zeros(layout.cells[-1]), [len(data.sizes) - 1]
    plain = np.array([scope[:-1] == by_class for scope in scopes], bool)
    matrix, totals = codes.by_variable, np.bincount(data.classes, data.weights, data.sizes[-1])
    entries: Any = matrix.indptr, matrix.data, data.classes[matrix.indices], data.weights[matrix.indices]
    _add_stored(*entries, codes.defaults, totals, layout, np.flatnonzero(plain), counts)
    for t in np.flatnonzero(~plain).tolist():
        alone = lay_out([range(len(scopes[t]))], [data.sizes[j] for j in scopes[t]])
        counts[layout.cells[t] : layout.cells[t + 1]] = count_codes(dense_block(codes, scopes[t]), data.weights, alone)[
            1:
        ]
    return counts


@kernel
def _add_stored(
    starts: Ints,
    codes: Ints,
    classes: Ints,
    weights: Floats,
    defaults: Ints,
    totals: Floats,
    layout: Layout,
    tables: Ints,
    counts: Floats,
) -> None:
    """Count the stored entries of some `tables` by class. The rest of each class's weight goes to the default."""
    stored = np.empty(len(totals))
    for t in tables:
        first, j, n_states = layout.cells[t], layout.variables[layout.starts[t] + 1], layout.strides[layout.starts[t]]
        stored[:] = 0.0
        for entry in range(starts[j], starts[j + 1]):
            stored[classes[entry]] += weights[entry]
            if codes[entry] >= 0:
                counts[first + classes[entry] * n_states + codes[entry]] += weights[entry]
        for k in range(len(totals)):
            if defaults[j] >= 0 and totals[k] - stored[k] > 1e-9 * totals[k]:
                counts[first + k * n_states + defaults[j]] += totals[k] - stored[k]


@kernel
def add_to_cells(codes: Ints, weights: Floats, layout: Layout, counts: Floats) -> None:
    """Add each row's weight to its cell in each table."""
    buffer = np.empty(4096, np.int32)
    for first in range(0, len(weights), len(buffer)):
        part = weights[first : first + len(buffer)]
        cells = buffer[: len(part)]
        for table in range(len(layout.cells) - 1):
            find_cells(codes, first, layout, table, cells)
            for i in range(len(part)):
                counts[np.uint32(cells[i])] += part[i]
