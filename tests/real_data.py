"""The public data sets, found through PGMC_DATA."""

import os
from functools import cache
from pathlib import Path

import pytest

from pgm_classifiers import read_table

SUITE = """
anneal audiology breast-cancer car credit-a credit-g diabetes glass heart-c hepatitis hypothyroid ionosphere kr-vs-kp
letter lymph mushroom nursery primary-tumor segment soybean splice tic-tac-toe vehicle vote
""".split()  # noqa: SIM905


def data_path(*parts):
    """A path under PGMC_DATA. Skips the calling test if the data is not there."""
    folder = os.environ.get("PGMC_DATA", "")
    if not folder or not Path(folder).is_dir():
        pytest.skip("PGMC_DATA does not name the data folder")
    return Path(folder, *parts)


@cache
def tabular(name):
    """The attributes and the class of one table. Splice loses its identifier, as it did for the peers."""
    table = read_table(next(data_path("tabular").glob(f"{name}.arff*")))
    return table.iloc[:, :-1].drop(columns="Instance_name", errors="ignore"), table.iloc[:, -1]


@cache
def hierarchical(name, part):
    """The attributes and the labels of one part (train, valid or test) of a Clus data set."""
    files = data_path("hierarchical").glob(f"{name}*")
    table = read_table(next(file for file in files if part in file.name.lower()))
    return table.iloc[:, :-1], table.iloc[:, -1]
