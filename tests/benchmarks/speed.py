"""Our speed beside the peers', in one run, as the best of several tries.

python -m tests.benchmarks.speed [GROUP ...] [--rows N]
"""

import argparse
import time

import numpy as np
import pandas as pd
from skbn import MDLPDiscretizer, MixedNB
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import pgm_classifiers as pgmc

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
        f"| {work} | {ours * 1e3:.3g} ms | {peer} | {peers[peer] * 1e3:.4g} ms | {peers[peer] / ours:.1f}x |",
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


GROUPS = {group.__name__: group for group in (naive, text, bins)}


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
