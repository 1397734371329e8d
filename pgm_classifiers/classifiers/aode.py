"""Averaged one-dependence estimators."""

from dataclasses import dataclass
from typing import Any, Self

from sklearn.utils.metaestimators import available_if

from pgm_classifiers.arrays import Floats
from pgm_classifiers.classifiers.base import counts_add_up
from pgm_classifiers.classifiers.composite import Composite
from pgm_classifiers.learning.conditional import ConditionalFit, fit_together
from pgm_classifiers.learning.one_dependence import one_dependence_models
from pgm_classifiers.messages import check_number
from pgm_classifiers.variables.model import Model


@dataclass(kw_only=True, eq=False, repr=False)
class AODE(Composite):
    """One network for each attribute, in which it is a parent of all the others; their joint probabilities are summed.

    Webb, Boughton and Wang 2005, "Not so naive Bayes". See `BayesClassifier` for the shared parameters.

    Parameters
    ----------
    max_members : int or None
        A table with more attributes has members for only this many, the most informative.
    """

    max_members: int | None = 100

    @available_if(counts_add_up)
    def partial_fit(self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to every member's counts. The first call fixes the bins and the members."""
        if not hasattr(self, "members_"):
            return self._fit(X, y, sample_weight, classes)
        rows = self._rows(X, y, sample_weight, self._any_model)
        models = self._with_rows([predictor.model for predictor in self._predictors()], rows, classes)
        for member, model in zip(self.members_, models, strict=True):
            member._holder().replace(model)
        return self

    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> list[Model]:
        if self.max_members is not None:
            check_number("max_members", self.max_members, 1, whole=True, other="None")
        problem = self._pose(self._rows(X, y, sample_weight), classes)
        models = one_dependence_models(problem, self.max_members, self.smoothing)
        if self.objective == "joint":
            return models
        return fit_together(len(models), lambda i: ConditionalFit(models[i], problem.data, self.smoothing))

    def _term(self, log_joint: Floats) -> Floats:
        return log_joint
