"""Hierarchical F on the published splits, and pooled area under the precision-recall curve for several paths.

python -m tests.benchmarks.hierarchies [MODEL ...] [--sets NAME,NAME] [--train-only]
"""

import argparse
import time
import warnings

import pandas as pd
from sklearn.metrics import average_precision_score

import pgm_classifiers as pgmc
from tests.oracles import node_indicators
from tests.real_data import hierarchical

SETS = ["ImCLEF07A", "ImCLEF07D", "Diatoms"]
SEVERAL_PATHS = ["cellcycle_FUN", "cellcycle_GO", "pheno_FUN"]


def conditional():
    return pgmc.NaiveBayes(objective="conditional")


MODELS = {
    "default": lambda: pgmc.HierarchicalClassifier(),
    "top-down": lambda: pgmc.HierarchicalClassifier(decode="top-down"),
    "flat": lambda: pgmc.HierarchicalClassifier(strategy="flat"),
    "conditional": lambda: pgmc.HierarchicalClassifier(conditional()),
    "flat-conditional": lambda: pgmc.HierarchicalClassifier(conditional(), strategy="flat"),
    "several-paths": lambda: pgmc.HierarchicalMultiLabel(),
}


def score(model, name, train_only):
    parts = ["train", "valid"] if name in SEVERAL_PATHS and not train_only else ["train"]
    X, y = map(pd.concat, zip(*(hierarchical(name, part) for part in parts), strict=True))
    start = time.perf_counter()
    model.fit(X, y)
    seconds = time.perf_counter() - start
    X, y = hierarchical(name, "test")
    if isinstance(model, pgmc.HierarchicalClassifier):
        return {"hierarchical F": model.score(X, y), "fit seconds": seconds}
    shares = model.predict_node_proba(X)
    # As published: without the root, nor the Gene Ontology's three top terms, which every row has.
    shares = shares.drop(columns=[model.root_, "GO0003674", "GO0005575", "GO0008150"], errors="ignore")
    truth = node_indicators(model.hierarchy_, y)[shares.columns]
    return {"pooled AUPRC": average_precision_score(truth, shares, average="micro"), "fit seconds": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=list(MODELS), help=", ".join(MODELS))
    parser.add_argument("--sets")
    parser.add_argument("--train-only", action="store_true", help="leave the validation files out of training")
    options = parser.parse_args()
    warnings.simplefilter("ignore", pgmc.UnknownValueWarning)
    for model in options.models:
        names = options.sets.split(",") if options.sets else SEVERAL_PATHS if model == "several-paths" else SETS
        scores = pd.DataFrame({name: score(MODELS[model](), name, options.train_only) for name in names})
        print(scores.rename_axis(columns=model).round(3).to_string(), flush=True)


if __name__ == "__main__":
    main()
