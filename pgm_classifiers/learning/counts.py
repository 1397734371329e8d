"""Weighted counts of any groups of variables."""

from collections.abc import Sequence
from typing import cast

import numpy as np

from pgm_classifiers.arrays import Array, Floats, Ints
from pgm_classifiers.learning.training import Training
from pgm_classifiers.limits import check_model, check_table
from pgm_classifiers.parallel import kernel, spans, thread_map
from pgm_classifiers.variables.cells import Layout, find_cells, lay_out
from pgm_classifiers.variables.codes import SparseCodes, dense_block
from pgm_classifiers.variables.variable import Name


def count(data: Training, groups: Sequence[Sequence[Name]]) -> list[Floats]:
    """One table for each group, with an axis for each of its variables, from the rows that have all of them."""
    scopes = [[data.positions[name] for name in group] for group in groups]
    check_model(sum(check_table(data.names[scope[-1]], (data.sizes[j] for j in scope)) for scope in scopes))
    codes = data.codes
    if isinstance(codes, SparseCodes):
        totals = np.bincount(data.classes, data.weights, data.sizes[-1])
        return [_count_sparse(data, codes, scope, totals) for scope in scopes]
    layout = lay_out(scopes, data.sizes)
    counts, ends = count_cells(data, layout), layout.cells.tolist()
    return [counts[ends[t] : ends[t + 1]].reshape([data.sizes[j] for j in scope]) for t, scope in enumerate(scopes)]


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


def _count_sparse(data: Training, codes: SparseCodes, scope: list[int], class_totals: Array) -> Floats:
    """An attribute by class needs only the stored entries; any other group has its own columns spread out."""
    sizes = [data.sizes[j] for j in scope]
    if scope[:-1] != [len(data.sizes) - 1]:
        layout = lay_out([range(len(scope))], sizes)
        return count_codes(dense_block(codes, scope), data.weights, layout)[1:].reshape(sizes)
    matrix, j = codes.by_variable, scope[1]
    entries = slice(matrix.indptr[j], matrix.indptr[j + 1])
    rows, width = matrix.indices[entries], sizes[1] + 1  # the extra column takes the gaps
    cells = data.classes[rows] * width + np.maximum(matrix.data[entries], -1) + 1
    counts = np.bincount(cells, data.weights[rows], sizes[0] * width).reshape(-1, width).astype(np.float64)
    rest = class_totals - counts.sum(axis=1)
    counts[:, max(codes.defaults[j], -1) + 1] += np.where(rest > 1e-9 * class_totals, rest, 0)
    return counts[:, 1:].copy()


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
