"""The remedies for imbalance, as means over tables in which one rare class stands against the rest.

python -m tests.benchmarks.imbalance
"""

import pandas as pd
from imblearn.over_sampling import RandomOverSampler
from imblearn.pipeline import make_pipeline

import pgm_classifiers as pgmc
from tests.real_data import tabular

RARE = {
    "car": "good",
    "glass": "vehic wind float",
    "hepatitis": "DIE",
    "hypothyroid": "primary_hypothyroid",
    "letter": "H",
    "primary-tumor": "kidney",
    "segment": "window",
    "vehicle": "van",
}
REMEDIES = {
    "none": pgmc.TAN(),
    "oversample=1": pgmc.TAN(oversample=1),
    "threshold for the geometric mean": pgmc.tune_threshold(pgmc.TAN()),
    "threshold for F": pgmc.tune_threshold(pgmc.TAN(), "F"),
    "RandomOverSampler": make_pipeline(RandomOverSampler(random_state=0), pgmc.TAN()),
}


def main():
    scores = []
    for name, rare in RARE.items():
        X, y = tabular(name)
        scores.append(pgmc.evaluate(REMEDIES, X, y == rare, positive=True).scores)
    measures = ["geometric mean", "F", "accuracy", "ROC area", "log loss"]
    print(pd.concat(scores).groupby("measure").mean().loc[measures].T.round(3).to_string())


if __name__ == "__main__":
    main()
