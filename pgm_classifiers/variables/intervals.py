"""The names of bins, from cut points and back. A name holds its cut points exactly."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

from pgm_classifiers.variables.variable import State

_NUMBER = r"\s*([-+]?(?:inf|(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))\s*"
_BOUNDED = re.compile(rf"([][(]){_NUMBER}[,;]{_NUMBER}([][)])")  # pyAgrum writes [0;1.5[
_ONE_SIDED = re.compile(rf"(<=|>=|<|>|≤|≥){_NUMBER}")


def bin_names(cuts: Sequence[float]) -> tuple[str, ...]:
    """Name the bins between cut points.

    >>> bin_names([70.0, 80.5])
    ('< 70', '[70, 80.5)', '>= 80.5')
    """
    texts = [repr(float(cut)).removesuffix(".0") for cut in cuts]
    if not texts:
        return ("(-inf, inf)",)
    return (f"< {texts[0]}", *(f"[{low}, {high})" for low, high in pairwise(texts)), f">= {texts[-1]}")


def read_bins(states: Sequence[State]) -> tuple[tuple[State, ...], tuple[float, ...]] | None:
    """If the states name intervals that meet end to end, return them from low to high with their cut points.

    >>> read_bins([">= 80", "< 70", "[70, 80)"])
    (('< 70', '[70, 80)', '>= 80'), (70.0, 80.0))
    """
    bounds = {state: found for state in states if (found := _bounds(str(state).strip()))}
    if not states or len(bounds) < len(states):
        return None
    ranked = sorted(states, key=bounds.__getitem__)
    if any(bounds[below][1] != bounds[above][0] for below, above in pairwise(ranked)):
        return None
    return tuple(ranked), tuple(bounds[state][0] for state in ranked[1:])


def short_cut(below: float, above: float) -> float:
    """The number with the fewest digits in the middle half of the gap between two neighbouring values.

    >>> short_cut(2.43, 2.61), short_cut(70, 71), short_cut(1180, 1250)
    (2.5, 70.5, 1200.0)
    """
    if math.isinf(below) or math.isinf(above):
        return 0.0 if below < 0 < above else above if math.isinf(below) else math.nextafter(below, math.inf)
    middle, slack = below / 2 + above / 2, above / 4 - below / 4
    if abs(middle) <= slack and below < 0:
        return 0.0
    for digits in range(17):
        cut = float(f"{middle:.{digits}e}")
        if abs(cut - middle) <= slack and below < cut <= above:
            return cut
    return float(above)


def _bounds(text: str) -> tuple[float, float] | None:
    """The interval that `text` names, as ``low <= x < high``."""
    if match := _BOUNDED.fullmatch(text):
        opening, low, high, closing = match.groups()
        return _edge(low, opening != "["), _edge(high, closing == "]")
    if match := _ONE_SIDED.fullmatch(text):
        sign, number = match.groups()
        edge = _edge(number, sign in ("<=", "≤", ">"))
        return (-math.inf, edge) if sign[0] in "<≤" else (edge, math.inf)
    return None


def _edge(number: str, just_above: bool) -> float:
    return math.nextafter(float(number), math.inf) if just_above else float(number)
