"""Our speed beside the peers', in one run, as the best of several tries.

python -m tests.benchmarks.speed [GROUP ...] [--rows N]
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from hiclass import LocalClassifierPerParentNode
from scipy import sparse
from skbn import AnDE, MDLPDiscretizer, MixedNB
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import chi2
from sklearn.multioutput import ClassifierChain
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import pgm_classifiers as pgmc
from tests.real_data import tabular

WORDS = np.array(["alpha", "bravo", "charlie", "delta", "echo"], object)


def codes(rows, columns=30):
    """Attributes of five states that depend on one of four classes and on their neighbour."""
    rng = np.random.default_rng(0)
    y = rng.integers(0, 4, rows)
    X = np.empty((rows, columns), np.int64)
    for j in range(columns):
        own = (rng.random(rows)[:, None] > rng.dirichlet(np.full(5, 3), 4).cumsum(axis=1)[y, :4]).sum(axis=1)
        X[:, j] = np.where(rng.random(rows) < 0.3, X[:, j - 1], own) if j else own
    return X, y


def seconds(job, budget=1.0):
    job()
    times = []
    while len(times) < 3 or sum(times) < budget:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return min(times)


def report(work, ours, peers):
    """One line: our time against the fastest of the peers' times."""
    peer = min(peers, key=peers.get)
    print(
        f"| {work} | {ours * 1e3:.3g} ms | {peer} | {peers[peer] * 1e3:.4g} ms | {peers[peer] / ours:.3g}x |",
        flush=True,
    )


def compare(work, model, peers, X, y):
    report(
        f"{work}, fit",
        seconds(lambda: model.fit(X, y)),
        {k: seconds(lambda p=p: p.fit(X, y)) for k, p in peers.items()},
    )
    compare_prediction(f"{work}, predict_proba", model, peers, X)


def compare_prediction(work, model, peers, X):
    times = {name: seconds(lambda peer=peer: peer.predict_proba(X)) for name, peer in peers.items()}
    report(work, seconds(lambda: model.predict_proba(X)), times)


def naive(rows):
    X, y = codes(rows)
    peers = {"scikit-learn": CategoricalNB(), "scikit-bayes": MixedNB(categorical_features=list(range(X.shape[1])))}
    compare("naive Bayes, codes", pgmc.NaiveBayes(), peers, X, y)


def text(rows):
    X, y = codes(rows)
    names = [f"c{j}" for j in range(X.shape[1])]
    for dtype in ("str", object):
        frame = pd.DataFrame(WORDS[X], columns=names, dtype=dtype)
        model, peers = pgmc.NaiveBayes(), {"scikit-learn": make_pipeline(OrdinalEncoder(), CategoricalNB())}
        work = f"naive Bayes, text ({frame.dtypes.iloc[0]})"
        compare(work, model, peers, frame, y)
        compare_prediction(f"{work}, one row", model, peers, frame.iloc[[0]])


def bins(rows):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 4, rows)
    X = rng.normal(size=(4, 10))[y] + rng.normal(size=(rows, 10))
    ours = seconds(lambda: pgmc.NaiveBayes(bins="mdl").fit(X, y))
    report("MDL bins, 10 columns", ours, {"scikit-bayes": seconds(lambda: MDLPDiscretizer().fit(X, y))})


def tan(rows):
    """Needs Rscript with bnlearn on the PATH (conda-forge: r-bnlearn) for the peer's lines."""
    X, y = codes(rows)
    model = pgmc.TAN()
    ours = seconds(lambda: model.fit(X, y)), seconds(lambda: model.predict_proba(X))
    if shutil.which("Rscript"):
        with tempfile.TemporaryDirectory() as folder:
            pd.DataFrame(X).add_prefix("x").assign(y=y).to_csv(Path(folder, "t.csv"), index=False)
            times = subprocess.check_output(["Rscript", Path(__file__).with_name("bnlearn.R"), Path(folder, "t.csv")])
        for work, own, theirs in zip(("fit", "predict_proba"), ours, times.split(), strict=True):
            report(f"TAN, {work}", own, {"R bnlearn": float(theirs)})
    holed = np.where(np.random.default_rng(0).random(X.shape) < 0.1, np.nan, X)
    report(
        "TAN, a tenth missing, predict_proba",
        seconds(lambda: model.predict_proba(holed)),
        {"ours, whole rows": ours[1]},
    )


def aode(rows):
    X, y = codes(rows)
    compare(
        "AODE", pgmc.AODE(), {"scikit-bayes": AnDE(n_dependence=1, categorical_features=list(range(X.shape[1])))}, X, y
    )


def semi_naive(_):
    """Needs PGMC_DATA."""
    for name in ("letter", "splice") if os.environ.get("PGMC_DATA") else ():
        X, y = tabular(name)
        tables = {
            "forest, codes": X.apply(lambda c: c.cat.codes if c.dtype == "category" else c),
            "forest, one-hot": pd.get_dummies(X),
        }
        times = {
            key: seconds(partial(RandomForestClassifier(random_state=0).fit, table, y)) for key, table in tables.items()
        }
        report(f"semi-naive, {name}, fit", seconds(partial(pgmc.SemiNaiveBayes().fit, X, y)), times)


def labelled(rows, n_labels):
    """Binary labels that each depend on an attribute and on the label before."""
    X, rng = codes(rows)[0], np.random.default_rng(1)
    Y = np.zeros((rows, n_labels), np.int8)
    for j in range(n_labels):
        Y[:, j] = X[:, j % X.shape[1]] / 2 + Y[:, j - 1] + rng.normal(size=rows) > 1.5
    return X, Y


def chain(rows):
    X, Y = labelled(rows, 10)
    model, peer = pgmc.BayesianChain(), ClassifierChain(CategoricalNB())
    for work, data in (("fit", (X, Y)), ("predict", (X,))):
        ours, theirs = (seconds(partial(getattr(each, work), *data)) for each in (model, peer))
        report(f"chain of 10 labels, {work}", ours, {"scikit-learn": theirs})
    times = {}
    for n_labels in (50, 500):
        X, Y = labelled(rows // 10, n_labels)
        times[n_labels] = seconds(partial(pgmc.BayesianChain().fit(X, Y).predict, X))
    report(
        "chain of 500 labels, a tenth of the rows, predict", times[500], {"ours, 50 labels, times 10": 10 * times[50]}
    )


def hierarchy(rows):
    """Three levels of 3, and of 8, children. A third of the attributes speak of each level."""
    for width in (3, 8):
        rng = np.random.default_rng(0)
        steps = rng.integers(0, width, (rows, 3))
        nodes = np.cumsum(steps * width ** np.arange(3), axis=1)
        shares = rng.dirichlet(np.full(5, 2), (30, width**3)).cumsum(axis=2)
        X = np.column_stack([(rng.random((rows, 1)) > shares[j, nodes[:, j % 3], :4]).sum(axis=1) for j in range(30)])
        y, model = nodes.astype(str), pgmc.HierarchicalClassifier()
        peer = LocalClassifierPerParentNode(CategoricalNB(min_categories=5))
        for work, data in (("fit", (X, y)), ("predict", (X,))):
            ours, theirs = (seconds(partial(getattr(each, work), *data)) for each in (model, peer))
            report(f"hierarchy of {width**3} leaves, {work}", ours, {"HiClass": theirs})


def selector(rows):
    """Half of `rows` documents of 100 words, drawn by Zipf's law from as many terms, in 2 and in 20 classes."""
    rng, n = np.random.default_rng(0), rows // 2
    terms = np.exp(rng.random(100 * n) * np.log(n)).astype(np.int32)
    X = sparse.csr_array((np.ones(100 * n, np.int64), (np.arange(n, dtype=np.int32).repeat(100), terms)), shape=(n, n))
    for n_classes in (2, 20):
        y = rng.integers(0, n_classes, n)
        ours = seconds(partial(pgmc.InformationGainSelector().fit, X, y))
        report(f"scoring terms, {n_classes} classes", ours, {"scikit-learn's chi2": seconds(partial(chi2, X, y))})


GROUPS = {group.__name__: group for group in (naive, text, bins, tan, aode, semi_naive, chain, hierarchy, selector)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", default=list(GROUPS), help=", ".join(GROUPS))
    parser.add_argument("--rows", type=int, default=200_000)
    options = parser.parse_args()
    print("| work | ours | fastest peer | its time | ratio |\n|---|---|---|---|---|")
    for name in options.groups:
        GROUPS[name](options.rows)


if __name__ == "__main__":
    main()
