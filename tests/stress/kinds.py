"""A model of every kind, as yet unused, and rows to give it."""

from pathlib import Path

import numpy as np

from pgm_classifiers import load, load_example

FILES = {path.stem: path for path in sorted(Path(__file__).parents[1].glob("persistence/format-1/*.pgmc"))}

_GARDEN = load_example("garden")[0][:60].assign(height=np.linspace(10, 30, 60))
_ROWS = _GARDEN.mask(np.random.default_rng(0).random(_GARDEN.shape) < 0.2)
_DOCUMENTS = ["oil rose", "wheat", "", "wheat oil oil"]


def every_model():
    return {kind: load(path) for kind, path in FILES.items()}


def answers(model):
    """Its posteriors and decisions, in a form that ``==`` compares exactly."""
    rows = _DOCUMENTS if hasattr(model, "words_") else _ROWS
    posteriors = model.predict_proba(rows)
    return np.hstack(posteriors).tolist(), np.asarray(model.predict(rows), object).tolist()
