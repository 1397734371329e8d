"""The commands of ``pgmc``."""

import atexit
import gc
import signal
import sys
from collections.abc import Callable

import typer

from pgm_classifiers.cli import galaxies, hiv, skin, text
from pgm_classifiers.cli.demo import demo
from pgm_classifiers.cli.draw import draw
from pgm_classifiers.cli.evaluate import evaluate
from pgm_classifiers.cli.exchange import cpts, export
from pgm_classifiers.cli.explain import explain, report, sample
from pgm_classifiers.cli.fit import fit
from pgm_classifiers.cli.options import grouped
from pgm_classifiers.cli.predict import predict
from pgm_classifiers.cli.terminal import reporting


def _group(about: str, *commands: Callable[..., None]) -> typer.Typer:
    group = typer.Typer(
        help=about, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
    )
    for command in commands:
        group.command()(reporting()(grouped(command)))
    return group


app = _group(
    "Bayesian classifiers whose models are networks that you can read, edit and draw.",
    *(demo, fit, predict, evaluate, explain, draw, report, cpts, export, sample),
)
app.add_typer(_group("Classify documents by their words.", text.fit, text.predict, text.experiment), name="text")
app.add_typer(_group("Find skin in photographs.", skin.fit, skin.detect), name="skin")
app.add_typer(_group("Rank HIV drugs by an isolate's mutations.", hiv.fit, hiv.rank, hiv.compare), name="hiv")
app.add_typer(
    _group("Find and classify galaxies.", galaxies.fit, galaxies.classify, galaxies.experiment), name="galaxies"
)


def main() -> None:
    """Imports make many lasting objects, and looking for garbage among them would take a fifth of a short run."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(128 + signal.SIGTERM))  # so that half a file is removed
    app()
