"""How time and memory grow with the rows."""

from functools import partial

from tests.benchmarks.speed import shapes
from tests.benchmarks.speed.classifiers import COMPOUND, SINGLE
from tests.benchmarks.speed.measuring import Settings, measure, wanted
from tests.benchmarks.speed.tables import described, print_table, size

_ROWS = {
    "semi-naive": (10_000, 200_000),
    "conditional naive": (10_000, 200_000),
    "ensemble": (1000, 50_000),
    "AODE": (100_000, 30_000),
    "powerset": (20_000, 10_000),
    "chain ensemble": (20_000, 2000),
    "several paths": (300, 20_000),
    "naive, real": (50_000, 200_000),
    "naive, text": (30_000, 30_000),
}
"""The fewer rows to fit and to predict, where they are not 100,000."""


def scaling():
    """Ten times the rows as a multiple of the time, and what prediction holds beyond a byte a cell and its result."""
    cells, largest = {}, shapes.codes(2_000_000)
    cases = {name: (entry, lambda: largest) for name, entry in (SINGLE | COMPOUND).items() if name != "plain naive"}
    cases["naive, real"] = SINGLE["naive"], partial(shapes.real, 2_000_000)
    cases["naive, text"] = SINGLE["naive"], partial(shapes.text, 300_000)
    for name, (entry, make) in cases.items():
        if wanted(name):
            found = _scaled(entry, make(), *_ROWS.get(name, (100_000, 100_000)))
            cells |= {(name, column): text for column, text in found.items()}
    print_table("ten times the rows", cells)


def _scaled(entry, shape, fitted, predicted):
    fits = _both(lambda rows: next(entry.contender(shape.head(rows))()), fitted)
    fit, predict = entry.contender(shape.head(500))()
    fit()
    row_bytes = shape.X.shape[1] + predict().nbytes / 500
    predictions = _both(lambda rows: partial(predict.func, shape.X[:rows]), predicted)
    spare = (size(own.peak - n * predicted * row_bytes) for own, n in zip(predictions, (1, 10), strict=True))
    return {
        "fit, from rows": f"{fitted:,}",
        "fit time": _growth(*fits),
        "predict, from rows": f"{predicted:,}",
        "predict time": _growth(*predictions),
        "codes and result": size(10 * predicted * row_bytes),
        "memory beyond them": " to ".join(spare) if predictions[1].outcome == "done" else "",
    }


def _both(job_on, rows):
    return [measure(lambda n=n: [job_on(n)], [Settings.cap])[0] for n in (rows, 10 * rows)]


def _growth(few, many):
    return f"{many.seconds / few.seconds:.1f}x" if few.outcome == many.outcome == "done" else described(many)
