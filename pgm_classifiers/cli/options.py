"""The arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Data = Annotated[Path, Argument(metavar="DATA", help="A CSV or ARFF file, plain or compressed.")]
SavedModel = Annotated[Path, Argument(metavar="MODEL", help="A file that 'pgmc fit' wrote.")]
Sep = Annotated[str | None, Option(help="The character between CSV cells. By default, the one that the header uses.")]
Decimal = Annotated[str, Option(help="The decimal mark in CSV.")]
Encoding = Annotated[str, Option(help="The file's text encoding, such as cp1252 or utf-16.")]
SkipRows = Annotated[int, Option(min=0, help="Lines above the CSV header.")]
