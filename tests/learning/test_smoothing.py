import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from pgm_classifiers import NaiveBayes
from pgm_classifiers.learning.smoothing import smooth
from pgm_classifiers.variables.variable import Variable


@given(st.integers(0, 999), st.lists(st.integers(1, 5), min_size=1, max_size=4), st.sampled_from(["auto", 0, 0.5]))
def test_every_row_is_a_distribution(seed, shape, smoothing):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(0.7, shape) * rng.choice([1, 0.01, 1e6])
    variables = [Variable(axis, tuple(range(size)), ordered=rng.random() < 0.5) for axis, size in enumerate(shape)]
    n_parents = rng.integers(len(shape))
    table = smooth(counts.astype(float), variables, n_parents, smoothing).table
    assert_allclose(table.sum(tuple(range(n_parents, len(shape)))), 1)
    assert table.min() > 0 or smoothing == 0


def test_noise_is_smoothed_away_and_signal_is_not():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 200)
    X = pd.DataFrame({"signal": y.astype(str), "noise": rng.choice(list("abcdefghijklmnop"), 200)})
    model, plain = NaiveBayes().fit(X, y), NaiveBayes(smoothing=1).fit(X, y)
    assert model.cpt("signal").loc[0, "0"] > 0.995
    assert (
        np.log(model.cpt("noise")).diff().abs().mean(axis=None)
        < np.log(plain.cpt("noise")).diff().abs().mean(axis=None) / 3
    )


def test_neighbouring_bins_share_their_counts():
    rng = np.random.default_rng(0)
    y = np.arange(20_060) % 10
    X = rng.normal(size=(10, 8))[y] + rng.normal(size=(len(y), 8))
    bins = np.digitize(X, np.linspace(-2, 2, 9))
    ordered, unordered = (NaiveBayes(categorical=codes).fit(bins[:60], y[:60]) for codes in (None, range(8)))
    scores = [model.set_params(unknown="ignore").score(bins[60:], y[60:]) for model in (ordered, unordered)]
    assert scores[0] > scores[1] + 0.05
