import numpy as np
from numpy.testing import assert_allclose

from pgm_classifiers import NaiveBayes, load


def rare_class(shifts, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(600) < 0.05
    return (rng.normal(size=(600, len(shifts))) + y[:, None] * shifts).round().clip(-2, 2), y


def flat_tables(model):
    return [np.ptp(model.cpt(name).to_numpy(), axis=0).max() == 0 for name in model.variables_ if name != "class"]


def test_overlapping_noise_is_flattened_and_stays_so(tmp_path):
    X, y = rare_class(np.r_[np.full(4, 2), np.zeros(20)])
    X = np.hstack([X[:, :4], np.tile(X[:, 4:], 15)])
    NaiveBayes().fit(X, y).save(tmp_path / "m")
    for model in (load(tmp_path / "m"), load(tmp_path / "m").partial_fit(X[:5], y[:5])):
        assert not any(flat_tables(model)[:4])
        assert np.mean(flat_tables(model)[4:]) > 0.9


def test_many_weak_independent_signs_are_kept():
    assert not any(flat_tables(NaiveBayes().fit(*rare_class(np.full(300, 0.3)))))


def test_a_declared_state_that_no_row_has_says_nothing(mixed):
    model = NaiveBayes().fit(mixed[0][:40], mixed[1][:40])
    rows = mixed[0][:5]
    assert_allclose(
        model.predict_proba(rows.assign(category="unused")), model.predict_proba(rows.assign(category=None))
    )
