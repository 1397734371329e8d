"""Inputs at the edges of what kernels take. .ci/release runs these, and all other tests, with indices checked."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from pgm_classifiers import TAN, InformationGainSelector, NaiveBayes

Y = np.arange(4) % 2


@pytest.mark.parametrize("layout", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize("index", [4, 5_000_000, -1])
def test_a_sparse_matrix_with_indices_outside_its_shape(layout, index):
    X = layout((np.ones(4), [0, 1, 2, index], np.arange(5)), shape=(4, 4))
    fitted = NaiveBayes().fit(sparse.csr_array(np.eye(4)), Y)
    for job in (lambda: TAN().fit(X, Y), lambda: fitted.predict(X), lambda: InformationGainSelector().fit(X, Y)):
        with pytest.raises(ValueError, match="ind.* must be"):
            job()


@pytest.mark.parametrize("n_states", [127, 128, 129, 256, 257])
def test_states_around_the_width_of_a_code(n_states):
    rows = np.arange(4 * n_states) % n_states
    X = pd.DataFrame({"a": pd.Categorical(rows), "b": np.where(rows % 7, 1.0, np.nan)})
    assert_array_equal(TAN(smoothing=0.01).fit(X, rows % 3).predict(X), rows % 3)
    assert_array_equal(NaiveBayes(smoothing=0.01).partial_fit(X[:9], rows[:9]).partial_fit(X, rows).predict(X), rows)


@pytest.mark.parametrize("scale", [1e18, 1e30])
def test_huge_whole_numbers_get_bins_in_a_later_batch(scale):
    X, y = np.linspace(1, 18, 40)[:, None] * scale, np.arange(40) // 20
    assert NaiveBayes().partial_fit(X[[0, -1]], [0, 1]).partial_fit(X, y).score(X, y) == 1
