import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import approx_fprime
from sklearn.metrics import log_loss, roc_auc_score

from pgm_classifiers import NaiveBayes, load
from pgm_classifiers.learning import shares


def signs(shifts, n_rows=600, rate=0.05, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(n_rows) < rate
    return (rng.normal(size=(n_rows, len(shifts))) + y[:, None] * shifts).round().clip(-2, 2), y


def echoed(seed):
    """Four good attributes, and one weak one a hundred times over."""
    X, y = signs(np.r_[np.full(4, 1.5), 0.5], rate=0.5, seed=seed)
    return np.hstack([X[:, :4], np.tile(X[:, 4:], 100)]), y


def test_copies_of_a_weak_attribute_do_not_outvote_good_ones():
    new = echoed(1)
    assert NaiveBayes(smoothing=1).fit(*echoed(0)).score(*new) < 0.75
    assert NaiveBayes().fit(*echoed(0)).score(*new) > 0.9


def test_many_weak_independent_signs_add_up():
    X, y = signs(np.full(300, 0.3), 3000, seed=1)
    posteriors = NaiveBayes().fit(*signs(np.full(300, 0.3))).predict_proba(X)[:, 1]
    assert roc_auc_score(y, posteriors) > 0.93
    assert log_loss(y, posteriors) < 0.6 * log_loss(y, np.full(len(y), y.mean()))


def test_shares_survive_saving_and_further_rows(tmp_path):
    (X, y), new = echoed(0), echoed(1)
    NaiveBayes().fit(X[:300], y[:300]).save(tmp_path / "m")
    assert load(tmp_path / "m").partial_fit(X[300:], y[300:]).score(*new) > 0.9


def test_sparse_weighted_and_repeated_rows_get_the_same_shares():
    X, y = signs(np.full(60, 0.5), 200, 0.3)
    X[::7, ::3] = np.nan
    weights = np.arange(200) % 3
    expected = NaiveBayes().fit(X.repeat(weights, 0), y.repeat(weights)).predict_proba(X)
    assert_allclose(NaiveBayes().fit(sparse.csr_array(X), y, weights).predict_proba(X), expected, atol=1e-9)


def test_the_slopes_are_those_of_the_loss(monkeypatch):
    found = []
    monkeypatch.setattr(shares, "_best_shares", lambda rows, n: found.append(rows) or [0.5] * n)
    X, y = signs(np.full(51, 0.5), 60, 0.4)
    X[::5, ::2] = np.nan
    NaiveBayes().fit(X, y + (np.arange(60) % 4 == 0) * 2)
    point = np.random.default_rng(0).uniform(0.1, 0.9, 51)
    assert_allclose(found[0].loss(point)[1], approx_fprime(point, lambda at: found[0].loss(at)[0]), atol=1e-4)


def test_a_declared_state_that_no_row_has_says_nothing(mixed):
    model = NaiveBayes().fit(mixed[0][:40], mixed[1][:40])
    rows = mixed[0][:5]
    assert_allclose(
        model.predict_proba(rows.assign(category="unused")), model.predict_proba(rows.assign(category=None))
    )
