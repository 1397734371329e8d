import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pgm_classifiers import NaiveBayes, load

X = pd.DataFrame({"a": list("pqpq")})


@pytest.mark.parametrize(
    "y",
    [
        np.array([3, 1, 3, 1], np.int16),
        np.array([3.0, 1, 3, 1]),
        np.array([True, False, True, False]),
        np.array(["10", "9", "10", "9"]),
        np.array(["b", 1, "b", 1], object),
        pd.Series(["b", "a", "b", "a"]),
        pd.Series([3, 1, 3, 1], dtype="Int64"),
        pd.Series(pd.Categorical([3, 1, 3, 1], [3, 2, 1])),
        pd.cut([9, 1, 9, 1], [0, 5, 10]),
    ],
)
def test_labels_come_back_as_they_went_in(y, tmp_path):
    model = NaiveBayes().partial_fit(X, y).partial_fit(X, y)
    model.save(tmp_path / "m")
    for predicted in (model.predict(X), load(tmp_path / "m").predict(X)):
        assert_array_equal(predicted, np.asarray(y), strict=True)
    assert len(model.classes_) == 2


def test_a_row_without_a_class_is_named():
    with pytest.raises(ValueError, match="row 'c' has no class"):
        NaiveBayes().fit(X.set_axis(list("abcd")), ["x", "y", None, "y"])


@pytest.mark.parametrize("weight", [-1, np.nan, np.inf])
def test_a_bad_weight_is_named(weight):
    with pytest.raises(ValueError, match="in row 2"):
        NaiveBayes().fit(X, [0, 1, 0, 1], [1, 1, weight, 1])


def test_a_class_of_no_weight_is_not_a_class():
    assert NaiveBayes().fit(X, ["a", "b", "c", "b"], [0, 1, 1, 1]).classes_.tolist() == ["b", "c"]
