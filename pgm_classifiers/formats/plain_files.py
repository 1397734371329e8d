"""Open a file that may be compressed, and name it in whatever goes wrong."""

import csv
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pandas.io.common import get_handle

from pgm_classifiers.atomic import PathLike


def read_text(path: PathLike, encoding: str) -> str:
    with get_handle(Path(path), "rb", compression="infer", is_text=False) as file:
        return file.handle.read().decode(encoding).removeprefix("\ufeff")


@contextmanager
def naming(path: PathLike, encoding: str) -> Iterator[None]:
    """Turn what reading a bad file raises into a ValueError that names it."""
    try:
        yield
    except UnicodeError as error:
        raise ValueError(
            f"{path} is not {encoding} text ({error}). Name its encoding (encoding=, --encoding), such as "
            "cp1252 or utf-16, or save it as UTF-8."
        ) from None
    except OSError as error:
        if error.errno is not None:
            raise
        raise ValueError(f"{path}: {error}") from None
    except (ValueError, LookupError, EOFError, csv.Error, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise ValueError(f"{path}: {error}") from None
