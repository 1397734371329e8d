"""Bayesian classifiers whose models are pgmpy networks that you can read, edit and draw.

The public names are imported on first use, so that ``pgmc --help`` loads no heavy library.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

_HOMES = {
    "AODE": "classifiers.aode",
    "BayesianChain": "classifiers.chain",
    "BinaryRelevance": "classifiers.chain",
    "ChainEnsemble": "classifiers.chain_ensemble",
    "Drawing": "views.drawing",
    "ExpertTable": "learning.expert_tables",
    "HierarchicalClassifier": "classifiers.hierarchical",
    "HierarchicalMultiLabel": "classifiers.hierarchical_multilabel",
    "ImpossibleEvidenceError": "inference.posteriors",
    "KDB": "classifiers.augmented",
    "LabelPowerset": "classifiers.powerset",
    "LimitError": "limits",
    "MultidimensionalNetwork": "classifiers.multidimensional",
    "NaiveBayes": "classifiers.naive",
    "NetworkClassifier": "classifiers.network",
    "NetworkEnsemble": "classifiers.ensemble",
    "SemiNaiveBayes": "classifiers.semi_naive",
    "TAN": "classifiers.augmented",
    "UnknownValueWarning": "inference.observations",
    "conditional_mutual_information": "views.information",
    "load": "persistence.files",
    "load_example": "formats.examples",
    "load_structure": "formats.examples",
    "mutual_information": "views.information",
    "read_hierarchy": "formats.hierarchies",
    "read_multilabel": "formats.multilabel",
    "read_table": "formats.tables",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from pgm_classifiers.classifiers.aode import AODE as AODE
    from pgm_classifiers.classifiers.augmented import KDB as KDB
    from pgm_classifiers.classifiers.augmented import TAN as TAN
    from pgm_classifiers.classifiers.chain import BayesianChain as BayesianChain
    from pgm_classifiers.classifiers.chain import BinaryRelevance as BinaryRelevance
    from pgm_classifiers.classifiers.chain_ensemble import ChainEnsemble as ChainEnsemble
    from pgm_classifiers.classifiers.ensemble import NetworkEnsemble as NetworkEnsemble
    from pgm_classifiers.classifiers.hierarchical import HierarchicalClassifier as HierarchicalClassifier
    from pgm_classifiers.classifiers.hierarchical_multilabel import HierarchicalMultiLabel as HierarchicalMultiLabel
    from pgm_classifiers.classifiers.multidimensional import MultidimensionalNetwork as MultidimensionalNetwork
    from pgm_classifiers.classifiers.naive import NaiveBayes as NaiveBayes
    from pgm_classifiers.classifiers.network import NetworkClassifier as NetworkClassifier
    from pgm_classifiers.classifiers.powerset import LabelPowerset as LabelPowerset
    from pgm_classifiers.classifiers.semi_naive import SemiNaiveBayes as SemiNaiveBayes
    from pgm_classifiers.formats.examples import load_example as load_example
    from pgm_classifiers.formats.examples import load_structure as load_structure
    from pgm_classifiers.formats.hierarchies import read_hierarchy as read_hierarchy
    from pgm_classifiers.formats.multilabel import read_multilabel as read_multilabel
    from pgm_classifiers.formats.tables import read_table as read_table
    from pgm_classifiers.inference.observations import UnknownValueWarning as UnknownValueWarning
    from pgm_classifiers.inference.posteriors import ImpossibleEvidenceError as ImpossibleEvidenceError
    from pgm_classifiers.learning.expert_tables import ExpertTable as ExpertTable
    from pgm_classifiers.limits import LimitError as LimitError
    from pgm_classifiers.persistence.files import load as load
    from pgm_classifiers.views.drawing import Drawing as Drawing
    from pgm_classifiers.views.information import conditional_mutual_information as conditional_mutual_information
    from pgm_classifiers.views.information import mutual_information as mutual_information


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
