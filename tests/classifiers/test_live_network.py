"""``network_`` is never stale, in either direction."""

import pickle

import pytest
from numpy.testing import assert_allclose
from pgmpy.factors.discrete import TabularCPD

from pgm_classifiers import NaiveBayes, NetworkClassifier, load
from tests.oracles import assert_matches_pgmpy


@pytest.fixture
def model(golf):
    return NaiveBayes(smoothing=1).fit(*golf)


def test_an_edit_in_place_is_followed_each_time(model, golf):
    cpd = model.network_.get_cpds("wind")
    for strong in (0.9, 0.2):
        cpd.values[:, 0] = strong, 1 - strong
        assert model.cpt("wind").loc["no", "strong"] == pytest.approx(strong)
        assert_matches_pgmpy(model, golf[0])


def test_a_new_cpd_is_read_by_name(model, golf):
    names = {"wind": ["weak", "strong"], "play": ["yes", "no"]}
    model.network_.add_cpds(TabularCPD("wind", 2, [[0.9, 0.3], [0.1, 0.7]], ["play"], [2], names))
    assert_allclose(model.cpt("wind"), [[0.7, 0.3], [0.1, 0.9]])
    assert_matches_pgmpy(model, golf[0])


def test_an_edit_is_kept_by_all_but_fit(model, golf, tmp_path):
    model.network_.get_cpds("wind").values[:] = 0.5
    unpickled = pickle.loads(pickle.dumps(model))
    model.save(tmp_path / "m")
    for kept in (model, unpickled, load(tmp_path / "m")):
        assert_allclose(kept.partial_fit(*golf).cpt("wind"), 0.5)
    assert model.fit(*golf).cpt("wind").loc["no", "strong"] == pytest.approx(4 / 7)


def test_a_network_handed_out_earlier_follows_the_model(model, golf):
    network = model.network_
    model.partial_fit(golf[0].assign(outlook="fog"), golf[1]).set_cpt("play", {"no": 0.25, "yes": 0.75})
    assert "fog" in network.states["outlook"]
    assert network.get_cpds("play").values.tolist() == [0.25, 0.75]
    assert network.check_model()


def test_a_bad_edit_is_refused_until_it_is_mended(model, day):
    before, values = model.predict_proba(day), model.network_.get_cpds("wind").values
    values[0, 0] += 0.005
    for _ in range(2):
        with pytest.raises(ValueError, match="'wind', row play='no'.*sum to 1.005"):
            model.predict(day)
    values[0, 0] -= 0.005
    assert_allclose(model.predict_proba(day), before)


def test_an_edited_arc_points_to_network_classifier(model, day):
    model.network_.add_edge("outlook", "wind")
    with pytest.raises(ValueError, match="NetworkClassifier"):
        model.predict(day)


def test_a_network_classifier_follows_edited_arcs(model, golf):
    given = NetworkClassifier(model.network_, "play").fit(*golf)
    given.network_.remove_node("wind")
    assert given.counts("outlook").sum(axis=None) == 14
    assert_allclose(given.predict_proba(golf[0]), model.predict_proba(golf[0].assign(wind=None)))
