"""Time and peak memory of pgmc on files of 20 million rows. It needs Linux, and 5 GB in the temporary folder.

python -m tests.benchmarks.long_files [--rows N] [--keep FOLDER]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODELS = {
    "naive Bayes": "--model naive --target kind",
    "TAN": "--model tan --target kind",
    "KDB": "--model kdb --target kind",
    "AODE": "--model aode --target kind",
    "chain of 5 labels": " ".join(["--model chain", *(f"--target label{j}" for j in range(5))]),
    "hierarchy of 27 leaves": "--model hierarchical --target path",
}
TARGETS = ["kind", "path", *(f"label{j}" for j in range(5))]


def write(folder, n_rows):
    """Ten columns of codes, six of words and four of real numbers, each telling of one step of a path."""
    import numpy as np
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    rng, words = np.random.default_rng(0), pa.array(["alpha", "bravo", "charlie", "delta", "echo"])
    paths = pa.array([f"a{k // 9}/b{k // 3}/c{k}" for k in range(27)])

    def rows(n):
        leaf = rng.integers(0, 27, n)
        steps = [leaf // 9, leaf // 3 % 3, leaf % 3]
        codes = [np.where(rng.random(n) < 0.3, steps[j % 3], rng.integers(0, 5, n)) for j in range(16)]
        columns = {f"x{j}": own if j < 10 else words.take(own) for j, own in enumerate(codes)}
        columns |= {f"real{j}": (steps[j % 3] + rng.normal(size=n)).round(4) for j in range(4)}
        columns |= {f"label{j}": (steps[j % 3] + rng.normal(size=n) > 1).astype(int) for j in range(5)}
        return pa.table(columns | {"kind": words.take(steps[0]), "path": paths.take(leaf)})

    schema, plain = rows(1).schema, pa.csv.WriteOptions(quoting_style="none")
    with (
        pa.csv.CSVWriter(f"{folder}/t.csv", schema, write_options=plain) as text,
        pa.parquet.ParquetWriter(f"{folder}/t.parquet", schema) as parquet,
    ):
        for start in range(0, n_rows, 10**6):
            text.write_table(table := rows(min(10**6, n_rows - start)))
            parquet.write_table(table)


def measured(arguments):
    start = time.perf_counter()
    process = subprocess.Popen([Path(sys.executable).with_name("pgmc"), *arguments], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    return "failed" if status else f"{time.perf_counter() - start:.0f} s, {usage.ru_maxrss / 1024:.0f} MB"


def report(folder):
    print("| model | fit, CSV | predict, CSV | fit, Parquet | predict, Parquet |\n|---|---|---|---|---|")
    for name, options in MODELS.items():
        cells, drops = [], [f"--drop={target}" for target in TARGETS if target not in options.split()]
        for data in (f"{folder}/t.csv", f"{folder}/t.parquet"):
            cells.append(measured(["fit", data, *options.split(), *drops, "--out", f"{folder}/m.pgmc"]))
            cells.append(measured(["predict", f"{folder}/m.pgmc", data, "--out", f"{folder}/p.csv"]))
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--keep", help="a folder for the files, which a later run finds there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or scratch
        if not Path(folder, "t.csv").exists():  # in another process: a child's peak counts its parent's memory
            script = f"from tests.benchmarks.long_files import write; write({folder!r}, {options.rows})"
            subprocess.run([sys.executable, "-c", script], check=True)
        report(folder)


if __name__ == "__main__":
    main()
