"""A classifier that is one Bayesian network."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from pgm_classifiers.arrays import Floats
from pgm_classifiers.classifiers.base import BayesClassifier, counts_add_up
from pgm_classifiers.classifiers.live import LiveModel, Predictor
from pgm_classifiers.inference.observations import Observations, match_columns
from pgm_classifiers.learning.conditional import ConditionalFit
from pgm_classifiers.learning.experts import with_expert_table
from pgm_classifiers.learning.problem import Problem
from pgm_classifiers.variables.codes import dense_block
from pgm_classifiers.variables.model import Family, Model
from pgm_classifiers.variables.variable import Name, State
from pgm_classifiers.views.drawing import Drawing
from pgm_classifiers.views.frames import node_frame
from pgm_classifiers.views.networks import draw_network


@dataclass(kw_only=True, eq=False, repr=False)
class SingleNetwork(BayesClassifier):
    """A classifier whose posteriors are those of exact inference on ``network_``."""

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn from scratch. A row of weight 2 counts as two rows."""
        return self._fit(X, y, sample_weight, None)

    @available_if(counts_add_up)
    def partial_fit(self, X: Any, y: Any = None, classes: Any = None, sample_weight: Any = None) -> Self:
        """Add rows to the counts. The first call fixes the bins and the structure; later ones may add states."""
        if not self.__sklearn_is_fitted__():
            return self._fit(X, y, sample_weight, classes)
        model = self._any_model
        self._update(*self._with_rows([model], self._rows(X, y, sample_weight, model), classes))
        return self

    @property
    def network_(self) -> Any:
        """The pgmpy ``DiscreteBayesianNetwork``. Edit one of its CPDs and the next prediction uses it."""
        return self._holder().network

    def cpt(self, variable: Name) -> pd.DataFrame:
        """A node's probabilities: a row for each parent configuration, a column for each state."""
        model = self._any_model
        node = model.node(variable)
        return node_frame(model, node, node.table)

    def counts(self, variable: Name) -> pd.DataFrame:
        """The weighted counts behind ``cpt(variable)``, from the rows where the node and its parents are observed."""
        model = self._any_model
        node = model.node(variable)
        return node_frame(model, node, node.counts)

    def set_cpt(self, variable: Name, table: Any, weight: float | None = None) -> Self:
        """Set some or all rows of a table, from a nested dict, a DataFrame, a TabularCPD or an ``ExpertTable``.

        The rows stay fixed or, with a `weight`, are blended with the counts as if each were that many training rows.
        ``partial_fit`` and ``save`` keep them, and ``fit`` discards them.
        """
        self._holder().replace(with_expert_table(self._any_model, variable, table, weight, self.smoothing))
        return self

    def evidence(self, row: Any) -> dict[Name, State]:
        """One row as ``{node: state}``, ready for pgmpy's ``query``. Gaps and unknown values are left out."""
        (predictor,) = self._predictors()
        if isinstance(row, pd.Series) and predictor.model.named:
            row = row.to_dict()
        elif not isinstance(row, Mapping | pd.DataFrame) and not sparse.issparse(row):
            row = np.atleast_2d(np.asarray(row, object))
        elif sparse.issparse(row) and row.ndim == 1:
            row = row.reshape(1, -1)
        rows = Observations(match_columns(row, predictor.model, type(self).__name__), self.unknown)
        if rows.table.n_rows != 1:
            raise ValueError(f"evidence takes one row; got {rows.table.n_rows:,}.")
        variables = predictor.model.attributes
        codes = dense_block(rows.codes(predictor.encoder), range(len(variables)))[:, 0].tolist()
        rows.warn_of_unknown()
        return {v.name: v.states[code] for v, code in zip(variables, codes, strict=True) if code >= 0}

    def draw(self, cpts: bool = False, max_nodes: int | None = 60) -> Drawing:
        """The network, with its tables if `cpts`. A larger one shows the `max_nodes` that matter most, and says so."""
        return draw_network(self._any_model, cpts, max_nodes)

    def __sklearn_is_fitted__(self) -> bool:
        return "_live" in vars(self)

    @abstractmethod
    def _learn(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Model:
        """The model of these rows."""

    def _fit(self, X: Any, y: Any, sample_weight: Any, classes: Any) -> Self:
        self._check_parameters()
        return self._adopt(self._learn(X, y, sample_weight, classes))

    def _fit_tables(self, problem: Problem, families: Sequence[Family]) -> Model:
        model = problem.fit(families, self.smoothing)
        if self.objective == "conditional":
            model = ConditionalFit(model, problem.data, self.smoothing).result()
        return self._finished(model)

    def _update(self, model: Model) -> None:
        self._holder().replace(model)

    def _adopt(self, model: Model) -> Self:
        self._live = LiveModel(model)
        return self

    def _holder(self) -> LiveModel:
        if "_live" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._live

    def _predictors(self) -> list[Predictor]:
        return [self._holder().predictor]

    def _log_scores(self, predictors: list[Predictor], rows: Observations) -> Floats:
        return predictors[0].log_joint(rows)
