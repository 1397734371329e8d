"""Progress, warnings and errors. They go to standard error, so that standard output holds only results."""

import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from pgm_classifiers.messages import printable

_LONG_SECONDS = 3.0


def say(message: object) -> None:
    """One line, with no control characters from a user's file in it."""
    print(printable(message), file=sys.stderr)


def show(*blocks: str) -> None:
    """Results to read, on standard output, with a blank line between them."""
    print("\n\n".join("\n".join(map(printable, block.split("\n"))) for block in blocks))


@contextmanager
def reporting() -> Iterator[None]:
    """Show warnings and expected errors as single lines, and exit with 1 on an error."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            yield
        except BrokenPipeError:
            raise  # the reader has all that it wants, and typer ends quietly
        except (ValueError, OSError, MemoryError) as error:
            if isinstance(error, OSError) and error.filename:
                say(f"error: {error.filename}: {error.strerror}")
            else:
                say(f"error: {str(error) or 'out of memory'}")
            raise typer.Exit(1) from None


@contextmanager
def step(doing: str) -> Iterator[None]:
    """A spinner with the time taken on a terminal; elsewhere one line, and only if the step is long."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
        with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
            progress.add_task(doing)
            yield
        return
    timer = threading.Timer(_LONG_SECONDS, say, [f"{doing} ..."])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


@contextmanager
def blaming(path: object) -> Iterator[None]:
    """Name the file whose rows an error is about."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def check_outputs(outputs: Iterable[Path | None], *inputs: Path | None) -> None:
    """Refuse, before any work, to write over an input or another output, or into a folder that is not there."""
    given = [out for out in outputs if out is not None]
    for place, out in enumerate(given):
        if any(path is not None and out.exists() and path.exists() and out.samefile(path) for path in inputs):
            raise ValueError(f"{out} is also an input; choose another name for the output.")
        if out.is_dir() or not out.parent.is_dir():
            raise ValueError(f"{out} is a folder." if out.is_dir() else f"{out}: there is no folder {out.parent}.")
        if any(out.resolve() == other.resolve() for other in given[:place]):
            raise ValueError(f"{out} is named for two outputs; give each its own name.")
