"""Progress, warnings and errors. They go to standard error, so that standard output holds only results."""

import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Protocol

import typer

from pgm_classifiers.messages import printable

_LONG_SECONDS = 3.0


class Watch(Protocol):
    def __call__(self, share: float, stage: str = "") -> None:
        """Say what share of a step, or of one `stage` of it, is done."""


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
        once = cache(say)  # each chunk of a long file may have the same thing to say
        warnings.showwarning = lambda message, *_, **__: once(f"warning: {message}")
        try:
            yield
        except BrokenPipeError:
            raise  # the reader has all that it wants, and typer ends quietly
        except SystemError as error:  # what Numba makes of Ctrl-C at some moments
            raise (error.__cause__ if isinstance(error.__cause__, KeyboardInterrupt) else error) from None
        except (ValueError, OSError, MemoryError) as error:
            if isinstance(error, OSError) and error.filename:
                say(f"error: {error.filename}: {error.strerror}")
            else:
                say(f"error: {str(error) or 'out of memory'}")
            raise typer.Exit(1) from None


@contextmanager
def step(doing: str, drawn: bool = True) -> Iterator[Watch]:
    """A spinner with the time taken on a terminal; elsewhere one line, and only if the step is long.

    A step that reports how far it is gets a bar. One that writes to the terminal itself must not be `drawn`.
    """
    if drawn and sys.stderr.isatty():
        from rich import progress
        from rich.console import Console

        first = progress.SpinnerColumn(), progress.TextColumn("{task.description}", markup=False)
        clock, bar = progress.TimeElapsedColumn(), (progress.BarColumn(), progress.TaskProgressColumn())
        with progress.Progress(
            *first, clock, console=Console(stderr=True), transient=True, redirect_stdout=False
        ) as shown:
            task = shown.add_task(printable(doing), total=1)

            def watch(share: float, stage: str = "") -> None:
                if 0 < share < 1:
                    shown.columns = *first, *bar, clock
                shown.update(task, completed=min(share, 0.999), description=printable(doing + stage))

            yield watch
        return
    timer = threading.Timer(_LONG_SECONDS, say, [f"{doing} ..."])
    timer.start()
    try:
        yield lambda share, stage="": None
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
