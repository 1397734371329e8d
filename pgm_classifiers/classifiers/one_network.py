"""Read, edit and draw a classifier that is one Bayesian network."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import pandas as pd
from sklearn.exceptions import NotFittedError

from pgm_classifiers.atomic import PathLike
from pgm_classifiers.classifiers.live import LiveModel
from pgm_classifiers.formats.networks.experts import expert_tables
from pgm_classifiers.formats.networks.exports import save_workbook
from pgm_classifiers.inference.observations import Observations, match_columns, warn_of_unknown
from pgm_classifiers.learning.expert_tables import tables_by_name
from pgm_classifiers.learning.experts import with_expert_table
from pgm_classifiers.learning.smoothing import Smoothing
from pgm_classifiers.variables.codes import dense_block
from pgm_classifiers.variables.table import one_row
from pgm_classifiers.variables.variable import Name, State
from pgm_classifiers.views.disagreement import disagreement
from pgm_classifiers.views.drawing import Drawing
from pgm_classifiers.views.frames import node_frame
from pgm_classifiers.views.networks import draw_network


class OneNetwork:
    """For an estimator that keeps its network in ``_live``."""

    smoothing: Smoothing
    unknown: str
    _live: LiveModel

    @property
    def network_(self) -> Any:
        """The pgmpy ``DiscreteBayesianNetwork``. Edit one of its CPDs and the next prediction uses it."""
        return self._holder().network

    def cpt(self, variable: Name) -> pd.DataFrame:
        """A node's probabilities: a row for each parent configuration, a column for each state."""
        model = self._holder().predictor.model
        node = model.node(variable)
        return node_frame(model, node, node.table)

    def counts(self, variable: Name) -> pd.DataFrame:
        """The weighted counts behind ``cpt(variable)``, from the rows where the node and its parents are observed."""
        model = self._holder().predictor.model
        node = model.node(variable)
        return node_frame(model, node, node.counts)

    def set_cpt(self, variable: Name, table: Any, weight: float | None = None) -> Self:
        """Set some or all rows of a table, from a nested dict, a DataFrame, a TabularCPD or an ``ExpertTable``.

        The rows stay fixed or, with a `weight`, are blended with the counts as if each were that many training rows.
        ``partial_fit`` and ``save`` keep them, and ``fit`` discards them.
        """
        self._holder().replace(
            with_expert_table(self._holder().predictor.model, variable, table, weight, self.smoothing)
        )
        return self

    def save_cpts(self, path: PathLike, blank: bool = False) -> Path:
        """Write the tables as an Excel workbook, filled in or `blank`, which ``expert=`` takes back."""
        return save_workbook(self._holder().predictor.model, path, blank)

    def compare_cpts(self, expert: Any = None) -> pd.DataFrame:
        """Each of an expert's rows beside the training data, with the strongest disagreement first.

        `expert` is as the parameter of that name; by default, the rows that the model has from experts.
        """
        model = self._holder().predictor.model
        if expert is not None:
            model = model.with_nodes(*(replace(node, expert=None) for node in model.nodes.values()))
            for name, table in tables_by_name(expert_tables(expert)).items():
                model = with_expert_table(model, name, table, None, 0)
        return disagreement(model)

    def evidence(self, row: Any) -> dict[Name, State]:
        """One row as ``{node: state}``, ready for pgmpy's ``query``. Gaps and unknown values are left out."""
        predictor = self._holder().predictor
        row = one_row(row, predictor.model.named)
        rows = Observations(
            match_columns(row, predictor.model.columns, predictor.model.named, type(self).__name__), self.unknown
        )
        if rows.table.n_rows != 1:
            raise ValueError(f"evidence takes one row; got {rows.table.n_rows:,}.")
        variables = predictor.model.attributes
        codes = dense_block(rows.codes(predictor.encoder), range(len(variables)))[:, 0].tolist()
        warn_of_unknown(rows.unknown_values)
        return {v.name: v.states[code] for v, code in zip(variables, codes, strict=True) if code >= 0}

    def draw(self, cpts: bool = False, max_nodes: int | None = 60) -> Drawing:
        """The network, with its tables if `cpts`. A larger one shows the `max_nodes` that matter most, and says so."""
        return draw_network(self._holder().predictor.model, cpts, max_nodes)

    def _holder(self) -> LiveModel:
        if "_live" not in vars(self):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        return self._live
