"""Explanations, drawings and reports."""

import tempfile
from functools import partial
from pathlib import Path

import pgm_classifiers as pgmc
from tests.benchmarks.speed import shapes
from tests.benchmarks.speed.measuring import wanted
from tests.benchmarks.speed.tables import only, print_table, race

_MODELS = {
    "TAN, 14 rows": (pgmc.TAN, shapes.SHAPES["14 rows"], "y"),
    "TAN, a third missing": (pgmc.TAN, shapes.holed, "y"),
    **{
        f"naive, {name}": (pgmc.NaiveBayes, shapes.SHAPES[name], "y")
        for name in ("5,000 dense columns", "100,000 sparse columns", "1,000 classes", "10,000 states")
    },
    "chain of 10 labels": (pgmc.BayesianChain, partial(shapes.codes, 20_000), "labels"),
    "hierarchy of 27 leaves": (pgmc.HierarchicalClassifier, partial(shapes.codes, 20_000), "levels"),
}


def fitted_models(columns):
    """Models of many sizes, each with its name, its rows and their targets."""
    for name, (kind, make, target) in _MODELS.items():
        if any(wanted(name, column) for column in columns):
            shape = make()
            y = getattr(shape, target)
            yield name, kind().fit(shape.X, y), shape.X, y


def views():
    cells = {}
    with tempfile.TemporaryDirectory() as folder:
        jobs = {
            "explain": lambda model, X, y: model.explain(X[:1]).text(),
            "importance": lambda model, X, y: model.importance(),
            "draw": lambda model, X, y: model.draw().svg(),
            "report on 1,000 rows": lambda model, X, y: model.report(Path(folder, "report.html"), X[:1000], y[:1000]),
        }
        golf = pgmc.load_example("golf")
        for job in jobs.values():  # for the imports
            job(pgmc.TAN().fit(*golf), *golf)
        for name, model, X, y in fitted_models(jobs):
            for column, job in jobs.items():
                if wanted(name, column) and hasattr(model, column.split()[0]):
                    cells[name, column] = race(only(partial(job, model, X, y)), {})[0]
    print_table("model", cells)
