"""The members of an ensemble: networks with sampled bins, order and parents.

After ESKDB (Zhang, Petitjean and Buntine 2020), but each graph is a k-tree, so that every member is a proper network
under the conditional fit and gaps stay cheap to sum out.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from pgm_classifiers.arrays import Floats
from pgm_classifiers.learning.constraints import Constraints
from pgm_classifiers.learning.information import Dependence, class_dependence, pair_dependence
from pgm_classifiers.learning.k_dependence import choose_parents
from pgm_classifiers.learning.problem import Problem
from pgm_classifiers.learning.training import Rows, encode_rows
from pgm_classifiers.variables.binning import auto_positions
from pgm_classifiers.variables.cuts import Tally
from pgm_classifiers.variables.discovery import Reading
from pgm_classifiers.variables.model import Family

K = dict(q={0: 12, 1: 12, 2: 8, 3: 5}, sn=1.5, pn=1.0, cells=1500, ks=(1, 2, 3))


@dataclass
class Sampler:
    """Draws the members for one problem. Member ``i`` depends only on the `seed` and on ``i``."""

    problem: Problem
    rows: Rows
    reading: Reading
    max_parents: int
    seed: int

    def __post_init__(self) -> None:
        self._relevance = _evidence(class_dependence(self.problem.data))
        self._strength = _evidence(pair_dependence(self.problem.data)) if self.max_parents else None
        self._constraints = Constraints.of(self.problem)

    def member(self, index: int) -> tuple[Problem, list[Family]]:
        """Members take 1, 2, ... `max_parents` parents in turn."""
        k = K["ks"][index % len(K["ks"])] if self.max_parents else 0
        rng = np.random.default_rng([self.seed, index])
        problem = self._rebinned(K["q"].get(k, 4), rng)
        if self._strength is None:
            return problem, problem.families()
        noise = np.triu(rng.gumbel(size=self._strength.shape), 1)
        priority = np.log(self._relevance) + K["pn"] * rng.gumbel(size=len(noise))
        strength = self._strength * np.exp(K["sn"] * (noise + noise.T))
        sizes = problem.data.sizes
        parents = choose_parents(
            priority, strength, sizes, self._constraints, k, width=None, linked=True, most_cells=K["cells"] * sizes[-1]
        )
        return problem, problem.families(parents)

    def _rebinned(self, n_bins: int, rng: np.random.Generator) -> Problem:
        """The problem with new cuts in each column that was binned automatically."""
        data, reading = self.problem.data, self.reading
        names = [
            name
            for name, variable in data.variables.items()
            if variable.cuts is not None
            and not variable.declared
            and reading.rules.get(name, reading.default_rule) == "auto"
        ]
        if not names:
            return self.problem
        rules = {name: partial(_sampled_positions, n_bins, int(rng.integers(2**32))) for name in names}
        known = {name: variable for name, variable in data.variables.items() if name not in rules}
        new = encode_rows(self.rows, data.target, replace(reading, rules=reading.rules | rules), known, discover=names)
        return replace(self.problem, data=replace(new, left_out=data.left_out))


def _sampled_positions(n_bins: int, seed: int, column: Tally) -> list[int]:
    """The automatic cuts, with the quantiles shifted and each distinct value's weight scaled at random."""
    rng = np.random.default_rng(seed)
    factors = np.repeat(rng.exponential(size=len(column.bounds) - 1), np.diff(column.bounds)) if K.get("boot") else 1
    return auto_positions(column._replace(weights=column.weights * factors), n_bins, n_bins + 2, rng.uniform(-0.5, 0.5))


def _evidence(dependence: Dependence) -> Floats:
    """The gain in log likelihood beyond what chance gives, plus one, so that nothing is ruled out."""
    return np.maximum(dependence.gain - dependence.freedom / 2, 0) + 1
