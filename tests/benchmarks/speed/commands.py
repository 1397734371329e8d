"""``pgmc``, from the start of its process to the end."""

import sys
import tempfile
from pathlib import Path

from tests.benchmarks.speed import shapes
from tests.benchmarks.speed.files import write_csv
from tests.benchmarks.speed.measuring import Program, Settings, wanted
from tests.benchmarks.speed.tables import only, print_table, race

_PGMC = Path(sys.executable).with_name("pgmc")
_SCRIPT = sys.executable, Path(__file__).with_name("script.py")


def commands():
    cells = {}
    with tempfile.TemporaryDirectory() as folder:  # for the kernels that only the commands use
        write_csv(shapes.codes(20_000).frame, data := Path(folder, "table.csv"))
        Program([_PGMC, "fit", data, "--target", "y", "--out", Path(folder, "model.pgmc")])()
    for row in filter(wanted, ("14 rows", "2 million rows", "5,000 dense columns", "text")):
        with tempfile.TemporaryDirectory() as folder:
            cells |= {(row, column): result for column, result in _timed(shapes.SHAPES[row](), Path(folder))}
    print_table("pgmc", cells)
    print_table("first use", _demo() if wanted("demo") else {})


def _demo():
    """Each first run has a new folder for the kernels."""
    with tempfile.TemporaryDirectory() as folder:
        demo = [_PGMC, "demo", "--out", Path(folder, "golf.svg")]
        first = Program(["sh", "-c", 'NUMBA_CACHE_DIR=$(mktemp -d -p "$0") exec "$@"', folder, *demo])
        importing = {"`import pgmpy.models`": only(Program([sys.executable, "-c", "import pgmpy.models"]))}
        Program(demo)()
        return {
            ("`pgmc demo`", "first run"): race(only(first), {}, cap=2 * Settings.cap)[0],
            ("`pgmc demo`", "later runs"): race(only(Program(demo)), importing)[0],
        }


def _timed(shape, folder):
    data, model = folder / "table.csv", folder / "model.pgmc"
    write_csv(shape.frame, data)
    ours = [["fit", data, "--target", "y", "--out", model], ["predict", model, data]]
    if len(shape.y) <= 100:
        ours += [["explain", model, data, "--row", "1"], ["draw", model], ["report", model]]
    script = [Program([*_SCRIPT, command, data, folder / "model.pickle"]) for command in ("fit", "predict")]
    results = race(
        lambda: [Program([_PGMC, *own]) for own in ours], {"script": lambda: script}, len(ours), cap=2 * Settings.cap
    )
    return zip((own[0] for own in ours), results, strict=True)
