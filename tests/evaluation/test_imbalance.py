import numpy as np
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import TunedThresholdClassifierCV

from pgm_classifiers import AODE, TAN, NaiveBayes, SemiNaiveBayes, evaluate, load, tune_threshold, with_threshold


@pytest.fixture
def rare():
    rng = np.random.default_rng(0)
    y = np.where(np.arange(1500) % 25 == 0, "ill", "well")
    return rng.normal(size=(1500, 3)) + 0.8 * (y == "ill")[:, None], y


def test_every_remedy_raises_the_geometric_mean(rare):
    remedies = {
        "none": NaiveBayes(),
        "prior": NaiveBayes(class_prior="uniform"),
        "costs": NaiveBayes(costs={"ill": {"well": 24}}),
        "oversample": NaiveBayes(oversample=1),
        "tuned": tune_threshold(NaiveBayes()),
        "copies": make_pipeline(RandomOverSampler(random_state=0), NaiveBayes(bins=5)),
        "smote": make_pipeline(SMOTE(random_state=0), NaiveBayes(bins=5)),
    }
    scores = evaluate(remedies, *rare, cv=3).scores.loc["geometric mean"]
    assert scores["prior":"smote"].min() > 0.65 > 0.4 > scores["none"]


@pytest.mark.parametrize(("share", "copies"), [(1, 24), (0.25, 6), (0, 1)])
def test_oversampling_equals_repeating_rows(rare, share, copies):
    X, y = rare
    rows, options = np.arange(1500).repeat(np.where(y == "ill", copies, 1)), {"smoothing": 0, "bins": [0.0, 1.0]}
    expected = NaiveBayes(**options).fit(X[rows], y[rows]).predict_proba(X)
    assert_allclose(NaiveBayes(oversample=share, **options).fit(X, y).predict_proba(X), expected)


@pytest.mark.parametrize("kind", [TAN, SemiNaiveBayes])
def test_oversampling_learns_the_rest_from_the_original_rows(rare, kind):
    plain, balanced = (kind(oversample=share).fit(*rare) for share in (None, 1))
    assert plain.variables_ == balanced.variables_
    assert all(plain.cpt(name).equals(balanced.cpt(name)) for name in plain.network_.successors("class"))
    assert balanced.cpt("class").to_numpy().tolist() == [[0.5, 0.5]]
    with pytest.raises(ValueError, match="keep one"):
        kind(oversample=1, class_prior="uniform").fit(*rare)


@pytest.mark.parametrize(
    "tuned",
    [
        tune_threshold(AODE(), "F"),
        TunedThresholdClassifierCV(TAN(), scoring=make_scorer(f1_score, pos_label="ill"), random_state=0),
    ],
    ids=["ours", "scikit-learn's"],
)
def test_a_tuned_threshold_becomes_costs(rare, tuned, tmp_path):
    X, y = rare
    with_threshold(tuned.fit(X, y)).save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict(X), tuned.predict(X))
    assert (tuned.predict(X) != tuned.estimator_.predict(X)).any()


def test_tuning_needs_two_classes_of_two_rows():
    X = np.arange(8)[:, None]
    assert tune_threshold(NaiveBayes()).fit(X // 6, list("aaaaaabb")).predict([[1]]).tolist() == ["b"]
    with pytest.raises(ValueError, match=r"'b \(1\)'"):
        tune_threshold(NaiveBayes()).fit(X, list("aaaaaaab"))
