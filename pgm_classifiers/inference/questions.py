"""What attributes are worth, and what one probability does to a posterior."""

from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from pgm_classifiers.arrays import Floats
from pgm_classifiers.inference.queries import Evidence, Queries, information
from pgm_classifiers.inference.sampling import sample_codes
from pgm_classifiers.limits import PAIRED_COLUMNS, LimitError
from pgm_classifiers.variables.model import Model, Node
from pgm_classifiers.variables.variable import GAP, Name

_MOST_SAMPLES, _FEWEST_SAMPLES, _BUDGET = 2000, 20, 1e9


def worth_of_gaps(queries: Queries, evidence: Evidence, costs: Floats) -> dict[Name, tuple[float, float]]:
    """For each attribute that is not observed, its information about the class, and its chance to change the decision.

    `costs` has the classes in the order of ``classes_``.
    """
    names = [variable.name for variable in queries.model.attributes if variable.name not in evidence]
    _check_width(len(names))
    found = {}
    for name, joint in queries.joints(evidence, names).items():
        risks = joint[:, queries.model.class_order] @ costs
        changed = risks.min(axis=1) < risks[:, risks.sum(axis=0).argmin()] * (1 - 1e-12)
        found[name] = information(joint), float(joint[changed].sum())
    return found


def information_given_the_rest(queries: Queries) -> dict[Name, float]:
    """I(attribute; class | all other attributes), estimated on rows drawn from the network: fewer from a wide one."""
    compiled, found = queries.compiled, {}
    _check_width(len(compiled.names))
    n_rows = int(np.clip(_BUDGET / (1 + len(compiled.names) ** 2 * compiled.n_classes), _FEWEST_SAMPLES, _MOST_SAMPLES))
    drawn = sample_codes(queries.model, n_rows, np.random.default_rng(0))
    codes = np.array([drawn[name] for name in compiled.names], np.int32).reshape(-1, n_rows)
    whole = log_softmax(compiled.log_joint(codes), axis=1)
    possible = whole > -np.inf
    for line, name in zip(codes, compiled.names, strict=True):
        line[:] = GAP
        without = log_softmax(compiled.log_joint(codes), axis=1)
        line[:] = drawn[name]
        found[name] = max(float(np.exp(whole[possible]) @ (whole[possible] - without[possible])) / n_rows, 0.0)
    return found


class Line(NamedTuple):
    """P(class, evidence), up to a constant, where one probability is 0 and where it is 1. It is linear in between."""

    low: Floats
    high: Floats

    @classmethod
    def of(cls, model: Model, node: Node, row: int, column: int, evidence: Evidence) -> "Line":
        """The rest of the table's row keeps its proportions. The classes are in the order of ``classes_``."""
        own = np.arange(node.by_row(node.table).shape[1]) == column
        rest = np.where(own, 0, node.by_row(node.table)[row])
        rest, ends = rest if rest.any() else ~own, []
        for values in (rest / rest.sum(), own):
            table = node.table.copy()
            node.by_row(table)[row] = values
            ends.append(Queries(model.with_nodes(replace(node, table=table))).log_joint(evidence, checked=False))
        return cls(*np.exp(np.array(ends) - np.max(ends))[:, model.class_order])

    def at(self, values: Floats) -> Floats:
        """The posteriors at some values of the probability; NaN where the evidence is impossible."""
        joints = self.low + np.multiply.outer(values, self.high - self.low)
        with np.errstate(invalid="ignore"):
            return joints / joints.sum(axis=1, keepdims=True)

    def flips(self, costs: Floats) -> list[tuple[float, int, int]]:
        """Each value at which the class of least expected cost changes, with the class below it and the one above."""
        starts, slopes = self.low @ costs, (self.high - self.low) @ costs
        with np.errstate(divide="ignore", invalid="ignore"):
            crossings = (starts[:, None] - starts) / (slopes - slopes[:, None])
        points = np.unique([0, 1, *crossings[(crossings > 1e-12) & (crossings < 1 - 1e-12)]])
        best = [int((starts + slopes * (low + high) / 2).argmin()) for low, high in pairwise(points)]
        return [
            (float(point), *pair) for point, pair in zip(points[1:], pairwise(best), strict=False) if len(set(pair)) > 1
        ]


def _check_width(n_attributes: int) -> None:
    if n_attributes > PAIRED_COLUMNS:
        raise LimitError(
            f"Weighing each of {n_attributes:,} attributes against the others is past the limit of {PAIRED_COLUMNS:,}. "
            "Use mutual_information instead."
        )
