"""The page as a browser has it."""

import json
import os
import re
import shutil
import subprocess
from html import unescape

import pandas as pd
import pytest

import pgm_classifiers as pgmc

HOSTILE = ["<script>document.title='run'</script>", '"><img src=x onerror=alert(1)>', "</svg></table>", "año 年 $x$"]
PROBE = """<script>addEventListener("load", () => { document.body.textContent = JSON.stringify({
  title: document.title, text: document.body.innerText + [...document.querySelectorAll("svg")].map(s => s.textContent),
  foreign: document.querySelectorAll("body script, img, iframe, link, object").length,
  pictures: document.querySelectorAll("figure > svg").length,
  too_wide: document.documentElement.scrollWidth > innerWidth,
  fetched: performance.getEntriesByType("resource").length }) })</script>"""


def in_browser(page):
    """What Chromium makes of the page, without its content security policy, so that escaping alone must hold."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    page.write_text(re.sub(r"<meta http-equiv[^>]*>", PROBE, page.read_text(encoding="utf-8")), encoding="utf-8")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += " disable-sync dump-dom window-size=1280,800" + " no-sandbox" * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    command = [
        chromium,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={page.parent / 'profile'}",
        page.as_uri(),
    ]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=60).stdout.decode()
    return json.loads(unescape(re.search(r"<body>(.*)</body>", dom, re.DOTALL)[1]))


def test_hostile_names_stay_text(tmp_path):
    X = pd.DataFrame(dict.fromkeys(HOSTILE[1:], HOSTILE * 6))
    y = pd.Series(HOSTILE * 6, name=HOSTILE[0])
    page = pgmc.SemiNaiveBayes().fit(X, y).report(tmp_path / "r.html", X, y)
    assert "default-src 'none'" in page.read_text(encoding="utf-8")
    seen = in_browser(page)
    assert seen["title"] == f"SemiNaiveBayes for {HOSTILE[0]}"
    assert all(name in seen["text"] for name in HOSTILE)
    assert [seen[key] for key in ("foreign", "pictures", "too_wide", "fetched")] == [0, 3, False, 0]


X, Y = pgmc.load_example("garden")
LABELS, PATHS = X[["wilting"]].assign(problem=Y), Y.where(Y == "healthy", "ill/" + Y)


@pytest.mark.parametrize(
    ("model", "y", "words"),
    [
        (pgmc.KDB(objective="conditional"), Y, "up to 2 of those"),
        (pgmc.AODE(), Y, "The network of 4"),
        (pgmc.NetworkEnsemble(n_members=2), Y, "Each of 2 members"),
        (pgmc.BayesianChain(), LABELS, "Arcs among the labels"),
        (pgmc.ChainEnsemble(), LABELS, "own root"),
        (pgmc.LabelPowerset(), LABELS, "Each combination"),
        (pgmc.MultidimensionalNetwork(), LABELS, "BIC chose"),
        (pgmc.HierarchicalClassifier(), PATHS, "hierarchical F"),
        (pgmc.HierarchicalMultiLabel(pgmc.NaiveBayes()), PATHS, "binary classifier"),
        (pgmc.TextClassifier(), Y, "The chosen words"),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else "",
)
def test_every_kind_of_model(model, y, words, tmp_path):
    rows = X["leaves"] + " " + X["soil"] if isinstance(model, pgmc.TextClassifier) else X.drop(columns="wilting")
    page = model.fit(rows, y).report(tmp_path / "r.html", rows, y).read_text(encoding="utf-8")
    assert all(part in page for part in (words, "<svg", "majority", "<caption>P("))
    assert not re.search(r"""(src|href)=["']?(https?:|//)""", page)
