"""``pgmc demo``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from pgm_classifiers.cli.terminal import check_output, step

_DAY = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"}


def demo(out: Annotated[Path, Option(help="Where the drawing goes.")] = Path("golf.svg")) -> None:
    """Learn the textbook golf example, print its tables and one prediction, and draw it."""
    check_output(out)
    with step("Learning the golf example (the first run also compiles the kernels)"):
        from pgm_classifiers import NaiveBayes, load_example

        X, y = load_example("golf")
        model = NaiveBayes(smoothing=0).fit(X, y)
        posterior = dict(zip(model.classes_, model.predict_proba(_DAY)[0], strict=True))
        model.draw(cpts=True).save(out)
    print(f"Naive Bayes on {len(X)} days of golf, with smoothing=0: each probability is a plain fraction.\n")
    for name in (y.name, *X):
        print(f"P({name})" if name == y.name else f"P({name} | {y.name})")
        print(_table(model.cpt(name), model.counts(name)), end="\n\n")
    print("A new day:", ", ".join(f"{name}={state}" for name, state in _DAY.items()))
    for label, probability in posterior.items():
        print(f"  P({y.name}={label}) = {probability:.6f}")
    print(f"  Prediction: {model.predict(_DAY)[0]}\n\nThe drawing is in {out}.")


def _table(cpt: Any, counts: Any) -> str:
    fractions = counts.astype(int).astype(str).add("/" + counts.sum(axis=1).astype(int).astype(str), axis=0)
    cells = (fractions + cpt.map(" = {:.3f}".format)).rename_axis(index=None, columns=None)
    return cells.to_string(index=cpt.index.name is not None, col_space=14)
