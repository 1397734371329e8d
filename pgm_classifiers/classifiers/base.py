"""What every classifier of one class variable shares: its parameters, and prediction from log scores."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from pgm_classifiers.arrays import Array, Floats
from pgm_classifiers.atomic import PathLike
from pgm_classifiers.classifiers.live import Predictor
from pgm_classifiers.inference.decisions import cost_matrix, least_cost
from pgm_classifiers.inference.observations import UNKNOWN_POLICIES, Observations, match_columns, require_columns
from pgm_classifiers.inference.posteriors import normalise, row_error
from pgm_classifiers.learning.problem import Problem
from pgm_classifiers.learning.smoothing import Smoothing
from pgm_classifiers.learning.training import Rows
from pgm_classifiers.messages import check_choice, check_number
from pgm_classifiers.variables.codes import dense_block
from pgm_classifiers.variables.discovery import Reading
from pgm_classifiers.variables.model import Model
from pgm_classifiers.variables.table import Table
from pgm_classifiers.variables.variable import Name, Variable


@dataclass(kw_only=True, eq=False, repr=False)
class BayesClassifier(ClassifierMixin, BaseEstimator, ABC):
    """A classifier made of one or more Bayesian networks. docs/parameters.md describes the parameters in full.

    Parameters
    ----------
    smoothing : "auto" or number
        "auto" shrinks each row toward a simpler one, by an amount chosen from the data. A number is added to every
        count, and 0 is maximum likelihood.
    bins : "auto", "mdl", int or dict
        How numeric columns are cut: by default, by MDL alone, into that many quantile bins, or by column.
    categorical : list of columns
        Numeric columns that hold codes.
    expert : dict of tables by variable, or TabularCPDs
    expert_weight : number or dict by variable
        The training rows that each row of an expert's table is worth. Without it the tables stay fixed.
    class_prior : "uniform" or dict by class
    costs : ``{true class: {predicted class: cost}}`` or DataFrame
        Makes ``predict`` choose the class of least expected cost.
    missing : "marginalize" or "state"
        Whether a gap is summed out or is a state of its own.
    unknown : "warn", "ignore" or "error"
        What a value not seen in training causes. Unless it is an error, the value is summed out.
    """

    smoothing: Smoothing = "auto"
    bins: Any = "auto"
    categorical: Any = None
    expert: Any = None
    expert_weight: Any = None
    class_prior: Any = None
    costs: Any = None
    missing: str = "marginalize"
    unknown: str = "warn"

    def predict(self, X: Any) -> Array:
        """The most probable class of each row or, with ``costs``, the one of least expected cost."""
        return self.decide(self.predict_proba(X))

    def decide(self, posteriors: Floats) -> Array:
        """What ``predict`` returns for rows whose ``predict_proba`` you have already."""
        classes = self.classes_
        if self.costs is None:
            return classes[posteriors.argmax(axis=1)]
        return classes[least_cost(posteriors, cost_matrix(self.costs, classes))]

    def predict_proba(self, X: Any) -> Floats:
        """P(class | the row's observed values), with a column for each of ``classes_``."""
        return self._posteriors(X, log=False)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of ``predict_proba``, finite where that would round to zero."""
        return self._posteriors(X, log=True)

    def save(self, path: PathLike) -> None:
        """Write the fitted model to one file, which ``pgm_classifiers.load`` opens."""
        from pgm_classifiers.persistence.files import save

        save(self, path)

    @property
    def classes_(self) -> Array:
        model = self._any_model
        return model.labels[model.class_order]

    @property
    def target_(self) -> Name:
        """The name of the class variable."""
        return self._any_model.target

    @property
    def n_features_in_(self) -> int:
        return len(self._any_model.columns)

    @property
    def feature_names_in_(self) -> Array:
        """The training columns, if they came with names that are all text."""
        model = self._any_model
        if not model.named or not all(isinstance(name, str) for name in model.columns):
            raise AttributeError("feature_names_in_ needs training columns that are named with text.")
        return np.array(model.columns, object)

    @property
    def variables_(self) -> dict[Name, Variable]:
        """Each variable's ``states`` and, if it is binned, its ``cuts``."""
        return dict(self._any_model.variables)

    @property
    def left_out_(self) -> dict[Name, str]:
        """The training columns that the model does not use, each with the reason."""
        return dict(self._any_model.left_out)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.input_tags.categorical = True
        return tags

    @abstractmethod
    def _predictors(self) -> list[Predictor]:
        """The current networks. Raises NotFittedError if there are none."""

    @abstractmethod
    def _log_scores(self, predictors: list[Predictor], rows: Observations) -> Floats:
        """The log posteriors up to a constant for each row, with the classes in the order of the target's states."""

    @property
    def _any_model(self) -> Model:
        return self._predictors()[0].model

    def _posteriors(self, X: Any, log: bool) -> Floats:
        predictors = self._predictors()
        model = predictors[0].model
        rows = Observations(self._table(X, model), self.unknown)
        scores = self._log_scores(predictors, rows)
        if (row := normalise(scores, log=log)) is not None:
            errors = (_row_error(predictor, rows, row) for predictor in predictors)
            raise next(error for error in errors if error is not None)
        rows.warn_of_unknown()
        return scores if model.class_order == sorted(model.class_order) else scores[:, model.class_order]

    def _table(self, X: Any, model: Model) -> Table:
        table = match_columns(X, model, type(self).__name__)
        require_columns(table, model)
        return table

    def _reading(self, columns: Sequence[Name], named: bool) -> Reading:
        return Reading.of(columns, named, self.bins, self.categorical, self.missing)

    def _pose(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Problem:
        rows = Rows.read(Table(X), y, sample_weight)
        reading = self._reading(rows.table.names, rows.table.named)
        problem = Problem.pose(rows, reading, self.expert, self.expert_weight, classes)
        if self.class_prior is not None and problem.data.target in problem.tables:
            raise ValueError(f"class_prior and expert both give the table of {problem.data.target!r}; keep one.")
        return problem

    def _check_parameters(self) -> None:
        if not (isinstance(self.smoothing, str) and self.smoothing == "auto"):
            check_number("smoothing", self.smoothing, other="'auto'")
        check_choice("unknown", self.unknown, UNKNOWN_POLICIES)

    def _check_costs(self, model: Model) -> None:
        if self.costs is not None:
            cost_matrix(self.costs, model.labels[model.class_order])


def _row_error(predictor: Predictor, rows: Observations, row: int) -> ValueError | None:
    codes = rows.codes(predictor.encoder)
    own = dense_block(codes, range(codes.shape[0]), slice(row, row + 1))[:, 0]
    return row_error(predictor.compiled, own, rows.table.row_name(row))
