"""``pgmc demo``."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pgm_classifiers.cli.terminal import check_outputs, show, step

_DAY = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"}


def demo(
    out: Annotated[Path, Option(help="Where the drawing goes, with the report beside it.")] = Path("golf.svg"),
) -> None:
    """Learn the textbook golf example, print its tables and one prediction, draw it, and write its report."""
    page = out.with_suffix(".html")
    check_outputs((out, page))
    with step("Learning the golf example (the first run also compiles the kernels)"):
        from pgm_classifiers import NaiveBayes, load_example

        X, y = load_example("golf")
        model = NaiveBayes(smoothing=0).fit(X, y)
        explanation = model.explain(_DAY, fractions=True)
        model.draw(cpts=True).save(out)
        model.report(page)
    show(
        f"Naive Bayes on {len(X)} days of golf, with smoothing=0: each probability is a plain fraction.",
        *(model.format_cpt(name, fractions=True).text() for name in (y.name, *X)),
        f"A new day: {', '.join(f'{name}={state}' for name, state in _DAY.items())}",
        explanation.text(),
        "\n".join(f"P({y.name}={label}) = {share:.6f}" for label, share in explanation.posterior.items()),
        f"The drawing is in {out}, and the report in {page}.",
    )
