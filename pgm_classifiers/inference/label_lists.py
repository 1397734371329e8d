"""Distributions over combinations of labels that are lists, or means of other distributions."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Protocol

import numpy as np

from pgm_classifiers.arrays import Array, Floats, Ints
from pgm_classifiers.inference.posteriors import log_conditionals

_CANDIDATES = 3


class Posterior(Protocol):
    """A distribution over combinations for each row. `FactorPosterior` documents the methods."""

    def search(self, k: int) -> tuple[Ints, Floats]: ...
    def log_probability(self, codes: Ints) -> Floats: ...
    def marginals(self) -> list[Floats]: ...


class ListedPosterior:
    """All the probability lies on the combinations in `codes`: labels x list x rows, or x 1 if the rows share them."""

    def __init__(self, codes: Ints, scores: Floats, sizes: Sequence[int]) -> None:
        self.sizes, self._raw = sizes, scores
        self.codes = np.broadcast_to(codes, (len(codes), *scores.shape))

    @cached_property
    def scores(self) -> Floats:
        """The log probabilities, which a search does not need."""
        return log_conditionals(self._raw.T.copy()).T

    def search(self, k: int) -> tuple[Ints, Floats]:
        return _best(self.codes, self._raw, k)

    def log_probability(self, codes: Ints) -> Floats:
        matches = ((self.codes == combination[:, None]).all(axis=0) for combination in codes.swapaxes(0, 1))
        return np.array([np.where(match, self.scores, -np.inf).max(axis=0) for match in matches])

    def marginals(self) -> list[Array]:
        shares, rows = np.exp(self.scores).ravel(), np.arange(self.scores.shape[1])
        return [
            np.bincount((rows * size + line).ravel(), shares, len(rows) * size).reshape(-1, size)
            for line, size in zip(self.codes, self.sizes, strict=True)
        ]


class MeanPosterior:
    """The mean of several distributions. Its best combinations are sought among each member's best few."""

    def __init__(self, members: Sequence[Posterior]) -> None:
        self.members = members

    def search(self, k: int) -> tuple[Ints, Floats]:
        codes = np.concatenate([member.search(max(k, _CANDIDATES))[0] for member in self.members], axis=1)
        scores = self.log_probability(codes)
        for place in range(1, len(scores)):
            scores[place, (codes[:, :place] == codes[:, place, None]).all(axis=0).any(axis=0)] = -np.inf
        return _best(codes, scores, min(k, len(scores) // len(self.members)))

    def log_probability(self, codes: Ints) -> Floats:
        total = reduce(np.logaddexp, (member.log_probability(codes) for member in self.members))
        return total - np.log(len(self.members))

    def marginals(self) -> list[Floats]:
        each = zip(*(member.marginals() for member in self.members), strict=True)
        return [reduce(np.add, parts) / len(parts) for parts in each]


def _best(codes: Ints, scores: Floats, k: int) -> tuple[Ints, Floats]:
    places = scores.argmax(axis=0)[None] if k == 1 else np.argsort(-scores, axis=0, kind="stable")[:k]
    return np.take_along_axis(codes, places[None], 1), np.take_along_axis(scores, places, 0)
