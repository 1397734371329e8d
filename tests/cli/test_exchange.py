import io
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from typer.testing import CliRunner

from pgm_classifiers import load
from pgm_classifiers.cli.app import app
from tests.command_line import pgmc
from tests.real_data import data_path


def shares(command, *more):
    return pd.read_csv(io.StringIO(pgmc(f"predict --proba {command}", *more).stdout)).iloc[:, 1:]


@pytest.mark.parametrize("name", ["m.bif", "m.bifxml", "m.net", "m.xdsl", "m.xlsx"])
def test_a_file_is_a_model(name):
    pgmc("fit golf.csv --target play --model tan --out m.pgmc")
    pgmc(f"{'cpts' if name == 'm.xlsx' else 'export'} m.pgmc --out {name}")
    pgmc(f"fit --expert {name} --out alone.pgmc")
    pgmc(f"fit golf.csv --network {name} --out kept.pgmc")
    for model in (name, "alone.pgmc", "kept.pgmc"):
        assert_allclose(shares(f"{model} golf.csv"), shares("m.pgmc golf.csv"), atol=1e-9)
    assert "geometric mean" in pgmc(f"evaluate {name} golf.csv").stdout


def test_the_experts_loop():
    pgmc("fit golf.csv --target play --out m.pgmc")
    pgmc("cpts m.pgmc --blank --out t.xlsx")
    assert "t.xlsx: The network has no whole table" in pgmc("predict t.xlsx golf.csv", code=1).stderr
    book = openpyxl.load_workbook("t.xlsx")
    book["wind"]["B6"], book["wind"]["C6"] = 90, 10
    book.save("t.xlsx")
    pgmc("fit golf.csv --expert t.xlsx --expert-weight 1 --out e.pgmc")
    assert load("e.pgmc").cpt("wind").loc["yes"].tolist() == pytest.approx([0.39, 0.61])
    assert "yes   *0.390  *0.610" in pgmc("cpts e.pgmc").stdout
    assert pgmc("cpts e.pgmc --compare").stdout == pgmc("cpts m.pgmc --expert t.xlsx --out c.csv").stdout
    assert pd.read_csv("c.csv")["given"].tolist() == ["play=yes"]
    assert "also an input" in pgmc("fit golf.csv --expert t.xlsx --out t.xlsx", code=1).stderr


def test_an_experts_states_say_how_training_rows_are_read():
    Path("a.csv").write_text("land,y\nNA,1\nEU,0\n")
    pgmc("fit a.csv --target y --text land --out m.pgmc")
    pgmc("cpts m.pgmc --out t.xlsx")
    pgmc("fit a.csv --expert t.xlsx --out e.pgmc")
    assert load("e.pgmc").counts("land")["NA"].tolist() == [0, 1]


def test_a_published_network_with_and_without_a_target():
    alarm = data_path("networks", "alarm.bif")
    Path("rows.csv").write_text("history,Cvp\ntrue,low\n")
    assert "--target" in pgmc("predict", alarm, "rows.csv", code=1).stderr
    pgmc("export --out a.xdsl", alarm)
    found = shares("--target LVFAILURE a.xdsl rows.csv")
    assert_allclose(found, shares("--target LVFAILURE", alarm, "rows.csv"))
    assert found["P(TRUE)"][0] > 0.9
    pgmc("draw a.xdsl")
    assert "LVFAILURE" in Path("a.svg").read_text()


def test_standard_input_and_other_tables(golf):
    table = golf[0].assign(play=golf[1])
    table.to_excel("g.xlsx", index=False), table.to_parquet("g.parquet")
    result = CliRunner().invoke(app, ["fit", "-", "--target", "play", "--out", "m.pgmc"], table.to_csv(index=False))
    assert result.exit_code == 0
    for name in ("g.xlsx", "g.parquet"):
        pgmc(f"fit {name} --target play --out n.pgmc")
        assert shares(f"n.pgmc {name}").equals(shares("m.pgmc golf.csv"))
