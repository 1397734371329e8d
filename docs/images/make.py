"""Redraw the manual's pictures and its gallery. terms.png is the --plot of the twenty-class run in figures.md."""

from pathlib import Path

SETUP = """import pgm_classifiers as pgmc

golf = pgmc.NaiveBayes(smoothing=0).fit(*pgmc.load_example("golf"))
day = {"outlook": "sunny", "temperature": "cool", "humidity": "high", "wind": "strong"}
X, y = pgmc.load_example("garden")"""

PICTURES = {
    "golf": ("A network with its tables", "golf.draw(cpts=True)"),
    "evidence": (
        "Posteriors, given some evidence",
        'garden = pgmc.NetworkClassifier(pgmc.load_structure("garden"), "problem")\n'
        'garden.draw(evidence={"leaves": "yellow", "season": "dry"})',
    ),
    "tan": ("Arcs as wide as their information", "pgmc.TAN().fit(X, y).draw()"),
    "difference": ("Two models' differences", "pgmc.TAN().fit(X, y).draw_difference(garden)"),
    "history": (
        "Joining and eliminating nodes",
        'pgmc.SemiNaiveBayes(max_steps=0).fit(X, y).join("wilting", "growth").eliminate("season").draw_history()',
    ),
    "chain": (
        "A chain of three labels",
        'Y = X[["wilting", "growth"]].assign(problem=y)\n'
        'pgmc.BayesianChain().fit(X[["season", "soil", "leaves"]], Y).draw()',
    ),
    "paths": (
        "One row's paths in a hierarchy",
        'pgmc.HierarchicalClassifier().fit(X, y.where(y == "healthy", "ill/" + y)).draw(X.iloc[1])',
    ),
    "waterfall": ("Weights of evidence", "golf.explain(day).plot()"),
    "sensitivity": ("Where a decision flips", 'golf.sensitivity(day, "wind", "strong", given="no").plot()'),
    "evaluation": (
        "Two models compared",
        'pgmc.evaluate([pgmc.NaiveBayes(), pgmc.TAN()], X, y, positive="fungus").plot()',
    ),
}


def make(docs: Path) -> None:
    """Each picture is the value of the last line of its code."""
    (docs / "images").mkdir(exist_ok=True)
    page = ["# Gallery", "`python docs/images/make.py` writes this page. The garden table is simulated.", _code(SETUP)]
    exec(SETUP, names := {})
    for name, (title, code) in PICTURES.items():
        before, _, last = code.rpartition("\n")
        exec(before, names)
        eval(last, names).save(docs / "images" / f"{name}.png")
        page += [f"## {title}", _code(code), f"![{title}](images/{name}.png)"]
    (docs / "gallery.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")


def _code(code: str) -> str:
    return f"```python\n{code}\n```"


if __name__ == "__main__":
    make(Path(__file__).parents[1])
