"""The ``save`` and ``export`` methods."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from pgm_classifiers.atomic import PathLike
from pgm_classifiers.classifiers.one_network import OneNetwork
from pgm_classifiers.formats.networks.exports import export_networks
from pgm_classifiers.variables.model import Model


class Saving:
    def save(self, path: PathLike) -> None:
        """Write the fitted model to one file, which ``pgm_classifiers.load`` opens."""
        from pgm_classifiers.persistence.files import save

        save(self, path)

    def export(self, path: PathLike) -> list[Path]:
        """Write the network as .bif, .bifxml, .net or .xdsl, and return the files.

        A model of several networks writes one for each, with its number, label or node added to the name.
        """
        check_is_fitted(self)
        return export_networks(dict(_networks(self, ())), path)


def members_of(classifier: Any) -> Mapping[Any, Any]:
    """The classifiers directly inside one, by their numbers, labels or nodes. A lone one has the key None."""
    if hasattr(classifier, "classifier_"):
        return {None: classifier.classifier_}
    return getattr(classifier, "classifiers_", None) or dict(enumerate(getattr(classifier, "members_", [])))


def _networks(classifier: Any, keys: tuple[Any, ...]) -> Iterator[tuple[tuple[Any, ...], Model]]:
    if not isinstance(classifier, Saving):
        raise ValueError(f"A {type(classifier).__name__} is not a network, so it cannot be exported.")
    if isinstance(classifier, OneNetwork):
        yield keys, classifier._holder().predictor.model
    for key, member in members_of(classifier).items():
        yield from _networks(member, keys if key is None else (*keys, key))
