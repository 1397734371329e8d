"""The commands of ``pgmc``."""

import typer

from pgm_classifiers.cli.demo import demo
from pgm_classifiers.cli.draw import draw
from pgm_classifiers.cli.fit import fit
from pgm_classifiers.cli.options import grouped
from pgm_classifiers.cli.predict import predict
from pgm_classifiers.cli.terminal import reporting

app = typer.Typer(
    help="Bayesian classifiers whose models are networks that you can read, edit and draw.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (demo, fit, predict, draw):
    app.command()(reporting()(grouped(command)))
