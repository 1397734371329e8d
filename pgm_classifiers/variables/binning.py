"""The rules that the ``bins`` parameter names."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pgm_classifiers.variables.cuts import Tally, cut_points, mdl_positions, quantile_positions

Rule: TypeAlias = str | int | tuple[float, ...] | Callable[[Tally], list[int]]
"""``"auto"``, ``"mdl"``, a number of quantile bins, cut points, or a function that chooses positions."""

_QUANTILES = 10
_MOST_BINS = 16


def choose_cuts(column: Tally, rule: Rule) -> tuple[float, ...]:
    if isinstance(rule, tuple):
        return rule
    if isinstance(rule, int):
        return cut_points(column, quantile_positions(column, rule))
    choose = rule if callable(rule) else mdl_positions if rule == "mdl" else auto_positions
    return cut_points(column, choose(column))


def check_cuts(where: str, cuts: Any) -> tuple[float, ...]:
    """Cut points as given by a user."""
    try:
        points = np.array(list(cuts), np.float64)
    except (TypeError, ValueError):
        points = np.array([np.nan])
    if points.ndim != 1 or not np.isfinite(points).all() or (np.diff(points) <= 0).any():
        raise ValueError(f"{where}: cut points must be finite numbers in rising order; got {cuts!r}.")
    return tuple(points.tolist())


def auto_positions(
    column: Tally, n_quantiles: int = _QUANTILES, most: int = _MOST_BINS, shift: float = 0.0
) -> list[int]:
    """MDL's cuts, which mark where the class changes, and then quantiles that split whatever wide bins remain.

    MDL alone often accepts no cut on a small table. Finer bins cost little, since neighbours share their counts.
    """
    below = column.weight_below()
    chosen = mdl_positions(column, most - 1)
    edges = below[[0, *chosen, -1]]
    quantiles = np.array(quantile_positions(column, n_quantiles, shift), np.int64)
    room = abs(below[quantiles, None] - edges).min(axis=1)
    wide = room > below[-1] / n_quantiles / 2
    return sorted(chosen + quantiles[wide][np.argsort(-room[wide], kind="stable")][: most - 1 - len(chosen)].tolist())
