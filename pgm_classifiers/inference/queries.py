"""Exact questions to one network about one case."""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
from scipy.special import entr, logsumexp, softmax

from pgm_classifiers.arrays import Floats, Ints
from pgm_classifiers.inference.compiled import Compiled
from pgm_classifiers.inference.posteriors import ImpossibleEvidenceError, row_error
from pgm_classifiers.limits import TABLE_CELLS, LimitError
from pgm_classifiers.parallel import spans
from pgm_classifiers.variables.codes import BLOCK_CELLS
from pgm_classifiers.variables.model import Model
from pgm_classifiers.variables.variable import GAP, Name

Evidence: TypeAlias = Mapping[Name, int]
"""The codes of the observed variables."""


class Queries:
    """Results have the classes in the order of the target's states. The target may be observed too."""

    def __init__(self, model: Model) -> None:
        self.model, self.compiled = model, Compiled(model, [name for name in model.variables if name != model.target])

    def codes(self, evidence: Evidence) -> Ints:
        return np.array([evidence.get(name, GAP) for name in self.compiled.names], np.int32)

    def log_joint(self, evidence: Evidence, checked: bool = True) -> Floats:
        """log P(class, evidence). Unless it is not `checked`, evidence that is impossible is an error."""
        codes = self.codes(evidence)
        if checked and (error := row_error(self.compiled, codes, "this case")):
            raise error
        scores = self._scores(codes[:, None].copy(), evidence)[0]
        if checked and not np.isfinite(scores).any():
            raise ImpossibleEvidenceError(f"The other evidence rules out that state of {self.model.target!r}.")
        return scores

    def joints(self, evidence: Evidence, names: Sequence[Name]) -> dict[Name, Floats]:
        """P(variable, class | evidence) for each of `names`, which are neither observed nor the target."""
        total, codes, positions = logsumexp(self.log_joint(evidence)), self.codes(evidence), self.compiled.positions
        sizes = [len(self.model.variables[name].states) for name in names]
        cases = np.array(
            [(positions[name], code) for name, size in zip(names, sizes, strict=True) for code in range(size)]
        )
        scores = np.empty((len(cases), self.compiled.n_classes))
        for span in spans(len(cases), 0, longest=BLOCK_CELLS // (1 + len(codes))):
            block = np.repeat(codes[:, None], len(cases[span]), axis=1)
            block[cases[span, 0], np.arange(block.shape[1])] = cases[span, 1]
            scores[span] = self._scores(block, evidence)
        return dict(zip(names, np.split(np.exp(scores - total), np.cumsum(sizes, dtype=int)[:-1]), strict=False))

    def marginals(self, evidence: Evidence, names: Sequence[Name]) -> dict[Name, Floats]:
        """The posterior of the target, and of each of `names` that is not observed."""
        hidden = [name for name in names if name not in evidence and name != self.model.target]
        found = {name: joint.sum(axis=1) for name, joint in self.joints(evidence, hidden).items()}
        return found | {self.model.target: softmax(self.log_joint(evidence))}

    def _scores(self, codes: Ints, evidence: Evidence) -> Floats:
        scores = self.compiled.log_joint(codes)
        if np.isnan(scores).any():
            raise LimitError(f"This question needs a table of more than {TABLE_CELLS:,} cells. Observe more variables.")
        if self.model.target in evidence:
            scores[:, np.arange(scores.shape[1]) != evidence[self.model.target]] = -np.inf
        return scores


def information(joint: Floats) -> float:
    """The mutual information of the two axes of a distribution, in nats."""
    return max(float(entr(joint.sum(axis=0)).sum() + entr(joint.sum(axis=1)).sum() - entr(joint).sum()), 0.0)
