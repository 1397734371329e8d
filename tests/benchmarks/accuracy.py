"""Accuracy, log loss and fit time by stratified five-fold cross-validation.

python -m tests.benchmarks.accuracy [MODEL ...] [--sets suite|others|NAME,NAME] [--gaps FRACTION] [--each]
"""

import argparse
import time
import warnings

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.base import clone
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import pgm_classifiers as pgmc
from tests.real_data import SUITE, tabular


def forest():
    nominal = (
        OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        make_column_selector(dtype_include="category"),
    )
    return make_pipeline(
        make_column_transformer(nominal, remainder="passthrough"), RandomForestClassifier(random_state=0)
    )


MODELS = {
    "naive": lambda: pgmc.NaiveBayes(),
    "semi-naive": lambda: pgmc.SemiNaiveBayes(),
    "tan": lambda: pgmc.TAN(),
    "kdb": lambda: pgmc.KDB(),
    "aode": lambda: pgmc.AODE(),
    "naive-conditional": lambda: pgmc.NaiveBayes(objective="conditional"),
    "tan-conditional": lambda: pgmc.TAN(objective="conditional"),
    "ensemble": lambda: pgmc.NetworkEnsemble(),
    "forest": forest,
}

OTHERS = {
    "iris": lambda: datasets.load_iris(return_X_y=True),
    "wine": lambda: datasets.load_wine(return_X_y=True),
    "wdbc": lambda: datasets.load_breast_cancer(return_X_y=True),
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "moons": lambda: datasets.make_moons(300, noise=0.25, random_state=0),
    "circles": lambda: datasets.make_circles(300, noise=0.12, factor=0.6, random_state=0),
    "clusters": lambda: datasets.make_classification(500, 12, n_informative=5, n_classes=3, random_state=0),
    "few-rows": lambda: datasets.make_blobs(300, 30, centers=40, cluster_std=7, random_state=0),
    "hastie": lambda: datasets.make_hastie_10_2(1000, random_state=0),
}


def load(name):
    X, y = OTHERS[name]() if name in OTHERS else tabular(name)
    return pd.DataFrame(X).rename(columns=str), np.asarray(y)


def score(model, X, y, gaps=0.0):
    """Means over the folds, and the fit time summed. `gaps` is the share of test cells to blank."""
    folds = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        start = time.perf_counter()
        fitted = clone(model).fit(X.iloc[train], y[train])
        seconds = time.perf_counter() - start
        rows = X.iloc[test]
        posteriors = fitted.predict_proba(rows.mask(np.random.default_rng(0).random(rows.shape) < gaps))
        truth = fitted.classes_ == y[test, None]
        accuracy = truth[np.arange(len(test)), posteriors.argmax(axis=1)].mean()
        folds.append((accuracy, -np.log(np.maximum((posteriors * truth).sum(axis=1), 1e-6)).mean(), 5 * seconds))
    return pd.Series(np.mean(folds, axis=0), ["accuracy", "log loss", "fit seconds"])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--sets", default="suite")
    parser.add_argument("--gaps", type=float, default=0.0)
    parser.add_argument("--each", action="store_true", help="print every data set")
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)  # classes smaller than the folds, and values new to a fold
    names = {"suite": SUITE, "others": list(OTHERS)}.get(options.sets, options.sets.split(","))
    for model in options.models:
        clone(MODELS[model]()).fit(*load("wine"))  # loads the kernels
        scores = pd.DataFrame({name: score(MODELS[model](), *load(name), options.gaps) for name in names}).T
        if options.each:
            print(scores.round(4).to_string())
        accuracy, loss, _ = scores.mean()
        print(f"{model:18} accuracy {accuracy:.4f}  log loss {loss:.4f}  fit {scores['fit seconds'].sum():.1f} s")


if __name__ == "__main__":
    main()
