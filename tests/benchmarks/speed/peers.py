"""Other libraries' ways to do our jobs. Each function gives contenders by name, which fit and then predict."""

import os
import shutil
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from hiclass import LocalClassifierPerParentNode
from pgmpy.models import DiscreteBayesianNetwork
from pyagrum.skbn import createBNClassifier
from skbn import AnDE, MixedNB
from sklearn.linear_model import LogisticRegression
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.naive_bayes import BernoulliNB, CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, OneHotEncoder, OrdinalEncoder


def fitting(model, shape, target="y", method="predict_proba"):
    """The contender of an estimator."""

    def jobs():
        yield partial(model.fit, shape.X, getattr(shape, target))
        yield partial(getattr(model, method), shape.questions)

    return jobs


def on_codes(shape, *steps):
    """An estimator behind what turns a shape's values into codes. The peers cannot sum a gap out: it is a state."""
    encoders = {
        "text": OrdinalEncoder(),
        "real": KBinsDiscretizer(10, encode="ordinal"),
        "gaps": FunctionTransformer(lambda X: np.nan_to_num(X, nan=shape.n_states)),
        "categories": FunctionTransformer(lambda X: np.column_stack([X[name].cat.codes for name in X])),
    }
    steps = [encoders[shape.kind], *steps] if shape.kind in encoders else steps
    return make_pipeline(*steps) if len(steps) > 1 else steps[0]


def _naive(shape):
    n_states = {"real": 10, "gaps": shape.n_states + 1}.get(shape.kind, shape.n_states)
    return BernoulliNB() if shape.kind == "sparse" else CategoricalNB(min_categories=n_states)


def _scikit_bayes(shape, kind):
    model = on_codes(shape, kind(categorical_features=list(range(shape.X.shape[1]))))
    return {} if shape.kind == "sparse" else {"scikit-bayes": fitting(model, shape)}


def _bnlearn(shape, learner):
    """R reads the codes from a file, and takes the place of the measured process."""

    def jobs():
        with tempfile.TemporaryFile() as file:
            for column in (*np.asarray(shape.X).T, shape.y):
                column.astype(np.int32).tofile(file)
            file.seek(0)
            os.dup2(file.fileno(), 0)
        sizes = len(shape.y), shape.X.shape[1]
        os.execvp("Rscript", ["Rscript", Path(__file__).with_name("bnlearn.R"), learner, *map(str, sizes)])

    return {"bnlearn": jobs} if shape.kind in ("codes", "categories") and shutil.which("Rscript") else {}


def naive(shape):
    peers = {"scikit-learn": fitting(on_codes(shape, _naive(shape)), shape)}
    return peers | _scikit_bayes(shape, MixedNB) | _bnlearn(shape, "naive.bayes")


def tan(shape):
    peers = _bnlearn(shape, "tree.bayes")
    if not peers and shape.kind in ("codes", "text", "real"):
        peers["pyAgrum"] = fitting(createBNClassifier(learningMethod="TAN", prior="Smoothing"), shape)
    return peers


def aode(shape):
    return _scikit_bayes(shape, AnDE)


def conditional(shape):
    """Logistic regression on the states is the same model as a conditionally fitted naive Bayes."""
    steps = [] if shape.kind == "sparse" else [OneHotEncoder()]
    return {"logistic regression": fitting(on_codes(shape, *steps, LogisticRegression()), shape)}


def star(shape):
    """The arcs of naive Bayes over a shape's frame."""
    return [("y", name) for name in shape.frame.columns[:-1]]


def network(shape):
    def jobs():
        frame, models = shape.frame, []
        arcs, questions = star(shape), frame.iloc[: shape.asked, :-1]
        yield lambda: models.append(DiscreteBayesianNetwork(arcs).fit(frame))
        yield partial(models[0].predict_probability, questions)

    return _bnlearn(shape, "naive.bayes") or {"pgmpy": jobs}


def chain(shape):
    return {"scikit-learn": fitting(on_codes(shape, ClassifierChain(_naive(shape))), shape, "labels", "predict")}


def binary_relevance(shape):
    return {"scikit-learn": fitting(on_codes(shape, MultiOutputClassifier(_naive(shape))), shape, "labels", "predict")}


def powerset(shape):
    def jobs():
        model, Y = on_codes(shape, _naive(shape)), pd.DataFrame(shape.labels)
        yield lambda: model.fit(shape.X, Y.groupby(list(Y)).ngroup())
        yield partial(model.predict, shape.questions)

    return {"scikit-learn": jobs}


def hierarchy(shape):
    model = on_codes(shape, LocalClassifierPerParentNode(_naive(shape)))
    return {"HiClass": fitting(model, shape, "levels", "predict")}
