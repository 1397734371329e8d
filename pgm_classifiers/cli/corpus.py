"""From files and the options about them to documents."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import pgm_classifiers
from pgm_classifiers.cli.options import FileOptions
from pgm_classifiers.cli.terminal import say, step
from pgm_classifiers.messages import listing


@dataclass(frozen=True)
class CorpusOptions:
    """Where a table has its documents."""

    column: Annotated[str, Option(help="A table's column of texts.")] = "text"
    target: Annotated[str, Option(help="A table's column of classes.")] = "label"

    def read(self, paths: list[Path], file: FileOptions) -> Any:
        with step(f"Reading {paths[0]}"):
            import pandas as pd

            options = {"text": self.column, "label": self.target, **asdict(file)}
            return pd.concat([pgm_classifiers.read_documents(path, **options) for path in paths])

    def read_labelled(self, paths: list[Path], file: FileOptions) -> Any:
        """Documents that all have a class, without repeats."""
        documents = self.read(paths, file)
        if "label" not in documents:
            raise ValueError(f"{paths[0]} gives no classes: use a folder for each class, or name a column (--target).")
        if (gaps := documents.index[documents["label"].isna()]).size:
            raise ValueError(f"{' and '.join(map(str, paths))}: no class for the documents {listing(gaps, 5)}.")
        distinct = pgm_classifiers.without_repeats(documents)
        if len(distinct) < len(documents):
            say(f"Left out {len(documents) - len(distinct):,} repeated documents.")
        return distinct
