import re

import numpy as np
import pandas as pd
import pytest

from pgm_classifiers import read_table
from pgm_classifiers.applications import hiv
from tests.command_line import pgmc
from tests.real_data import data_path


def write(path, rows):
    """Each row gives the cells that are not the consensus."""
    columns = ["NFV", "SQV", *(f"P{position}" for position in range(1, 100))]
    pd.DataFrame(rows, columns=columns, dtype=object).fillna("-").to_csv(path, sep="\t", index=False)
    return path


@pytest.fixture
def simulated(tmp_path):
    """D30N defeats NFV alone, L90M both drugs, and L63P neither. SQV was not always tested."""
    rng, rows = np.random.default_rng(0), []
    for d30n, l90m, l63p, tested in rng.random((200, 4)) < [0.3, 0.3, 0.5, 0.7]:
        cells = {"P30": "-N"[int(d30n)], "P90": "-M"[int(l90m)], "P63": "-P"[int(l63p)]}
        rows.append(cells | {"NFV": 1 + 9 * (d30n or l90m), "SQV": 1 + 9 * l90m if tested else "NA"})
    return write(tmp_path / "pi.txt", rows)


def test_mixtures_unread_positions_and_untested_drugs(tmp_path):
    cells = {"NFV": 3, "SQV": "NA", "P1": ".", "P10": "LI", "P46": "IL", "P63": "X", "P70": "*", "P37": "NA"}
    (isolate,), folds = hiv.read_isolates(write(tmp_path / "pi.txt", [cells]))
    assert isolate == ({"L10I", "M46I", "M46L", "N37A"}, {1, 63})
    assert hiv.mutation_table([isolate], ["L10I", "L10V", "L63P"]).astype(float).fillna(9).values.tolist() == [
        [1, 0, 9]
    ]
    assert hiv.resistance(folds).fillna(9).values.tolist() == [[1, 9]]
    assert hiv.resistance(folds, {"NFV": 3.5})["NFV"].tolist() == [0]


@pytest.mark.parametrize(("cell", "message"), [({"P5": "7"}, "P5 holds '7'"), ({"NFV": "high"}, "NFV holds 'high'")])
def test_a_bad_cell_is_named(tmp_path, cell, message):
    with pytest.raises(ValueError, match=f"{message} in data row 1"):
        hiv.read_isolates(write(tmp_path / "pi.txt", [{"NFV": 1, "SQV": 1} | cell]))


@pytest.mark.parametrize("word", ["M184V", "K90M", "L90", "L0M"])
def test_what_is_no_mutation_of_the_protease_is_named(word):
    with pytest.raises(ValueError, match=word):
        hiv.parse_mutations(f"L10I, {word}")


def test_drugs_are_ranked_with_the_mutations_behind_them(simulated):
    isolates, folds = hiv.read_isolates(simulated)
    model = hiv.fit_drugs(isolates, hiv.resistance(folds))
    ranking = hiv.rank_drugs(model, "d30n, L63P")
    assert ranking["P(works)"].round().to_dict() == {"SQV": 1, "NFV": 0}
    assert ranking.index[0] == "SQV"
    assert ranking.loc["NFV", "mutations against it"].startswith("D30N")
    with pytest.warns(UserWarning, match="I84V"):
        assert (hiv.rank_drugs(model, "I84V")["P(works)"] > 0.9).all()


def test_commands(simulated, monkeypatch):
    monkeypatch.chdir(simulated.parent)
    assert "2 drugs, 3 mutations, 200 isolates" in pgmc("hiv fit pi.txt --out m.pgmc --graph drugs.svg").output
    assert "SQV" in simulated.with_name("drugs.svg").read_text(encoding="utf-8")
    ranking = pgmc("hiv rank m.pgmc D30N L63P").stdout
    assert ranking.index("SQV") < ranking.index("NFV") < ranking.index("no clinical tool")
    assert "'SQV' lacks resistant" in pgmc("hiv fit pi.txt --out m.pgmc --cutoff sqv=20", code=1).output
    assert re.search(r"chain, from the data +1\.000", pgmc("hiv compare pi.txt --rows helped --folds 2").stdout)


def test_the_cells_give_the_mutations_that_hivdb_lists():
    path = data_path("hiv", "PI_DataSet.txt.gz")
    isolates, folds = hiv.read_isolates(path)
    assert (len(isolates), len(folds.dropna())) == (1958, 589)
    lists = read_table(path)["CompMutList"].fillna("")
    listed = [
        {usual + place + acid for usual, place, acids in re.findall(r"(\w)(\d+)([A-Z]+)", text) for acid in acids}
        for text in lists
    ]
    listed = [{name for name in names if name[-1] not in (name[0], "X")} for names in listed]
    odd = [text for own, names, text in zip(isolates, listed, lists, strict=True) if own.mutations != names]
    assert len(odd) == 5, odd  # five rows name their mutations against another consensus


def test_insertions_are_not_mixtures():
    with pytest.warns(UserWarning, match="L33INS"):
        assert hiv.parse_mutations("L33ins, L90M").mutations == {"L90M"}


def test_other_headers_are_read_and_blanks_for_the_consensus_refused(simulated):
    text = simulated.read_text(encoding="utf-8")
    simulated.write_text(text.replace("NFV", "nfv").replace("SQV", "SQV/r"), encoding="utf-8")
    assert list(hiv.read_isolates(simulated)[1]) == ["NFV", "SQV"]
    simulated.write_text(text.replace("-", ""), encoding="utf-8")
    with pytest.raises(ValueError, match="empty positions"):
        hiv.read_isolates(simulated)
