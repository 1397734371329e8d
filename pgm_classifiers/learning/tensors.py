"""Operations along one axis of a flat table, for use inside kernels."""

import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.parallel import kernel


@kernel
def along_axis(source: Floats, matrix: Floats, after: int, target: Floats) -> None:
    """``target[a, j, b] = sum over i of source[a, i, b] * matrix[i, j]``, where ``b`` runs over `after` cells."""
    size = len(matrix)
    for start in range(0, len(source), size * after):
        for j in range(size):
            for b in range(after):
                total = 0.0
                for i in range(size):
                    total += matrix[i, j] * source[np.uint64(start + i * after + b)]
                target[np.uint64(start + j * after + b)] = total


@kernel
def sum_axis(source: Floats, size: int, after: int) -> Floats:
    """Sum out an axis of `size` states that has `after` cells behind it."""
    target = np.zeros(len(source) // size)
    for a in range(len(target) // after):
        for i in range(size):
            for b in range(after):
                target[a * after + b] += source[(a * size + i) * after + b]
    return target


@kernel
def axis_totals(source: Floats, size: int, after: int) -> Floats:
    """Sum out every axis but that one."""
    totals = np.zeros(size)
    for a in range(len(source) // (size * after)):
        for i in range(size):
            for b in range(after):
                totals[i] += source[(a * size + i) * after + b]
    return totals
