from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pgmpy.readwrite import BIFReader
from scipy.special import log_softmax

from pgm_classifiers import ImpossibleEvidenceError, LimitError, NaiveBayes, NetworkClassifier, load_structure
from tests.oracles import observed, pgmpy_posteriors, random_network, random_rows, with_gaps
from tests.real_data import data_path


def assert_exact(network, target, rows):
    model, rows = NetworkClassifier(network, target), rows.drop(columns=target, errors="ignore")
    expected = pgmpy_posteriors(network, target, model.classes_, observed(rows))
    assert_allclose(model.predict_proba(rows), expected, rtol=0, atol=1e-9)


@settings(max_examples=120)
@given(st.integers(0, 10**6), st.integers(3, 10), st.sampled_from([0, 0.2, 0.5, 0.9]))
def test_random_networks_with_random_gaps(seed, n_nodes, share):
    rng = np.random.default_rng(seed)
    network = random_network(rng, n_nodes)
    rows = with_gaps(random_rows(rng, network, 8), share, seed)
    assert_exact(network, "v0", rows.drop(columns="v1") if seed % 2 else rows)


@pytest.mark.parametrize(
    ("name", "target"), [("alarm", "HYPOVOLEMIA"), ("alarm", "VENTLUNG"), ("child", "Disease"), ("asia", "either")]
)
def test_published_networks(name, target):
    network = BIFReader(str(data_path("networks", f"{name}.bif"))).get_model()
    for cpd in network.cpds:
        cpd.normalize()
    rows = network.simulate(20, seed=0, show_progress=False)
    assert_exact(network, target, pd.concat([with_gaps(rows, share) for share in (0, 0.3, 0.8)]))


def test_five_thousand_attributes():
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, 100)
    X = (rng.random((100, 5000)) < 0.2 + 0.6 * y[:, None]).astype(int)
    ones = np.array([(X[y == k].sum(axis=0) + 1) / ((y == k).sum() + 2) for k in (0, 1)])
    expected = log_softmax(np.log(np.bincount(y) + 1) + X @ np.log(ones.T) + (1 - X) @ np.log(1 - ones.T), axis=1)
    model = NaiveBayes(smoothing=1).fit(X, y)
    assert expected.min() < -1000
    assert_allclose(model.predict_log_proba(X), expected, atol=1e-8)
    assert_allclose(model.predict_proba(X), np.exp(expected), atol=1e-12)
    assert len(model.network_.cpds) == 5001


def test_a_row_does_not_depend_on_its_batch_or_on_threads(monkeypatch):
    rng = np.random.default_rng(1)
    network = random_network(rng, 12)
    rows = with_gaps(random_rows(rng, network, 60_000), 0.3)
    model = NetworkClassifier(network, "v3")
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 3)
    together = model.predict_proba(rows)
    monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", 1)
    assert_array_equal(model.predict_proba(rows[::-1])[::-1], together)
    with ThreadPoolExecutor(4) as pool:
        alone = list(pool.map(lambda row: model.predict_proba(rows.iloc[[row]])[0], range(40)))
    assert_array_equal(alone, together[:40])


def test_impossible_evidence_names_the_row_and_the_factors():
    X = pd.DataFrame({"a": ["p", "q"], "b": ["p", "q"]})
    model = NaiveBayes(smoothing=0).fit(X, ["x", "y"])
    with pytest.raises(ImpossibleEvidenceError) as error:
        model.predict(pd.DataFrame({"a": ["p", "p"], "b": ["p", "q"]}, ["fine", "odd"]))
    assert "row 'odd'" in str(error.value)
    assert "P(b='q' | class='x') = 0; P(a='p' | class='y') = 0" in str(error.value)


def test_evidence_that_is_impossible_only_through_a_gap():
    same = {"on": {"on": 1, "off": 0}, "off": {"on": 0, "off": 1}}
    tables = {"c": {"on": 0.5, "off": 0.5}, "hidden": same, "a": same, "b": same}
    model = NetworkClassifier([("c", "hidden"), ("hidden", "a"), ("hidden", "b")], "c", expert=tables)
    with pytest.raises(ImpossibleEvidenceError, match=r"row 0.*P\(a='on' \| c='off'.*P\(b='off' \| c='on'"):
        model.predict({"a": "on", "b": "off"})


def test_a_row_past_the_width_is_refused_and_others_are_not():
    hidden = [f"h{i}" for i in range(12)]
    arcs = [("c", h) for h in hidden] + [(h, a + b) for a in hidden for b in hidden if a < b for h in (a, b)]
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.integers(0, 8, 200) for _, name in arcs})
    model = NetworkClassifier(arcs, "c").fit(X, rng.integers(0, 2, 200))
    assert np.isfinite(model.predict_proba(X.drop(columns=hidden[:3]))).all()
    with pytest.raises(LimitError, match="row 0 needs a table of more than"):
        model.predict(X.drop(columns=hidden))


def test_a_table_past_the_limit_is_refused_before_it_is_made():
    X = pd.DataFrame({name: np.arange(2000) % 200 for name in "abcde"})
    with pytest.raises(LimitError, match="table of 'y'"):
        NetworkClassifier([(name, "y") for name in X], "y", categorical=list(X)).fit(X, [0, 1] * 1000)


def test_no_evidence_gives_the_marginal():
    network = load_structure("garden")
    assert_exact(network, "problem", pd.DataFrame({"leaves": [None]}))
