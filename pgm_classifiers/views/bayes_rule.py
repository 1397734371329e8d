"""Bayes' rule for one row, worked through in numbers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from pgm_classifiers.arrays import Floats
from pgm_classifiers.inference.terms import Term
from pgm_classifiers.variables.variable import Name, State
from pgm_classifiers.views.explanations import MOST_ROWS, Weighed
from pgm_classifiers.views.frames import with_fraction
from pgm_classifiers.views.typeset import Block, Grid, figure


@dataclass(eq=False, repr=False, kw_only=True)
class BayesRule(Weighed):
    """`table` has the prior, each factor, their product and the posterior. `log_evidence` is log P(the row)."""

    log_evidence: float
    _counted: Sequence[Floats | None]

    @classmethod
    def of(
        cls,
        terms: Sequence[Term],
        states: Mapping[Name, State],
        classes: pd.Index,
        own: int,
        log_evidence: float,
        **rest: Any,
    ) -> "BayesRule":
        """The `terms` have a value for each of `classes`, of which number `own` is the prediction."""
        log_factors = pd.DataFrame(np.array([term.logs for term in terms]), [_name(t, states) for t in terms], classes)
        posterior = np.exp(log_factors.sum() - log_evidence).rename("posterior")
        table = pd.concat(
            [np.exp(log_factors), pd.DataFrame({"product": np.exp(log_factors.sum()), "posterior": posterior}).T]
        )
        prediction, probability = classes.tolist()[own], float(posterior.iloc[own])
        return cls(
            prediction=prediction,
            probability=probability,
            summary=f"{classes.name} = {prediction}, with probability {figure(probability)}.{rest.pop('remark')}",
            table=table,
            posterior=posterior,
            log_factors=log_factors,
            log_evidence=log_evidence,
            _counted=[term.counted for term in terms] if rest.pop("fractions") else [None] * len(terms),
            **rest,
        )

    def _working(self) -> list[Block]:
        logs, columns = self.log_factors.to_numpy(), self._shown_classes
        with np.errstate(invalid="ignore"):
            spread = np.nan_to_num(np.ptp(logs[1:, columns], axis=1))
        ranked = 1 + np.argsort(-spread, kind="stable")
        kept, others = np.split(ranked, [MOST_ROWS if len(ranked) <= MOST_ROWS else MOST_ROWS - 1])
        rows = [[self.log_factors.index[t], *(self._cell(t, k) for k in columns)] for t in (0, *np.sort(kept))]
        if len(others):
            rows.append([f"{len(others):,} other factors", *map(_from_log, logs[others][:, columns].sum(axis=0))])
        rows.append(["product", *map(_from_log, logs[:, columns].sum(axis=0))])
        rows.append(
            [f"posterior = product / {_from_log(self.log_evidence)}", *map(figure, self.posterior.iloc[columns])]
        )
        header = [self.posterior.index.name, *self.posterior.index[columns]]
        return [Grid(header, rows, totals=2), *self._other_classes()]

    def _cell(self, term: int, column: int) -> str:
        counted, value = self._counted[term], float(np.exp(self.log_factors.iat[term, column]))
        return figure(value) if counted is None else with_fraction(value, *counted[:, column])


def _name(term: Term, states: Mapping[Name, State]) -> str:
    def stated(names: list[Name]) -> str:
        if len(names) > 3:
            return f"{stated(names[:2])} and {len(names) - 2} more"
        return ", ".join(_stated(name, states[name]) if name in states else str(name) for name in names)

    return f"P({stated(term.heads)}{' | ' * bool(term.given)}{stated(term.given)})"


def _stated(name: Name, state: State) -> str:
    return f"{name} {state}" if str(state).startswith(("< ", ">= ")) else f"{name}={state}"


def _from_log(log: float) -> str:
    """A probability that may be too small for a float."""
    return figure(float(np.exp(log))) if log > -700 or log == -np.inf else f"{Decimal(log).exp():.2e}"
