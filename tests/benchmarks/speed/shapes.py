"""The tables that are timed, each with three kinds of target."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

WORDS = np.array(["alpha", "bravo", "charlie", "delta", "echo"], object)


@dataclass(frozen=True)
class Shape:
    """`kind` says how X holds its values. `asked` is the number of rows to predict, if not all."""

    X: Any
    y: np.ndarray
    kind: str = "codes"
    n_states: int = 5
    n_labels: int = 10
    width: int = 3
    asked: int | None = None

    @cached_property
    def labels(self):
        """Binary labels that each depend on the class and on the label before."""
        rng, Y = np.random.default_rng(1), np.zeros((self.n_labels, len(self.y)), np.int8)
        for j in range(self.n_labels):
            Y[j] = rng.permutation(4)[self.y % 4] / 1.5 + Y[j - 1] + rng.normal(size=len(self.y)) > 1.5
        return np.ascontiguousarray(Y.T)

    @cached_property
    def leaves(self):
        """One of `width` ** 3 leaves for each row. Each class has its own."""
        n_classes, n_leaves = self.y.max() + 1, self.width**3
        return (self.y * n_leaves + np.random.default_rng(1).integers(0, n_leaves, len(self.y))) // n_classes

    @cached_property
    def levels(self):
        """The leaves' paths, with a column for each level."""
        return (np.arange(self.width**3)[:, None] // self.width ** np.arange(3)[::-1]).astype("U4")[self.leaves]

    @cached_property
    def paths(self):
        """Two paths for each row: its leaf's, and the first step of the row before."""
        pairs, index = np.unique(self.leaves * self.width + np.roll(self.leaves, 1) % self.width, return_inverse=True)
        steps = np.column_stack(np.unravel_index(pairs, [self.width] * 4))
        return np.array(["{}/{}/{}@{}".format(*own) for own in steps], object)[index]

    def head(self, n_rows):
        return replace(self, X=self.X[:n_rows], y=self.y[:n_rows])

    @property
    def questions(self):
        return self.X if self.asked is None else self.X[: self.asked]

    @property
    def frame(self):
        return pd.DataFrame(self.X).set_axis([f"x{j}" for j in range(self.X.shape[1])], axis=1).assign(y=self.y)


def codes(rows=200_000, columns=30, n_classes=4, n_states=5):
    """Attributes that depend on the class and on their neighbour."""
    rng, draws = np.random.default_rng(0), 50 * n_states
    y, X = rng.integers(0, n_classes, rows), np.empty((columns, rows), np.int16)
    for j in range(columns):
        shares = rng.dirichlet(np.full(n_states, 3), n_classes).cumsum(axis=1) + np.arange(n_classes)[:, None]
        states = np.searchsorted(shares.ravel(), (np.arange(n_classes * draws) + 0.5) / draws) % n_states
        own = states[y * draws + rng.integers(0, draws, rows)]
        X[j] = np.where(rng.random(rows, np.float32) < 0.3, X[j - 1], own) if j else own
    return Shape(X.T.astype(np.int64, order="C"), y, n_states=n_states)


def text(rows=200_000, dtype="str"):
    shape = codes(rows)
    return Shape(pd.DataFrame(WORDS[shape.X], dtype=dtype).add_prefix("x"), shape.y, "text")


def real(rows=200_000, columns=10):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 4, rows)
    return Shape(rng.normal(size=(4, columns))[y] + rng.normal(size=(rows, columns)), y, "real")


def holed(rows=20_000, share=1 / 3):
    shape = codes(rows)
    return Shape(np.where(np.random.default_rng(1).random(shape.X.shape) < share, np.nan, shape.X), shape.y, "gaps")


def many_states(rows=50_000, n_states=10_000):
    shape = codes(rows, 5, n_states=n_states)
    return replace(shape, X=pd.DataFrame(shape.X).astype("category"), kind="categories")


def terms(rows=10_000, columns=100_000, n_classes=4):
    """Counts of 100 words a row, drawn by Zipf's law. A tenth of the words are shifted by the class."""
    rng = np.random.default_rng(0)
    y, owners = rng.integers(0, n_classes, rows), np.arange(rows, dtype=np.int32).repeat(100)
    words = (np.exp(rng.random(100 * rows) * np.log(columns)) + y[owners] * (rng.random(100 * rows) < 0.1)) % columns
    X = sparse.csr_array((np.ones(100 * rows, np.int64), (owners, words.astype(np.int32))), shape=(rows, columns))
    return Shape(X, y, "sparse", 2)


def presence(rows=10_000, columns=100_000):
    shape = terms(rows, columns)
    return replace(shape, X=shape.X.sign())


def documents(rows=10_000):
    shape = terms(rows, 30_000)
    words = np.array([f"w{number}" for number in range(shape.X.shape[1])], object)[shape.X.indices]
    return Shape([" ".join(own) for own in np.split(words, shape.X.indptr[1:-1])], shape.y, "documents")


USUAL = "200,000 rows"
SHAPES = {
    USUAL: codes,
    "14 rows": lambda: replace(codes(14, 4, 2, 3), n_labels=3, width=2),
    "one row at a time": lambda: replace(text(2000), asked=1),
    "2 million rows": lambda: codes(2_000_000),
    "5,000 dense columns": lambda: codes(1000, 5000),
    "100,000 sparse columns": presence,
    "1,000 classes": lambda: replace(codes(20_000, n_classes=1000), n_labels=100, width=10),
    "10,000 states": many_states,
    "a third missing": holed,
    "real values": lambda: real(20_000),
    "text": lambda: text(20_000),
}
