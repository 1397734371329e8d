import io
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pgm_classifiers import NaiveBayes, load
from tests.command_line import pgmc
from tests.real_data import data_path

pytestmark = pytest.mark.filterwarnings("default::UserWarning")


def test_demo():
    output = pgmc("demo").stdout
    assert "P(play=no) = 0.795417" in output
    assert "3/9 = 0.333" in output
    assert "outlook" in Path("golf.svg").read_text()
    assert "NaiveBayes for play" in Path("golf.html").read_text(encoding="utf-8")


def test_fit_predict_draw(golf):
    pgmc("fit golf.csv --target play --smoothing 1 --out m.pgmc")
    result = pgmc("predict m.pgmc golf.csv --proba --keep wind")
    table, model = pd.read_csv(io.StringIO(result.stdout)), NaiveBayes(smoothing=1).fit(*golf)
    assert list(table) == ["wind", "play", "P(no)", "P(yes)"]
    assert table["play"].tolist() == model.predict(golf[0]).tolist()
    assert_allclose(table.iloc[:, 2:], model.predict_proba(golf[0]))
    assert "Accuracy 0.9286" in result.stderr
    pgmc("draw m.pgmc --cpts")
    assert "overcast" in Path("m.svg").read_text()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("semi-naive --set forced=true --set validation=0.3", "SemiNaiveBayes(forced=True, validation=0.3)"),
        ("tan --set root=wind --objective conditional", "TAN(objective='conditional', root='wind')"),
        ("kdb --set k=1 --set max-width=None", "KDB(k=1, max_width=None)"),
        ("aode", "AODE()"),
        ("ensemble", "NetworkEnsemble()"),
    ],
)
def test_every_model(options, expected):
    pgmc(f"fit golf.csv --target play --out m.pgmc --model {options}")
    assert repr(load("m.pgmc")) == expected
    assert len(pgmc("predict m.pgmc golf.csv").stdout.splitlines()) == 15
    pgmc("draw m.pgmc --cpts")
    assert "play" in Path("m.svg").read_text()
    pgmc("draw m.pgmc --history", code=0 if "Semi" in expected else 1)
    pgmc("draw m.pgmc --member 3", code=0 if expected.endswith("()") else 1)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", "BayesianChain(base=NaiveBayes())"),
        ("--model tan --set decode=greedy", "BayesianChain(base=TAN(), decode='greedy')"),
        ("--model powerset --base aode --smoothing 1", "LabelPowerset(base=AODE(smoothing=1))"),
        ("--model binary-relevance", "BinaryRelevance(base=NaiveBayes())"),
        ("--model chain-ensemble", "ChainEnsemble(chain=BayesianChain(base=NaiveBayes()))"),
        ("--model multidimensional --bins 3", "MultidimensionalNetwork(bins=3)"),
    ],
)
def test_several_targets(golf, options, expected):
    pgmc(f"fit golf.csv --target play --target humidity --out m.pgmc {options}")
    model, result = load("m.pgmc"), pgmc("predict m.pgmc golf.csv --proba --unknown error")
    table = pd.read_csv(io.StringIO(result.stdout))
    assert repr(model) == expected
    assert table[["play", "humidity"]].to_numpy().tolist() == model.predict(golf[0]).tolist()
    assert_allclose(table["P(humidity=normal)"], model.predict_proba(golf[0])[1][:, 1])
    assert f"Exact match {model.score(golf[0], golf[0][['humidity']].assign(play=golf[1])):.4f}" in result.stderr
    assert pd.read_csv(io.StringIO(pgmc("predict m.pgmc golf.csv --known play").stdout))["play"].equals(golf[1])
    pgmc("draw m.pgmc")


def test_a_mulan_file_needs_no_target():
    pgmc("fit --out m.pgmc", data_path("multilabel", "mulan", "flags-train.arff"))
    result = pgmc("predict m.pgmc", data_path("multilabel", "mulan", "flags-test.arff"))
    assert result.stdout.startswith("red,green,blue,yellow,white,black,orange\n")
    assert float(result.stderr.partition("Exact match ")[2].split()[0]) > 0.1


def test_columns_can_be_dropped_weights_or_codes():
    Path("t.csv").write_text("zip,note,n,y\n" + "".join(f"{i},x,2,{i % 2}\n" for i in range(100, 112)))
    pgmc("fit t.csv --target y --drop note --weight n --categorical zip --out m.pgmc")
    assert load("m.pgmc").counts("zip").shape == (2, 12)
    assert load("m.pgmc").counts("y").to_numpy().tolist() == [[12, 12]]
    assert pgmc("predict m.pgmc t.csv").stdout.startswith("y\n0\n1\n")


def test_an_unknown_value_is_one_line_beside_the_results():
    pgmc("fit golf.csv --target play --out m.pgmc")
    Path("new.csv").write_text("wind,outlook,humidity,temperature\nweak,fog,,\n")
    result = pgmc("predict m.pgmc new.csv")
    assert result.stdout == "play\nyes\n"
    assert result.stderr == "warning: Unknown values were treated as missing in column 'outlook': 'fog' (row 1).\n"
    assert "'fog'" in pgmc("predict m.pgmc new.csv --unknown error", code=1).stderr


def test_a_label_is_never_a_formula():
    Path("t.csv").write_text("a,=y\np,=1+1\nq,+\nr,-\n")
    pgmc("fit t.csv --target =y --smoothing 0 --out m.pgmc")
    assert pgmc("predict m.pgmc t.csv").stdout == "'=y\n'=1+1\n+\n-\n"
    assert pgmc("predict m.pgmc t.csv --raw").stdout == "=y\n=1+1\n+\n-\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit none.csv --target play --out m", "none.csv: No such file"),
        ("fit golf.csv --target Play --out m", "golf.csv has no column 'Play'"),
        ("fit golf.csv --target play --out golf.csv", "also an input"),
        ("fit golf.csv --target play --out nowhere/m", "no folder nowhere"),
        ("fit golf.csv --target play --out m --smoothing lots", "smoothing must be"),
        ("fit golf.csv --out m", "--target"),
        ("fit golf.csv --target play --out m --model tan --set required=5", "list of (parent, child) pairs"),
        ("predict golf.csv golf.csv", "golf.csv is not a model"),
        ("demo --out golf.txt", "Cannot tell the format"),
    ],
)
def test_errors_are_one_line_and_write_nothing(command, message):
    result = pgmc(command, code=1)
    assert (result.stdout, result.stderr.count("\n")) == ("", 1)
    assert message in result.stderr
    assert [path.name for path in Path().iterdir()] == ["golf.csv"]


def test_help_loads_no_heavy_library():
    script = """
import sys
from pgm_classifiers.cli.app import app
app(["--help"], standalone_mode=False)
print(*sys.modules)
"""
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "predict" in words
    assert not {"numpy", "pandas", "numba", "pgmpy", "sklearn", "networkx"} & set(words)


def test_adult():
    pgmc("fit --target class --out m.pgmc", data_path("tabular", "adult.arff.gz"))
    result = pgmc("predict m.pgmc", data_path("tabular", "adult.test.arff.gz"))
    assert len(result.stdout.splitlines()) == 1 + 16281
    assert float(result.stderr.partition("Accuracy ")[2].split()[0]) >= 0.83
