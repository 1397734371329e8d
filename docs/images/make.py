"""Redraw the manual's pictures. terms.png is the --plot of the twenty-class experiment in figures.md."""

from pathlib import Path

from pgm_classifiers import (
    TAN,
    BayesianChain,
    HierarchicalClassifier,
    NaiveBayes,
    SemiNaiveBayes,
    evaluate,
    load_example,
)

HERE = Path(__file__).parent

NaiveBayes(smoothing=0).fit(*load_example("golf")).draw(cpts=True).save(HERE / "golf.png")
by_hand = SemiNaiveBayes(max_steps=0).fit(*load_example("garden")).join("wilting", "growth").eliminate("season")
by_hand.draw_history().save(HERE / "history.png")
X, y = load_example("garden")
chain = BayesianChain().fit(X[["season", "soil", "leaves"]], X[["wilting", "growth"]].assign(problem=y))
chain.draw().save(HERE / "chain.png")
HierarchicalClassifier().fit(X, y.where(y == "healthy", "ill/" + y)).draw(X.iloc[1]).save(HERE / "paths.png")
evaluate([NaiveBayes(), TAN()], X, y, positive="fungus").plot().save(HERE / "evaluation.png")
