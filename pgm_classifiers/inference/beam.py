"""Assign labels one after another, keeping each row's best few partial assignments."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pgm_classifiers.arrays import Floats, Ints
from pgm_classifiers.parallel import kernel


class Stage(NamedTuple):
    """One label's turn. ``scores(codes)`` takes the codes of the earlier labels that it `needs`, each beam x rows.

    It returns what each of the label's states adds to the log score, as beam x rows x states.
    """

    label: int
    needs: Sequence[int]
    scores: Callable[[list[Ints]], Floats]


def beam_search(stages: Sequence[Stage], n_rows: int, width: int) -> tuple[Ints, Floats]:
    """The best assignments found, as labels x beam x rows, and their scores, best first. A tie keeps the first."""
    last_use = {label: place for place, stage in enumerate(stages) for label in stage.needs}
    totals, trail = np.zeros((1, n_rows)), []
    live: dict[int, Ints] = {}
    for place, stage in enumerate(stages):
        added = stage.scores([live[label] for label in stage.needs])
        added = np.ascontiguousarray(np.broadcast_to(added, (*totals.shape, added.shape[-1])))
        totals, sources, states = _advance(totals, added, min(width, len(totals) * added.shape[-1]))
        live[stage.label] = states
        live = {
            label: codes if label == stage.label else _followed(codes, sources)
            for label, codes in live.items()
            if last_use.get(label, -1) > place
        }
        trail.append((stage.label, sources if width > 1 else None, states))
    codes, path = np.empty((len(stages), *totals.shape), np.int32), None
    for label, origins, states in reversed(trail):
        codes[label] = states if path is None else _followed(states, path)
        path = origins if path is None or origins is None else _followed(origins, path)
    return codes, totals


def _followed(values: Ints, sources: Ints) -> Ints:
    return np.broadcast_to(values, sources.shape) if len(values) == 1 else np.take_along_axis(values, sources, 0)


@kernel
def _advance(totals: Floats, added: Floats, width: int) -> tuple[Floats, Ints, Ints]:
    """Each row's `width` best extensions: their scores, the assignments that they extend, and their new states."""
    n_beams, n_rows, n_states = added.shape
    best = np.empty((width, n_rows))
    sources, states = np.empty((width, n_rows), np.int32), np.empty((width, n_rows), np.int32)
    for row in range(n_rows):
        filled = 0
        for beam in range(n_beams):
            for state in range(n_states):
                score, slot = totals[beam, row] + added[beam, row, state], filled
                while slot > 0 and score > best[slot - 1, row]:
                    if slot < width:
                        best[slot, row] = best[slot - 1, row]
                        sources[slot, row], states[slot, row] = sources[slot - 1, row], states[slot - 1, row]
                    slot -= 1
                if slot < width:
                    best[slot, row], sources[slot, row], states[slot, row] = score, beam, state
                filled = min(filled + 1, width)
    return best, sources, states
