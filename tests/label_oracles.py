"""Random problems with several labels, and what their joint distribution implies."""

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose, assert_array_equal


def problem(seed, n_labels=4, values=3, n_rows=150):
    """Labels of 2 to `values` values that depend on one another and on four attributes."""
    rng = np.random.default_rng(seed)
    causes = rng.normal(size=(n_rows, 3))

    def effects(count):
        return (causes @ rng.normal(size=(3, count)) + rng.normal(size=(n_rows, count)) / 2).T

    X = pd.DataFrame({f"a{j}": np.digitize(line, [-0.7, 0.7]) for j, line in enumerate(effects(4))})
    cuts = ([0, 1][: rng.integers(1, values)] for _ in range(n_labels))
    return X, pd.DataFrame({f"L{j}": np.digitize(line, next(cuts)) for j, line in enumerate(effects(n_labels))})


def assert_decodes(model, X, joint, known=None, k=5):
    """`joint` has an axis for the rows and one for each label, whose values are 0, 1, ..."""
    if known is not None:
        assert_decodes(model, X, joint, k=k)
        grid = np.indices(joint.shape[1:])
        for line, name in zip(grid, model.labels_, strict=True):
            given = known[name].to_numpy().reshape(-1, *[1] * line.ndim)
            joint = joint * (np.isnan(given) | (given == line))
    labels = tuple(range(1, joint.ndim))
    joint, rows = joint / joint.sum(labels, keepdims=True), np.arange(len(X))
    marginals = [joint.sum(tuple(other for other in labels if other != axis)) for axis in labels]
    for ours, expected in zip(model.predict_proba(X, known), marginals, strict=True):
        assert_allclose(ours, expected, atol=1e-9)
    assert_allclose(joint[rows, *model.predict(X, known).T.astype(int)], joint.max(labels), atol=1e-9)
    combinations, shares = model.predict_top(X, k, known)
    assert_allclose(shares, -np.sort(-joint.reshape(len(X), -1))[:, :k], atol=1e-9)
    assert_allclose(shares, joint[rows, *combinations.T.astype(int)].T * (shares > 0), atol=1e-9)
    by_marginals = model.set_params(decode="marginal").predict(X, known)
    model.set_params(decode="joint")
    assert_array_equal(by_marginals.T, [shares.argmax(axis=1) for shares in model.predict_proba(X, known)])
