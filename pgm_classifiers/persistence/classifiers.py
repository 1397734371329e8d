"""A classifier's kind, parameters and networks, to a record and back."""

from typing import Any

from pgm_classifiers.classifiers.base import BayesClassifier
from pgm_classifiers.classifiers.naive import NaiveBayes
from pgm_classifiers.classifiers.network import NetworkClassifier
from pgm_classifiers.persistence.models import model_from, model_record
from pgm_classifiers.persistence.numbers import NumberReader, NumberWriter
from pgm_classifiers.persistence.values import from_json, to_json

_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (NaiveBayes, NetworkClassifier)}


def classifier_record(classifier: BayesClassifier, numbers: NumberWriter) -> dict[str, Any]:
    kind = type(classifier).__name__
    if _KINDS.get(kind) is not type(classifier):
        raise ValueError(f"Only this library's own classifiers can be saved, not a {kind}. Use pickle instead.")
    parameters = {name: to_json(value) for name, value in classifier.get_params(deep=False).items()}
    return {"kind": kind, "parameters": parameters, "model": model_record(classifier._any_model, numbers)}


def classifier_from(record: dict[str, Any], numbers: NumberReader) -> BayesClassifier:
    classifier = _KINDS[record["kind"]](**{name: from_json(value) for name, value in record["parameters"].items()})
    return classifier._adopt(model_from(record["model"], numbers))
