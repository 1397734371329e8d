"""How time and memory grow with the rows."""

from functools import partial

from tests.benchmarks.speed import shapes
from tests.benchmarks.speed.classifiers import COMPOUND, SINGLE
from tests.benchmarks.speed.measuring import Settings, measure, wanted
from tests.benchmarks.speed.tables import described, print_table, size

_ROWS = {"semi-naive": 5000, "conditional naive": 10_000, "ensemble": 500, "chain ensemble": 5000, "powerset": 5000}
_PREDICTED_ROWS = {"ensemble": 100_000, "chain ensemble": 20_000, "powerset": 20_000}


def growth():
    """Ten times the rows, as a multiple of the time."""
    cells, entries = {}, SINGLE | COMPOUND
    cases = {name: (entry, shapes.codes) for name, entry in entries.items()}
    cases |= {f"naive, {make.__name__}": (entries["naive"], make) for make in (shapes.real, shapes.text)}
    for name, (entry, make) in cases.items():
        if wanted(name):
            rows = _ROWS.get(name, 20_000)
            few, many = (measure(entry.contender(make(n)), [Settings.cap] * 2) for n in (rows, 10 * rows))
            cells[name, "from rows"] = f"{rows:,}"
            for column, before, after in zip(("fit", "predict"), few, many, strict=True):
                done = before.outcome == after.outcome == "done"
                cells[name, column] = f"{after.seconds / before.seconds:.1f}x" if done else described(after)
    print_table("ten times the rows", cells)


def memory():
    """What prediction holds beyond a byte for each cell and its result, which should not grow with the rows."""
    cells, shape = {}, shapes.codes(1_000_000)
    for name, entry in (SINGLE | COMPOUND).items():
        if wanted(name):
            fit, predict = entry.contender(shape.head(500))()
            fit()
            row_bytes, rows = shape.X.shape[1] + predict().nbytes / 500, _PREDICTED_ROWS.get(name, 200_000)
            jobs = [partial(predict.func, shape.X[:n]) for n in (rows, 5 * rows)]
            few, many = measure(jobs.copy, [Settings.cap] * 2)
            cells[name, "rows"] = f"{5 * rows:,}"
            cells[name, "codes and result"] = size(5 * rows * row_bytes)
            cells[name, "peak"] = size(many.peak) if many.outcome == "done" else described(many)
            cells[name, "beyond them"] = size(many.peak - 5 * rows * row_bytes) if many.outcome == "done" else ""
            cells[name, "the same, on a fifth of the rows"] = size(few.peak - rows * row_bytes)
    print_table("prediction", cells)
