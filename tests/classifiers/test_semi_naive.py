import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss
from sklearn.model_selection import LeaveOneOut, cross_val_predict

from pgm_classifiers import (
    LimitError,
    NaiveBayes,
    SemiNaiveBayes,
    conditional_mutual_information,
    load,
    load_example,
    mutual_information,
)
from tests.oracles import assert_matches_pgmpy, with_gaps


@pytest.fixture
def garden():
    return load_example("garden")


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("reals", "least"), [(False, 1), (True, 0.9)])
def test_xor_among_noise(seed, reals, least):
    values = np.random.default_rng(seed).normal(size=(1600, 12))
    y = (values[:, 3] > 0) ^ (values[:, 7] > 0)
    X = values if reals else np.where(values > 0, "t", "f")
    model = SemiNaiveBayes().fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) >= least
    assert len(model.left_out_) >= 4


def test_joined_nodes_are_joined_again():
    X = np.random.default_rng(0).integers(0, 3, (1500, 4))
    y = (X[:, 0] == X[:, 1]) & (X[:, 2] > 0) | (X[:, 0] > X[:, 1]) & (X[:, 2] == 0)
    model = SemiNaiveBayes().fit(X, y)
    (joined,) = model.network_.get_children("class")
    assert set(model.network_.get_children(joined)) == {"x0", "x1", "x2"}
    assert model.score(X, y) == 1


def test_a_copy_of_a_column_is_eliminated_and_need_not_be_given(garden):
    X, y = garden
    X = X.assign(twin=X["leaves"])
    model = SemiNaiveBayes().fit(X, y)
    assert len({"leaves", "twin"} & set(model.left_out_)) == 1
    assert_array_equal(model.predict_proba(X.drop(columns=list(model.left_out_))), model.predict_proba(X))


def test_a_joined_node_is_summed_over_the_states_that_fit(garden):
    X, y = garden
    model = SemiNaiveBayes(smoothing=0, max_steps=0).fit(X, y).join("wilting", "growth")
    assert model.counts("wilting+growth").loc["fungus", "yes & slow"] == len(
        X[y == "fungus"].query("wilting == 'yes' and growth == 'slow'")
    )
    holed = X.assign(growth=None)
    assert_allclose(model.predict_proba(holed), NaiveBayes(smoothing=0).fit(X, y).predict_proba(holed))
    assert_matches_pgmpy(model.join("soil", "wilting+growth"), with_gaps(X[:30], 0.4))


def test_scores_are_those_of_refitting_without_each_row(garden):
    X, y = with_gaps(garden[0][:80], 0.05).dropna(subset=["wilting", "growth"]), garden[1]
    y = y[X.index]
    history = SemiNaiveBayes(smoothing=1, max_steps=0).fit(X, y).join("wilting", "growth").eliminate("soil").history_
    joined = X.drop(columns=["wilting", "growth"]).assign(both=X["wilting"] + X["growth"])
    for step, table in enumerate([X, joined, joined.drop(columns="soil")]):
        posteriors = cross_val_predict(NaiveBayes(smoothing=1), table, y, cv=LeaveOneOut(), method="predict_proba")
        assert history.loc[step, "log loss"] == pytest.approx(log_loss(y, posteriors))
        assert history.loc[step, "accuracy"] == pytest.approx((np.unique(y)[posteriors.argmax(axis=1)] == y).mean())


def test_the_papers_procedure(garden):
    X, y = garden
    options = {
        "min_information": 0.05,
        "min_dependence": 0.015,
        "validation": 0.3,
        "scoring": "accuracy",
        "forced": True,
    }
    model = SemiNaiveBayes(**options).fit(X, y)
    steps = model.history_[1:]
    singles, pairs = steps[steps["second"].isna()], steps[steps["second"].notna()]
    assert set(singles["first"]) == set(X.columns[mutual_information(X, y) < 0.05]) != set()
    assert len(pairs) > 0
    assert (pairs["information"] > 0.015).all()
    assert_allclose(pairs["accuracy"], pairs[["eliminate first", "eliminate second", "join"]].max(axis=1))
    assert_allclose(steps["accuracy"] * 150, np.round(steps["accuracy"] * 150))
    nodes = {name: X[name.split("+")].sum(axis=1) for name in model.network_.get_children("problem")}
    assert conditional_mutual_information(pd.DataFrame(nodes), y).max(axis=None) < 0.03


def test_by_default_no_step_loses_a_nat(mixed):
    history = SemiNaiveBayes().fit(*mixed).history_
    assert len(history) > 1
    assert (history["log loss"].diff().dropna() < 1 / 300).all()
    assert history["log loss"].iloc[-1] < history["log loss"].iloc[0]


def test_experts_tables_are_neither_joined_nor_eliminated(garden):
    table = {"healthy": {"slow": 0.5, "normal": 0.5}}
    model = SemiNaiveBayes(expert={"growth": table}).fit(*garden)
    assert model.cpt("growth").loc["healthy", "slow"] == 0.5
    with pytest.raises(ValueError, match="'growth' is in an expert's table"):
        model.eliminate("growth")


def test_operations_by_hand_keep_edits_and_update_the_network(garden):
    model = SemiNaiveBayes(max_steps=0, class_prior="uniform").fit(*garden).set_cpt("soil", {"healthy": {"damp": 1}})
    network = model.network_
    model.join("wilting", "growth").eliminate("season")
    assert set(network.get_children("problem")) == {"watering", "soil", "leaves", "wilting+growth"}
    assert model.cpt("soil").loc["healthy", "damp"] == 1
    assert_allclose(model.cpt("problem"), 1 / 3)
    for names, message in [
        (("soil", "soil"), "two different"),
        (("season", "soil"), "eliminated"),
        (("growth", "soil"), "part of"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.join(*names)


def test_a_joined_table_can_be_edited_and_its_members_cannot(garden):
    model = SemiNaiveBayes(max_steps=0).fit(*garden).join("wilting", "growth")
    model.network_.get_cpds("wilting+growth").values[:] = 0.25
    assert_allclose(model.partial_fit(*garden).cpt("wilting+growth"), 0.25)
    model.network_.get_cpds("growth").values[:] = 0.5
    with pytest.raises(ValueError, match="'growth' is part of the joined node"):
        model.predict(garden[0])


def test_a_saved_model_keeps_its_history_and_not_its_rows(garden, tmp_path):
    X, y = garden
    model = SemiNaiveBayes().fit(X, y)
    model.save(tmp_path / "m")
    copy = load(tmp_path / "m")
    with pytest.raises(ValueError, match="Give them as X= and y="):
        copy.join("leaves", "soil")
    pd.testing.assert_frame_equal(copy.join("leaves", "soil", X=X, y=y).history_, model.join("leaves", "soil").history_)
    assert_allclose(copy.predict_proba(X), model.predict_proba(X))


def test_a_join_past_the_limit_is_refused():
    X = pd.DataFrame({"a": np.arange(8000) % 4000, "b": np.arange(8000) // 2})
    model = SemiNaiveBayes(max_steps=0, categorical=["a", "b"]).fit(X, [0, 1] * 4000)
    with pytest.raises(LimitError, match="'a.b'"):
        model.join("a", "b")


def test_a_joined_node_does_not_take_a_columns_name(garden):
    X, y = garden
    model = SemiNaiveBayes(max_steps=0).fit(X.rename(columns={"soil": "leaves+growth"}), y).join("leaves", "growth")
    assert model.cpt("leaves+growth").shape == (3, 2)
    assert model.cpt("(leaves+growth)").shape == (3, 6)
