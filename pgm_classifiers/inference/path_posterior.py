"""The distribution over all the paths of a hierarchy, for a block of rows."""

from functools import cached_property

import numpy as np

from pgm_classifiers.arrays import Floats, Ints
from pgm_classifiers.inference.paths import PATH_SCORES, Choices, best_ends, path_logs
from pgm_classifiers.inference.posteriors import ImpossibleEvidenceError
from pgm_classifiers.variables.path_classes import PathClasses
from pgm_classifiers.variables.table import Table


def check_possible(ends: Ints, table: Table) -> Ints:
    """Refuse a row that has no path."""
    if ends.min(initial=0) < 0:
        raise ImpossibleEvidenceError(
            f"No path is possible in {table.row_name(int(ends.argmin()))}. Check the row, or keep the tables from zero."
        )
    return ends


class PathPosterior:
    """`logs` has the log product of the local probabilities down to each position: positions x rows."""

    def __init__(self, classes: PathClasses, choices: Choices, table: Table) -> None:
        self.classes, self.tree, self.choices, self.table = classes, classes.tree, choices, table
        self.logs = path_logs(self.tree, choices, table.n_rows)
        self._tops = self.logs[classes.ends].max(axis=0)
        check_possible(np.where(self._tops > -np.inf, 0, -1), table)

    def class_shares(self) -> Floats:
        """Rows x classes."""
        return np.add.reduceat(self._shares, self.classes.starts).T

    def node_shares(self) -> Floats:
        """Rows x nodes: the sum over the paths that hold each node."""
        tree = self.tree
        through = np.zeros(self.logs.shape)
        through[self.classes.ends] = self._shares
        shares = np.zeros((len(tree.hierarchy.ids), self.table.n_rows))
        for position in range(len(tree) - 1, 0, -1):
            through[tree.parents[position]] += through[position]
            if not tree.is_stop(position):
                shares[tree.nodes[position]] += through[position]
        shares[0] = 1
        return np.minimum(shares, 1).T

    def scores(self, path_score: str) -> Floats:
        """The log score of each path: the classes' ends x rows."""
        score, depths = PATH_SCORES[path_score], self.tree.depths
        return np.array([score(self.logs[end], depths[end]) for end in self.classes.ends.tolist()])

    def top(self, k: int, path_score: str) -> tuple[Ints, Floats]:
        """The ends and the scores of the best classes, rows x k. Products add up over a class's paths."""
        scores, starts, rows = self.scores(path_score), self.classes.starts, np.arange(self.table.n_rows)
        by_class = (np.logaddexp if path_score == "product" else np.maximum).reduceat(scores, starts)
        chosen = by_class.argmax(axis=0)[None] if k == 1 else np.argsort(-by_class, axis=0, kind="stable")[:k]
        places = starts[chosen]
        for number, group in enumerate(self.classes.groups):
            if len(group) > 1:
                best = starts[number] + scores[starts[number] :][: len(group)].argmax(axis=0)
                places = np.where(chosen == number, best, places)
        return self.classes.ends[places].T, np.exp(by_class[chosen, rows]).T

    def greedy_ends(self) -> Ints:
        ends = best_ends(self.tree, self.choices, self.table.n_rows, None, self.classes.ranks)
        return check_possible(ends, self.table)

    def shortened(self, ends: Ints, threshold: float) -> Ints:
        """The last position on each row's path whose node has at least this probability; the root at worst."""
        shares, rows = self.node_shares(), np.arange(len(ends))
        nodes, parents = np.array(self.tree.nodes), np.array(self.tree.parents)
        while (unsure := shares[rows, nodes[ends]] < threshold - 1e-12).any():
            ends = np.where(unsure, parents[ends], ends)
        return ends

    @cached_property
    def _shares(self) -> Floats:
        shares = np.exp(self.logs[self.classes.ends] - self._tops)
        return shares / np.cumsum(shares, axis=0)[-1]  # unlike sum(), in the same order for one row as for many
