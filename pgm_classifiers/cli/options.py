"""The arguments that several commands share."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, is_dataclass
from enum import StrEnum
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import pgm_classifiers
from pgm_classifiers.cli.terminal import step
from pgm_classifiers.messages import listing

Data = Annotated[Path, Argument(metavar="DATA", help="CSV, Excel, Parquet or ARFF; - for CSV on standard input.")]
SavedModel = Annotated[Path, Argument(metavar="MODEL", help="A saved model, a network's file or a workbook.")]
NetworkTarget = Annotated[str | None, Option("--target", help="The node to predict, if MODEL is a network's file.")]
Member = Annotated[str | None, Option(help="One classifier inside the model: by its number from 0, label or node.")]


class Format(StrEnum):
    TEXT = "text"
    HTML = "html"
    LATEX = "latex"


Typesetting = Annotated[Format, Option("--format", help="How to print.")]


@dataclass(frozen=True)
class FileOptions:
    """How to read a table."""

    sep: Annotated[str | None, Option(help="The character between CSV cells. By default, the header's.")] = None
    decimal: Annotated[str, Option(help="The decimal mark in CSV.")] = "."
    encoding: Annotated[str, Option(help="The file's text encoding, such as cp1252.")] = "utf-8"
    skip_rows: Annotated[int, Option(min=0, help="Lines above the header.")] = 0
    header: Annotated[bool, Option(help="Without one, the columns are 'column 1', 'column 2', ...")] = True
    sheet: Annotated[str | None, Option(help="The sheet of a spreadsheet. By default, the first.")] = None

    def read(self, path: Path, **options: Any) -> Any:
        """The table, with its rows counted as a person counts them."""
        with step(f"Reading {path}"):
            table = pgm_classifiers.read_table(path, **asdict(self), **options)
        table.index += 1
        return table

    def read_for(self, classifiers: list[Any], path: Path) -> Any:
        """The table, typed and named as some models have their columns."""
        if any(hasattr(classifier, "words_") for classifier in classifiers):
            raise ValueError("This model classifies documents: use 'pgmc text predict'.")
        variables = {str(name): variable for each in classifiers for name, variable in each.variables_.items()}
        return self.read(path, variables=variables).rename(columns={key: v.name for key, v in variables.items()})


def check_columns(path: Path, table: Any, names: list[str]) -> None:
    if absent := [name for name in names if name not in table]:
        raise ValueError(f"{path} has no column {listing(absent)}. Its columns are {listing(table, 50)}.")


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let a command take a dataclass of options: typer sees its fields, and the command one object."""
    own = signature(command).parameters
    groups: dict[str, Any] = {name: p.annotation for name, p in own.items() if is_dataclass(p.annotation)}
    fields = {name: signature(group).parameters for name, group in groups.items()}

    @wraps(command)
    def run(**values: Any) -> None:
        made = {name: groups[name](**{field: values.pop(field) for field in fields[name]}) for name in groups}
        command(**values, **made)

    flat = [*(p for name, p in own.items() if name not in groups), *(p for f in fields.values() for p in f.values())]
    vars(run)["__signature__"] = signature(command).replace(
        parameters=[parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in flat]
    )
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run
