import re
from html import unescape

import numpy as np
import pytest

from pgm_classifiers import HierarchicalClassifier, HierarchicalMultiLabel, NaiveBayes


def texts(drawing):
    return [unescape(text) for text in re.findall(r"<text[^>]*>([^<]*)</text>", drawing.svg())]


def test_a_row_shows_local_probabilities_and_scores():
    X, y = {"same": ["x"] * 20}, ["<a>"] * 8 + ["b/c"] * 3 + ["b/d"] * 9
    model = HierarchicalClassifier(NaiveBayes(smoothing=0)).fit(X, y)
    assert {"<a>", ".400", ".600", ".250", ".750", ".150", ".450"} <= set(texts(model.draw({"same": "x"})))
    assert model.draw({"same": "x"}).graph.source.count("fontcolor=white") == 3
    assert {"20 rows", "12 rows", "3 rows"} <= set(texts(model.draw()))
    assert "<a>" not in texts(model.draw(node="b"))
    with pytest.raises(ValueError, match="no node 'z'"):
        model.draw(node="z")


@pytest.mark.parametrize("kind", [HierarchicalClassifier, HierarchicalMultiLabel])
def test_thousands_of_nodes_draw_as_a_part(kind):
    paths = [f"{a}/{b}/{c}" for a in range(13) for b in range(13) for c in range(13)]
    model = kind(hierarchy=paths).fit(np.eye(3), ["12/12/12", "12/12/12", "5/5/5"])
    for drawing in (model.draw(), model.draw([1, 0, 0])):
        assert any(text.startswith("The 40 of 2,380 nodes") for text in texts(drawing))
        assert texts(drawing).count("12") >= 3
