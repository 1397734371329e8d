"""Score the paths of a hierarchy: all of them, or only as many as it takes to find the best."""

from collections import defaultdict
from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from pgm_classifiers.arrays import Array, Floats, Ints
from pgm_classifiers.variables.path_tree import PathTree

Choices: TypeAlias = Callable[[int, Ints], Floats]
"""From a position and some rows, in order, to the log probabilities of its children: children x rows."""

PathScore: TypeAlias = Callable[[Floats, int], Floats]
"""From the log product along a path, and its length, to the log of its score."""

PATH_SCORES: dict[str, PathScore] = {
    "product": lambda logs, length: logs,
    "length": lambda logs, length: logs - np.log(length),
    "geometric": lambda logs, length: logs / length,
}


def path_logs(tree: PathTree, choices: Choices, n_rows: int) -> Floats:
    """The log product of the local probabilities down to each position: positions x rows."""
    logs, rows = np.full((len(tree), n_rows), -np.inf), np.arange(n_rows)
    logs[0] = 0
    for position, children in enumerate(tree.children):
        if children and logs[position].max(initial=-np.inf) > -np.inf:
            logs[children] = logs[position] + choices(position, rows)
    return logs


def best_ends(tree: PathTree, choices: Choices, n_rows: int, score: PathScore | None, ranks: Ints) -> Ints:
    """Where each row's best path ends, or -1 if none is possible. Without a `score`, where its greedy path ends.

    Branch and bound: the greedy path sets a score to beat, and a row then visits only the positions that still can.
    Of equal paths, the one whose end has the lowest of `ranks` wins.
    """
    best, ends = np.full(n_rows, -np.inf), np.full(n_rows, -1)
    rate, deepest = score or PATH_SCORES["product"], max(tree.depths)
    now: dict[int, list[tuple[Ints, Floats]]] = defaultdict(list, {0: [(np.arange(n_rows), np.zeros(n_rows))]})
    later: dict[int, list[tuple[Ints, Floats, Ints]]] = defaultdict(list)

    def hopeful(logs: Floats, rows: Ints, depth: int) -> Array:
        bound = np.maximum(rate(logs, depth), rate(logs, deepest))
        return (bound >= best[rows]) & (logs > -np.inf)

    def hand_down(position: int, rows: Ints, logs: Floats, wanted: Array) -> None:
        for child, line, kept in zip(tree.children[position], logs, wanted, strict=True):
            if kept.any():
                now[child].append((rows[kept], line[kept]))

    for greedy in (True, False) if score else (True,):
        for position, children in enumerate(tree.children):
            depth, lines = tree.depths[position], np.arange(len(children))[:, None]
            if position in now:
                rows, logs = _merged(now.pop(position))
                if not children:
                    rated = rate(logs, depth)
                    wins = (rated > best[rows]) | ((rated == best[rows]) & (ranks[position] < ranks[ends[rows]]))
                    best[rows[wins]], ends[rows[wins]] = rated[wins], position
                    continue
                logs = logs + choices(position, rows)
                if greedy:
                    later[position].append((rows, logs, taken := logs.argmax(axis=0)))
                hand_down(position, rows, logs, lines == taken if greedy else hopeful(logs, rows, depth + 1))
            for rows, logs, taken in () if greedy else later.pop(position, ()):
                hand_down(position, rows, logs, (lines != taken) & hopeful(logs, rows, depth + 1))
    return np.where(best > -np.inf, ends, -1)


def _merged(parts: list[tuple[Ints, Floats]]) -> tuple[Ints, Floats]:
    if len(parts) == 1:
        return parts[0]
    rows, logs = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(rows, kind="stable")
    return rows[order], logs[order]
