"""Exact match and micro F1 on the seven multi-label sets.

python -m tests.benchmarks.multilabel [MODEL ...] [--sets NAME,NAME]
"""

import argparse
import time
import warnings
from collections import Counter

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold

import pgm_classifiers as pgmc
from tests.real_data import data_path

SETS = ["emotions", "flags", "scene", "yeast", "medical", "enron", "hiv"]
DRUGS = ["FPV", "ATV", "IDV", "LPV", "NFV", "SQV", "TPV", "DRV"]


def conditional():
    return pgmc.NaiveBayes(objective="conditional")


MODELS = {
    "binary-relevance": lambda: pgmc.BinaryRelevance(),
    "chain": lambda: pgmc.BayesianChain(),
    "chain-greedy": lambda: pgmc.BayesianChain(decode="greedy"),
    "chain-ensemble": lambda: pgmc.ChainEnsemble(),
    "powerset": lambda: pgmc.LabelPowerset(),
    "multidimensional": lambda: pgmc.MultidimensionalNetwork(),
    "chain-conditional": lambda: pgmc.BayesianChain(conditional()),
    "dag-conditional": lambda: pgmc.BayesianChain(conditional(), graph="dag", max_parents=3),
    "powerset-conditional": lambda: pgmc.LabelPowerset(conditional()),
}


def hiv():
    """The isolates tested against all eight drugs; resistant at 3-fold; an attribute for each mutation seen 5 times."""
    table = pd.read_csv(data_path("hiv", "PI_DataSet.txt.gz"), sep="\t").dropna(subset=DRUGS).reset_index(drop=True)
    cells = table[[f"P{position}" for position in range(1, 100)]].fillna("").to_dict("records")
    mutations = [{name + acid for name, acids in row.items() for acid in acids if acid.isalpha()} for row in cells]
    common = sorted(name for name, seen in Counter(m for row in mutations for m in row).items() if seen >= 5)
    return pd.DataFrame([[m in row for m in common] for row in mutations], columns=common), (table[DRUGS] >= 3).astype(
        int
    )


def splits(name):
    if name == "hiv":
        X, Y = hiv()
        folds = KFold(5, shuffle=True, random_state=0).split(X)
        return [(X.iloc[train], Y.iloc[train], X.iloc[test], Y.iloc[test]) for train, test in folds]
    files = (next(data_path("multilabel", "mulan").glob(f"{name}-{part}.arff*")) for part in ("train", "test"))
    return [tuple(table for file in files for table in pgmc.read_multilabel(file))]


def score(make, folds):
    scores = []
    for X, Y, new, truth in folds:
        start = time.perf_counter()
        predicted = make().fit(X, Y).predict(new)
        exact = (predicted == truth.to_numpy()).all(axis=1).mean()
        scores.append((exact, f1_score(truth, predicted, average="micro"), time.perf_counter() - start))
    return np.mean(scores, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--sets", default=",".join(SETS))
    options = parser.parse_args()
    warnings.simplefilter("ignore", pgmc.UnknownValueWarning)
    data = {name: splits(name) for name in options.sets.split(",")}
    for model in options.models:
        scores = pd.DataFrame(
            {n: score(MODELS[model], f) for n, f in data.items()}, ["exact match", "micro F1", "seconds"]
        )
        print(scores.assign(mean=scores.mean(axis=1)).rename_axis(columns=model).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
