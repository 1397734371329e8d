"""The rules that the ``bins`` parameter names."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from pgm_classifiers.variables.cuts import Tally, cut_points, mdl_positions, quantile_positions
from pgm_classifiers.variables.intervals import short_cut

Rule: TypeAlias = str | int | tuple[float, ...] | Callable[[Tally], tuple[float, ...]]
"""``"auto"``, ``"mdl"``, a number of quantile bins, cut points, or a function that chooses them."""

_QUANTILES = 10
_MOST_BINS = 16


def choose_cuts(column: Tally, rule: Rule) -> tuple[float, ...]:
    if isinstance(rule, tuple):
        return rule
    if isinstance(rule, int):
        return cut_points(column, quantile_positions(column, rule))
    if isinstance(rule, str):
        return cut_points(column, mdl_positions(column)) if rule == "mdl" else auto_cuts(column)
    return rule(column)


def check_cuts(where: str, cuts: Any) -> tuple[float, ...]:
    """Cut points as given by a user."""
    try:
        points = np.array(list(cuts), np.float64)
    except (TypeError, ValueError):
        points = np.array([np.nan])
    if points.ndim != 1 or not np.isfinite(points).all() or (np.diff(points) <= 0).any():
        raise ValueError(f"{where}: cut points must be finite numbers in rising order; got {cuts!r}.")
    return tuple(points.tolist())


def auto_cuts(column: Tally) -> tuple[float, ...]:
    """MDL's cuts, and round numbers near the quantiles that split whatever wide bins remain."""
    chosen, quantiles = mixed_positions(column, _QUANTILES, _MOST_BINS)
    distinct, below = column.distinct, column.weight_below
    reach = below[-1] / _QUANTILES / 2
    lows = np.minimum(np.searchsorted(below, below[quantiles] - reach), np.array(quantiles, int) - 1)
    highs = np.maximum(np.searchsorted(below, below[quantiles] + reach, "right") - 2, quantiles).astype(int)
    rounded = [short_cut(*pair) for pair in zip(distinct[lows].tolist(), distinct[highs].tolist(), strict=True)]
    by_position = dict(zip(np.searchsorted(distinct, rounded).tolist(), rounded, strict=True))
    return tuple(sorted({*cut_points(column, chosen), *(cut for at, cut in by_position.items() if at not in chosen)}))


def mixed_positions(column: Tally, n_quantiles: int, most_bins: int, shift: float = 0) -> tuple[list[int], list[int]]:
    """MDL's positions, which mark where the class changes, and the quantiles' that are not close to one of them.

    MDL alone often accepts no cut on a small table. Finer bins cost little, since neighbours share their counts.
    """
    below, chosen = column.weight_below, mdl_positions(column, most_bins - 1)
    quantiles = np.array(quantile_positions(column, n_quantiles, shift), np.int64)
    room = abs(below[quantiles, None] - below[[0, *chosen, -1]]).min(axis=1)
    widest = np.argsort(-room, kind="stable")[
        : min(most_bins - 1 - len(chosen), (room > below[-1] / n_quantiles / 2).sum())
    ]
    return chosen, sorted((quantiles[widest] if chosen or len(widest) else quantiles).tolist())
