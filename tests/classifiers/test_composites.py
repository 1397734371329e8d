import numpy as np
import pytest
from numpy.testing import assert_allclose
from pgmpy.inference import VariableElimination
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score

from pgm_classifiers import AODE, ImpossibleEvidenceError, NetworkEnsemble, load_example
from tests.oracles import assert_matches_pgmpy, observed, with_gaps


def test_aode_sums_its_members_joints(golf):
    X, y = golf
    model = AODE().fit(X, y)
    model.members_[1].set_cpt("play", {"yes": 0.2, "no": 0.8})
    rows, expected = with_gaps(X, 0.3), np.zeros((14, 2))
    for member, hub in zip(model.members_, X, strict=True):
        assert set(member.network_.get_children(hub)) == set(X) - {hub}
        for row, seen in enumerate(observed(rows)):
            joint = VariableElimination(member.network_).query(["play", *seen], show_progress=False)
            expected[row] += [joint.get_value(play=label, **seen) for label in model.classes_]
    assert_allclose(model.predict_proba(rows), expected / expected.sum(axis=1, keepdims=True), atol=1e-12)
    assert not hasattr(model, "network_")


def test_aode_members_have_the_counts_of_their_own_fit(mixed):
    X, y = mixed
    model = AODE(bins={"real": [0, 1]}).partial_fit(X[:100], y[:100]).partial_fit(X[100:], y[100:])
    for member in model.members_:
        assert_allclose(member.predict_proba(X), clone(member).fit(X, y).predict_proba(X))
    assert_allclose(model.predict_proba(X), clone(model).fit(X, y).predict_proba(X))


def test_aode_keeps_the_most_informative_members_and_experts_tables(golf):
    model = AODE(max_members=2, expert={"wind": {"no": {"weak": 0.1, "strong": 0.9}}}).fit(*golf)
    assert [member.cpt("temperature").index.names[1] for member in model.members_] == ["outlook", "humidity"]
    assert [member.cpt("wind").loc["no", "weak"] for member in model.members_] == [0.1, 0.1]


def test_the_ensemble_averages_its_members_and_follows_edits(mixed):
    X, y = mixed
    model = NetworkEnsemble(n_members=4).fit(X, y)
    model.members_[2].network_.get_cpds("kind").values[:] = 0.8, 0.1, 0.1
    assert_allclose(model.predict_proba(X), np.mean([member.predict_proba(X) for member in model.members_], axis=0))
    assert len({member.variables_["real"].cuts for member in model.members_}) == 4
    for member in model.members_:
        assert_matches_pgmpy(member, with_gaps(X[:6], 0.3))


def test_given_bins_are_not_sampled_and_unknown_values_warn_once(mixed):
    X, y = mixed
    model = NetworkEnsemble(n_members=3, bins={"real": [1]}).fit(X.assign(other=X["real"]), y)
    assert {member.variables_["real"].cuts for member in model.members_} == {(1,)}
    with pytest.warns(UserWarning, match="'text': 'zz'") as caught:
        model.predict(X.assign(text="zz", other=0))
    assert len(caught) == 1


@pytest.mark.parametrize("model", [AODE(smoothing=0), NetworkEnsemble(objective="joint", smoothing=0)], ids=repr)
def test_impossible_evidence(model):
    with pytest.raises(ImpossibleEvidenceError, match="row 1"):
        model.fit([["p", "p"], ["q", "q"]], [0, 1]).predict([["p", "p"], ["p", "q"]])


@pytest.mark.parametrize("data", [load_breast_cancer(return_X_y=True), make_moons(400, noise=0.3, random_state=1)])
def test_the_ensemble_keeps_up_with_a_forest_on_real_columns(data):
    ours, forest = (
        cross_val_score(m, *data, cv=3).mean() for m in (NetworkEnsemble(), RandomForestClassifier(random_state=0))
    )
    assert ours > forest - 0.01


def test_the_seed_chooses_the_members():
    X, y = load_example("garden")
    one, other = (NetworkEnsemble(n_members=2, random_state=seed).fit(X, y).predict_proba(X) for seed in (1, 2))
    assert 0 < abs(one - other).mean() < 0.05
