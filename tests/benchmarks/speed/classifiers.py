"""Every classifier on every shape, and the selector."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import networkx as nx
import pandas as pd
from skbn import MDLPDiscretizer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.feature_selection import SelectKBest, chi2
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline

import pgm_classifiers as pgmc
from tests.benchmarks.speed import peers, shapes
from tests.benchmarks.speed.measuring import Settings, wanted
from tests.benchmarks.speed.peers import fitting
from tests.benchmarks.speed.tables import only, print_table, race
from tests.real_data import tabular


class Entry(NamedTuple):
    make: Callable
    peers: Callable | None = None
    target: str = "y"

    def contender(self, shape):
        return fitting(self.make(), shape, self.target, "predict_proba" if self.target == "y" else "predict")

    def race(self, shape, patient=False):
        getattr(shape, self.target)  # made once, for all the contenders
        return race(self.contender(shape), self.peers(shape) if self.peers else {}, 2, patient)


SINGLE = {
    "naive": Entry(pgmc.NaiveBayes, peers.naive),
    "plain naive": Entry(partial(pgmc.NaiveBayes, smoothing=1, bins=10), peers.naive),
    "TAN": Entry(pgmc.TAN, peers.tan),
    "KDB": Entry(pgmc.KDB),
    "AODE": Entry(pgmc.AODE, peers.aode),
    "semi-naive": Entry(pgmc.SemiNaiveBayes),
    "conditional naive": Entry(partial(pgmc.NaiveBayes, objective="conditional"), peers.conditional),
    "ensemble": Entry(pgmc.NetworkEnsemble),
}
COMPOUND = {
    "chain": Entry(pgmc.BayesianChain, peers.chain, "labels"),
    "binary relevance": Entry(pgmc.BinaryRelevance, peers.binary_relevance, "labels"),
    "powerset": Entry(pgmc.LabelPowerset, peers.powerset, "labels"),
    "multidimensional": Entry(pgmc.MultidimensionalNetwork, target="labels"),
    "chain ensemble": Entry(pgmc.ChainEnsemble, target="labels"),
    "hierarchy": Entry(pgmc.HierarchicalClassifier, peers.hierarchy, "levels"),
    "several paths": Entry(pgmc.HierarchicalMultiLabel, target="paths"),
}


def warm_up():
    """Load or compile the kernels here, so that every forked process has them."""
    small = shapes.text(60), shapes.real(60, 3), shapes.holed(60), shapes.presence(60, 55), shapes.codes(60, 3)
    for shape in (*small, shapes.many_states(1000, 130), shapes.codes(600, 3, 130)):
        for entry in (SINGLE | COMPOUND).values():
            for job in entry.contender(replace(shape, n_labels=3, width=2))():
                job()
    for shape in (shapes.codes(5000), shapes.text(5000), shapes.codes(5000, 30, 130), shapes.codes(1000, 3, 130, 200)):
        pgmc.TAN().fit(shape.X, shape.y).predict(shape.X)
    pgmc.InformationGainSelector().fit(small[3].X, small[3].y)


def single():
    _every_shape(SINGLE)


def compound():
    _every_shape(COMPOUND)


def _every_shape(entries):
    fits, predictions = {}, {}
    for row, make in shapes.SHAPES.items():
        chosen = {column: entry for column, entry in entries.items() if wanted(row, column)}
        shape, raced = make() if chosen else None, {}
        for column, entry in chosen.items():
            if entry.peers in raced:
                alone = entry._replace(peers=None).race(shape)
                results = [old._replace(ours=new.ours) for old, new in zip(raced[entry.peers], alone, strict=True)]
            else:
                results = entry.race(shape, patient=row == shapes.USUAL)
            raced |= {entry.peers: results} if entry.peers else {}
            fit, predictions[row, column] = results
            if shape.asked is None:
                fits[row, column] = fit
    print_table("fit", fits)
    print_table("predict", predictions)


def special():
    """What the tables of every shape leave out."""
    conditional = Entry(partial(pgmc.TAN, objective="conditional"))
    cases = {
        "naive Bayes, text as `str`": lambda: SINGLE["naive"].race(shapes.text(), True),
        "naive Bayes, text as objects": lambda: SINGLE["naive"].race(shapes.text(dtype=object), True),
        "MDL bins, 10 real columns": _bins,
        "TAN, a tenth missing": lambda: Entry(pgmc.TAN).race(shapes.holed(200_000, 0.1)),
        "conditional TAN, 20,000 rows": lambda: conditional.race(shapes.codes(20_000)),
        "ensemble, 2,000 rows": lambda: SINGLE["ensemble"].race(shapes.codes(2000)),
        "a given network": _given_network,
        "chain of 50 labels, 20,000 rows": partial(_long_chain, 50),
        "chain of 500 labels, 20,000 rows": partial(_long_chain, 500),
        "hierarchy of 512 leaves": _large_hierarchy,
        "selector, 100,000 terms and documents, 2 classes": partial(_selector, 2),
        "selector, 100,000 terms and documents, 20 classes": partial(_selector, 20),
        "text classifier, 10,000 documents": _documents,
    }
    if os.environ.get("PGMC_DATA"):
        cases |= {f"semi-naive, {name}": partial(_semi_naive, name) for name in ("letter", "splice")}
    results = {row: zip(("fit", "predict"), case(), strict=False) for row, case in cases.items() if wanted(row)}
    print_table("work", {(row, column): result for row, own in results.items() for column, result in own})


def _long_chain(n_labels):
    shape = replace(shapes.codes(20_000), n_labels=n_labels)
    return race(COMPOUND["chain"].contender(shape), {}, 2, cap=2 * Settings.cap)


def _large_hierarchy():
    shape, entry = replace(shapes.codes(n_classes=512), width=8), COMPOUND["hierarchy"]
    return race(entry.contender(shape), entry.peers(shape), 2, patient=True)


def _bins():
    shape = shapes.real()
    peer = {"scikit-bayes": only(partial(MDLPDiscretizer().fit, shape.X, shape.y))}
    return race(only(partial(pgmc.NaiveBayes(bins="mdl").fit, shape.X, shape.y)), peer, patient=True)


def _given_network():
    shape = shapes.codes()
    model = pgmc.NetworkClassifier(nx.DiGraph(peers.star(shape)), "y")
    return race(fitting(model, replace(shape, X=shape.frame.drop(columns="y"))), peers.network(shape), 2)


def _selector(n_classes):
    shape = shapes.terms(100_000, n_classes=n_classes)
    ours = partial(pgmc.InformationGainSelector().fit, shape.X, shape.y)
    return race(only(ours), {"`chi2`": only(partial(chi2, shape.X, shape.y))})


def _documents():
    shape, peer = shapes.documents(), make_pipeline(CountVectorizer(), SelectKBest(chi2, k=800), BernoulliNB())
    return race(fitting(pgmc.TextClassifier(), shape), {"scikit-learn": fitting(peer, shape)}, 2)


def _semi_naive(name):
    X, y = tabular(name)
    tables = {
        "random forest": X.apply(lambda column: column.cat.codes if column.dtype == "category" else column),
        "random forest, one-hot": pd.get_dummies(X),
    }
    forests = {key: only(partial(RandomForestClassifier(random_state=0).fit, own, y)) for key, own in tables.items()}
    return race(only(partial(pgmc.SemiNaiveBayes().fit, X, y)), forests, patient=True)
