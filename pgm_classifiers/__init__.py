"""Bayesian classifiers whose models are pgmpy networks that you can read, edit and draw.

The public names are imported on first use, so that ``pgmc --help`` loads no heavy library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    "Drawing": "views.drawing",
    "ExpertTable": "learning.expert_tables",
    "ImpossibleEvidenceError": "inference.posteriors",
    "KDB": "classifiers.augmented",
    "TAN": "classifiers.augmented",
    "SemiNaiveBayes": "classifiers.semi_naive",
    "AODE": "classifiers.aode",
    "NetworkEnsemble": "classifiers.ensemble",
    "LimitError": "limits",
    "NaiveBayes": "classifiers.naive",
    "NetworkClassifier": "classifiers.network",
    "UnknownValueWarning": "inference.observations",
    "load": "persistence.files",
    "load_example": "formats.examples",
    "load_structure": "formats.examples",
    "read_table": "formats.tables",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from pgm_classifiers.classifiers.naive import NaiveBayes as NaiveBayes
    from pgm_classifiers.classifiers.network import NetworkClassifier as NetworkClassifier
    from pgm_classifiers.formats.examples import load_example as load_example
    from pgm_classifiers.formats.examples import load_structure as load_structure
    from pgm_classifiers.formats.tables import read_table as read_table
    from pgm_classifiers.inference.observations import UnknownValueWarning as UnknownValueWarning
    from pgm_classifiers.inference.posteriors import ImpossibleEvidenceError as ImpossibleEvidenceError
    from pgm_classifiers.learning.expert_tables import ExpertTable as ExpertTable
    from pgm_classifiers.limits import LimitError as LimitError
    from pgm_classifiers.persistence.files import load as load
    from pgm_classifiers.views.drawing import Drawing as Drawing


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
