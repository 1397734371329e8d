"""Reading tables, and saving and loading models."""

import pickle
import tempfile
from functools import partial
from pathlib import Path

import joblib
import pandas as pd
import pyarrow
import pyarrow.csv
from scipy.io.arff import loadarff

import pgm_classifiers as pgmc
from tests.benchmarks.speed import shapes
from tests.benchmarks.speed.measuring import wanted
from tests.benchmarks.speed.tables import only, print_table, race
from tests.benchmarks.speed.views import fitted_models

_TABLES = ("14 rows", "2 million rows", "5,000 dense columns", "a third missing", "real values", "text")


def write_csv(frame, path, header=True):
    options = pyarrow.csv.WriteOptions(include_header=header, quoting_style="none")
    pyarrow.csv.write_csv(pyarrow.Table.from_pandas(frame), path, options)


def _write_arff(frame, path):
    kinds = {name: f"{{{','.join(shapes.WORDS)}}}" if frame[name].dtype == "str" else "numeric" for name in frame}
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in kinds.items())
    write_csv(frame, path, header=False)
    rows = path.read_text().replace(",,", ",?,").replace(",,", ",?,")
    path.write_text(f"@relation timed\n{header}@data\n{rows}".replace("\n,", "\n?,"))


_FORMATS = {
    "CSV": (".csv", write_csv, {"pandas": pd.read_csv}),
    "Parquet": (".parquet", pd.DataFrame.to_parquet, {"pandas": pd.read_parquet}),
    "ARFF": (".arff", _write_arff, {"SciPy": loadarff}),
    "Excel, 2,000 rows": (
        ".xlsx",
        lambda frame, path: frame[:2000].to_excel(path, index=False),
        {"pandas": partial(pd.read_excel, engine="calamine")},
    ),
}


def readers():
    """ARFF and Excel are not formats for the largest tables, which would take long to write."""
    cells = {}
    for row in _TABLES:
        large = row in ("2 million rows", "5,000 dense columns")
        chosen = [column for column in list(_FORMATS)[: 2 if large else None] if wanted(row, column)]
        frame = shapes.SHAPES[row]().frame if chosen else None
        for column in chosen:
            suffix, write, peers = _FORMATS[column]
            with tempfile.TemporaryDirectory() as folder:
                write(frame, path := Path(folder, "table" + suffix))
                peers = {name: only(partial(read, path)) for name, read in peers.items()}
                cells[row, column] = race(only(partial(pgmc.read_table, path)), peers)[0]
    print_table("read", cells)


def saving():
    """The peers write the same model, with no checks and no promise that another version opens it."""
    cells, columns = {}, ("save", "load")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "model.pgmc")
        pgmc.TAN().fit(*pgmc.load_example("golf")).save(path)  # for the imports
        for name, model, _, _ in fitted_models(columns):
            peers = {
                "pickle": lambda model=model: [
                    lambda: path.write_bytes(pickle.dumps(model)),
                    lambda: pickle.loads(path.read_bytes()),
                ],
                "joblib": lambda model=model: [partial(joblib.dump, model, path), partial(joblib.load, path)],
            }
            results = race(lambda model=model: [partial(model.save, path), partial(pgmc.load, path)], peers, 2)
            cells |= {(name, column): result for column, result in zip(columns, results, strict=True)}
    print_table("model", cells)
