import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from pgmpy.inference import VariableElimination

from pgm_classifiers import AODE, NaiveBayes, NetworkClassifier, SemiNaiveBayes, load_structure, mutual_information
from tests.oracles import random_network


@pytest.fixture
def garden():
    return NetworkClassifier(load_structure("garden"), "problem")


def information(joint):
    return (joint * np.log(joint / joint.sum(axis=0) / joint.sum(axis=1)[:, None])).sum()


def test_importance_alone_is_the_mutual_information(golf):
    found = NaiveBayes(smoothing=0).fit(*golf).importance()
    assert_allclose(found["alone"], mutual_information(*golf).sort_values(ascending=False))


def test_importance_given_the_rest_sees_xor_and_copies():
    X = pd.DataFrame(np.random.default_rng(0).integers(0, 2, (800, 2)), columns=["a", "b"]).assign(
        copy=lambda X: X["b"]
    )
    model = SemiNaiveBayes(max_steps=0, smoothing=0).fit(X, X["a"] ^ X["b"]).join("a", "b").join("a+b", "copy")
    found = model.importance().loc[["a", "b", "copy"]]
    assert_allclose(found, [[0, np.log(2)], [0, 0], [0, 0]], atol=0.01)


def test_what_is_worth_observing(garden):
    evidence, inference = {"wilting": "yes"}, VariableElimination(garden.network_)
    found = garden.worth_observing(evidence)
    assert found["information"].is_monotonic_decreasing
    assert set(found.index) == set(garden.network_) - {"problem", "wilting"}
    for name in found.index:
        answer = inference.query([name, "problem"], evidence)
        joint = answer.values if answer.variables[0] == name else answer.values.T
        changes = joint[joint.argmax(axis=1) != joint.sum(axis=0).argmax()].sum()
        assert_allclose(found.loc[name], [information(joint), changes], atol=1e-12)


def test_a_flip_worked_by_hand(golf, day):
    """P(no) P(rest | no) p = P(yes) P(day | yes), for p = P(strong | no)."""
    result = NaiveBayes(smoothing=0).fit(*golf).sensitivity(day, "wind", "strong", "no")
    flip = (9 / 14 * 2 / 9 * (3 / 9) ** 3) / (5 / 14 * 3 / 5 * 1 / 5 * 4 / 5)
    assert result.flips == [(pytest.approx(flip), "yes", "no")]
    assert result.table["no"].iloc[60] == pytest.approx(0.795417)
    assert f"flips at {flip:.3f}" in result.plot().svg()


def test_sensitivity_is_what_setting_the_table_gives(garden):
    row, case = {"leaves": "yellow", "watering": "rare"}, {"season": "wet", "watering": "rare"}
    garden.set_params(costs={"fungus": {"healthy": 4, "drought": 4}})
    result = garden.sensitivity(row, "problem", "drought", case)

    def with_value(value):
        table = garden.cpt("problem")
        table.loc["wet", "rare"] = pd.Series(
            {"healthy": 0.65 / 0.95 * (1 - value), "drought": value, "fungus": 0.3 / 0.95 * (1 - value)}
        )
        return garden.set_cpt("problem", table)

    assert_allclose(result.table.iloc[30], with_value(0.3).predict_proba(row)[0])
    ((at, below, above),) = result.flips
    assert [with_value(at + step).predict(row)[0] for step in (-1e-6, 1e-6)] == [below, above]
    with pytest.raises(ValueError, match="'season', 'watering'"):
        garden.sensitivity(row, "problem", "drought", "wet")


@given(st.integers(0, 9999))
def test_samples_follow_the_joint(seed):
    network = random_network(np.random.default_rng(seed), 4)
    rows, joint = NetworkClassifier(network, "v0").sample(4000, seed), VariableElimination(network).query(list(network))
    for states, share in rows.value_counts(normalize=True).items():
        assert share == pytest.approx(joint.get_value(**dict(zip(rows, states, strict=True))), abs=0.04)


@pytest.mark.parametrize("model", [SemiNaiveBayes(min_dependence=0.01, forced=True, missing="state"), AODE()], ids=repr)
def test_a_model_reads_its_own_samples(model, mixed):
    rows = model.fit(*mixed).sample(2000, random_state=1)
    assert rows.equals(model.sample(2000, random_state=1))
    assert rows.columns[-1] == "kind"
    assert model.score(rows.drop(columns="kind"), rows["kind"]) == pytest.approx(
        model.predict_proba(rows).max(axis=1).mean(), abs=0.03
    )
