import io
from pathlib import Path

import pandas as pd
import pytest

from tests.command_line import pgmc


@pytest.fixture(autouse=True)
def model(folder):
    pgmc("fit golf.csv --target play --smoothing 0 --out m.pgmc")


def test_a_row_or_given_values():
    assert "P(outlook=overcast | play)" in pgmc("explain m.pgmc golf.csv --row 3 --plot w.svg").stdout
    assert "log odds" in Path("w.svg").read_text()
    output = pgmc("explain m.pgmc --given Outlook=sunny --fractions --format latex").stdout
    assert all(part in output for part in (r"\begin{tabular}", "2/9 = 0.222", "Worth observing next"))
    assert "Its states are" in pgmc("explain m.pgmc --given outlook=fog", code=1).stderr
    assert "Give the case" in pgmc("explain m.pgmc", code=1).stderr


def test_drawings_with_evidence_and_differences():
    pgmc("draw m.pgmc --given outlook=sunny")
    assert "= sunny" in Path("m.svg").read_text()
    pgmc("fit golf.csv --target play --model tan --out t.pgmc")
    pgmc("draw m.pgmc --versus t.pgmc")
    assert "only in B, TAN()" in Path("m.svg").read_text()


def test_report_and_sample():
    pgmc("report m.pgmc golf.csv")
    assert "geometric mean" in Path("m.html").read_text(encoding="utf-8")
    rows = pd.read_csv(io.StringIO(pgmc("sample m.pgmc --rows 300 --seed 1").stdout))
    assert (len(rows), set(rows["play"][rows["outlook"] == "overcast"])) == (300, {"yes"})
