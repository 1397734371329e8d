"""Weights of evidence as a waterfall."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pgm_classifiers.views.labels import ACCENT, INK, MUTED, shortened
from pgm_classifiers.views.plots import Plot, panels


def plot_waterfalls(parts: Sequence[tuple[str, pd.Series]]) -> Plot:
    """A panel under each title. The first weight is the prior's."""
    n_columns, height = 1 + (len(parts) > 2), 0.27 * (max(len(weights) for _, weights in parts) + 4.5)
    width = 5.2 - n_columns / 2 + 0.075 * max(len(shortened(name, 80)) for _, own in parts for name in own.index)
    with panels(-(-len(parts) // n_columns), n_columns, width, height) as (plot, all_axes):
        for axes, (title, weights) in zip(all_axes, parts, strict=False):
            _waterfall(axes, weights)
            axes.set(title=shortened(title, 60), xlabel="log odds, in nats")
        for axes in all_axes[len(parts) :]:
            axes.remove()
    return plot


def _waterfall(axes: Any, weights: pd.Series) -> None:
    """A factor that rules a class out has an infinite weight, which is drawn as long as all others together."""
    values = weights.fillna(0).to_numpy()
    reach = abs(values[np.isfinite(values)]).sum() + 1
    lengths = np.clip(values, -reach, reach)
    ends = lengths.cumsum()
    starts, places = ends - lengths, np.arange(len(values))
    axes.barh(places, lengths, 0.66, starts, color=np.where(lengths >= 0, ACCENT, "#e69f00").tolist())
    axes.barh(len(values), ends[-1], 0.66, color=INK)
    axes.vlines(ends, places + 0.33, places + 0.67, color=MUTED, linewidth=0.7)
    axes.axvline(0, color=MUTED, linewidth=0.7, zorder=0)
    rights = [*np.maximum(starts, ends), max(ends[-1], 0)]
    for place, (value, right) in enumerate(zip([*values, sum(values.tolist())], rights, strict=True)):
        text = f"{value:+z.2f}".replace("inf", "∞")
        axes.annotate(text, (right, place), (4, 0), textcoords="offset points", va="center", fontsize=9)
    low, high = min(ends.min(), 0), max(ends.max(), 0)
    span = high - low or 1
    axes.set(xlim=(low - 0.04 * span, high + 0.16 * span), ylim=(len(values) + 0.6, -0.6))
    axes.set_yticks(range(len(values) + 1), [*(shortened(name, 80) for name in weights.index), "posterior"])
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
