import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import mutual_info_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from pgm_classifiers import InformationGainSelector


@parametrize_with_checks([InformationGainSelector(k=2)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def by_the_formulas(X, y):
    def unit(values):
        norms = np.linalg.norm(values, axis=-1, keepdims=True)
        return values / np.where(norms > 1e-9, norms, np.inf)

    groups = [X[y == k] for k in np.unique(y)]
    means, totals = np.array([g.mean(axis=0) for g in groups]), np.array([g.sum(axis=0) for g in groups])
    variances = np.array([g.var(axis=0, ddof=1) if len(g) > 1 else 0 * g[0] for g in groups])
    alpha, beta = unit(totals), 1 - unit(variances / np.where(means > 0, means, 1) ** 2)
    equal = np.prod([len(g) for g in groups])
    shares = np.array([(g > 0).sum(axis=0) * (equal // len(g)) for g in groups]).T
    balanced = np.array([mutual_info_score(None, None, contingency=np.array([s, equal - s])) for s in shares])
    plain = np.array([mutual_info_score(y, column > 0) for column in X.T])
    return {
        "plain": plain,
        "balanced": balanced,
        "frequency": plain * unit(totals.var(axis=0)) * alpha.max(axis=0),
        "improved": balanced * unit(means.var(axis=0)) * (alpha * beta).max(axis=0),
    }


@given(st.integers(0, 999), st.integers(2, 16))
def test_scores_follow_the_formulas(seed, n_documents):
    """Few documents make classes of one document, and terms that no document has."""
    rng = np.random.default_rng(seed)
    X, y = rng.poisson(rng.random(6) * 2, (n_documents, 6)), rng.integers(0, 4, n_documents)
    for weighting, expected in by_the_formulas(X, y).items():
        assert_allclose(InformationGainSelector(weighting=weighting).fit(X, y).scores_, expected, atol=1e-9)


def factors(*terms, y="aaaabbbbcccc", weighting="improved"):
    return InformationGainSelector(1, weighting).fit(np.transpose(terms), list(y)).factors().sort_index()


def test_section_1_1_a_frequent_term_beats_a_scarce_one_in_the_same_documents():
    table = factors([1] * 4 + [0] * 8, [5] * 4 + [0] * 8)
    assert table["gain"].nunique() == 1
    assert table["alpha"].idxmax() == table["score"].idxmax() == "x1"


def test_section_1_2_an_even_term_beats_a_more_frequent_one_that_is_bunched():
    table = factors([13, 1, 1, 1] + [0] * 8, [3] * 4 + [0] * 8, [0] * 4 + [1] * 8)
    assert table["gain"]["x0"] == table["gain"]["x1"]
    assert table["beta"]["x1"] > table["beta"]["x0"]
    assert table["selected"].tolist() == [False, True, False]


def test_section_1_3_a_term_of_one_class_beats_one_that_is_frequent_in_all():
    table = factors([6] * 4 + [5] * 7 + [0], [3] * 4 + [0] * 8)
    assert table["alpha"]["x0"] > table["alpha"]["x1"]
    assert table["lambda"].idxmax() == table["score"].idxmax() == "x1"
    assert table["class"]["x1"] == "a"


def test_a_small_class_gets_its_term():
    terms, y = ([1] * 7 + [0] * 14, [0] * 20 + [1]), "a" * 10 + "b" * 10 + "c"
    assert factors(*terms, y=y, weighting="plain")["selected"].tolist() == [True, False]
    assert factors(*terms, y=y)["selected"].tolist() == [False, True]


def test_repeated_and_zero_entries_count_as_their_sum():
    X = sparse.csr_array(([1, 2, 0, 1, 4], [1, 1, 0, 0, 1], [0, 3, 4, 5]), shape=(3, 2))
    expected = InformationGainSelector().fit(X.toarray(), list("aab")).scores_
    assert_allclose(InformationGainSelector().fit(X, list("aab")).scores_, expected)
    assert X.nnz == 5


def test_nothing_is_made_dense():
    X, y = sparse.eye_array(100_000, format="csr"), np.arange(100_000) % 200
    InformationGainSelector().fit(X[:2], y[:2])
    tracemalloc.start()
    selected = InformationGainSelector(k=10).fit_transform(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (selected.shape, sparse.issparse(selected)) == ((100_000, 10), True)
    assert peak < 50e6


def test_negative_counts_are_refused():
    with pytest.raises(ValueError, match="Negative"):
        InformationGainSelector().fit([[1], [-1]], [0, 1])
