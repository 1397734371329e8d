"""From the options of ``pgmc fit`` to a classifier."""

import json
from contextlib import suppress
from enum import StrEnum
from typing import Any

import pgm_classifiers


class Kind(StrEnum):
    """Each is named after its class."""

    NaiveBayes = "naive"
    SemiNaiveBayes = "semi-naive"
    TAN = "tan"
    KDB = "kdb"
    AODE = "aode"
    NetworkEnsemble = "ensemble"
    BayesianChain = "chain"
    ChainEnsemble = "chain-ensemble"
    BinaryRelevance = "binary-relevance"
    LabelPowerset = "powerset"
    MultidimensionalNetwork = "multidimensional"


class Objective(StrEnum):
    JOINT = "joint"
    CONDITIONAL = "conditional"


class Missing(StrEnum):
    MARGINALIZE = "marginalize"
    STATE = "state"


_WITH_BASE = (Kind.BayesianChain, Kind.ChainEnsemble, Kind.BinaryRelevance, Kind.LabelPowerset)
_SEVERAL = (*_WITH_BASE, Kind.MultidimensionalNetwork)


def build(
    kind: Kind | None,
    base: Kind | None,
    n_targets: int,
    shared: dict[str, str | None],
    categorical: list[str] | None,
    settings: list[str],
) -> tuple[Any, bool]:
    """The classifier, and whether it takes a table of labels. The `shared` options go to its base if it has one."""
    if base is None and n_targets > 1 and kind not in _SEVERAL:
        kind, base = None, kind
    kind = kind or (Kind.BayesianChain if n_targets > 1 or base else Kind.NaiveBayes)
    if base is not None and (kind not in _WITH_BASE or base in _SEVERAL):
        raise ValueError(f"--base takes a classifier of one class, for --model {', '.join(_WITH_BASE)}.")
    if odd := [setting for setting in settings if "=" not in setting]:
        raise ValueError(f"--set takes NAME=VALUE; got {odd[0]!r}.")
    classifier = getattr(pgm_classifiers, ((base or Kind.NaiveBayes) if kind in _WITH_BASE else kind).name)()
    classifier.set_params(categorical=categorical or None, **{name: _value(str(v)) for name, v in shared.items() if v})
    if kind == Kind.ChainEnsemble:
        classifier = pgm_classifiers.BayesianChain(classifier)
    if kind in _WITH_BASE:
        classifier = getattr(pgm_classifiers, kind.name)(classifier)
    pairs = (setting.split("=", 1) for setting in settings)
    return classifier.set_params(**{name.replace("-", "_"): _value(text) for name, text in pairs}), kind in _SEVERAL


def _value(text: str) -> Any:
    """JSON, a number or one of Python's constants; anything else is text."""
    for read in (json.loads, float, {"True": True, "False": False, "None": None}.__getitem__):
        with suppress(ValueError, KeyError):
            return read(text)
    return text
