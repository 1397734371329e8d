"""The tables and networks that come with the package."""

from pathlib import Path
from typing import Any

import pandas as pd

from pgm_classifiers.formats.tables import read_table
from pgm_classifiers.messages import check_choice


def load_example(name: str) -> tuple[pd.DataFrame, pd.Series]:
    """The attributes and the class of a bundled table: ``"golf"`` or ``"garden"``.

    >>> X, y = load_example("golf")
    >>> list(X), y.name
    (['outlook', 'temperature', 'humidity', 'wind'], 'play')
    """
    table = read_table(_bundled("datasets", name, ".csv"))
    return table.iloc[:, :-1], table.iloc[:, -1]


def load_structure(name: str) -> Any:
    """A bundled pgmpy network with illustrative tables: ``"garden"``."""
    from pgmpy.readwrite import BIFReader

    return BIFReader(string=_bundled("structures", name, ".bif").read_text(encoding="utf-8")).get_model()


def _bundled(folder: str, name: str, suffix: str) -> Path:
    """A wheel has the data folders inside the package, and a checkout has them beside it."""
    package = Path(__file__).parents[1]
    home = package / folder if (package / folder).is_dir() else package.parent / folder
    check_choice("name", name, sorted(path.stem for path in home.glob(f"*{suffix}")))
    return home / f"{name}{suffix}"
