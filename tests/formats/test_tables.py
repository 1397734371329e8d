import gzip

import numpy as np
import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from pgm_classifiers import NaiveBayes, read_table
from tests.real_data import data_path

CLEAN = "name,size,code,ok\nñu,1.5,01,true\nNone,?,02,FALSE\n,3,NA,true\n"
ARFF = """% a comment
@RELATION r
@attribute\t'the colour' { red, 'dark blue', '?', unused }
@attribute n INTEGER
@attribute when date "yyyy-MM-dd"
@data
'dark blue', 2.5, 2020-01-01
'?', ?, ?
?, 1, ?
{1 7, 2 x}
"""


@pytest.fixture
def read(tmp_path):
    def read(content, name="t.csv", **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, **options)

    return read


def test_types_and_gaps(read):
    expected = {
        "name": ["ñu", "None", None],
        "size": [1.5, np.nan, 3],
        "code": ["01", "02", None],
        "ok": [True, False, True],
    }
    assert_frame_equal(read(CLEAN), pd.DataFrame(expected))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.replace(",", ";"), {}),
        (CLEAN.replace(",", "\t"), {}),
        (CLEAN.replace(",", " , "), {}),
        (CLEAN.replace(",01", ', "01"'), {}),
        (CLEAN.replace("\n", "\r\n"), {}),
        (CLEAN.replace("\n", "\r"), {}),
        (CLEAN.replace("\n", ",\n"), {}),
        ("\n" + CLEAN.replace("\n", "\n,,,\n  \n"), {}),
        (CLEAN.encode("utf-8-sig"), {}),
        (CLEAN.encode("utf-16"), {}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (CLEAN.replace(",", "\t"), {"sep": "\\t", "name": "t.tsv"}),
        (CLEAN.replace(",", ";").replace(".", ","), {"decimal": ","}),
        ("Animals\n" + CLEAN, {"skip_rows": 1}),
        (gzip.compress(CLEAN.encode(), mtime=0), {"name": "t.csv.gz"}),
    ],
)
def test_other_ways_to_save_the_same_table(read, content, options):
    assert_frame_equal(read(content, **options), read(CLEAN))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("a,b\n1,2\n\n3\n", "line 4 has 1 cell"),
        ("a,b\n1,2,3\n", "line 2 has 3 cell"),
        ('a,b\n1,"x\n2,y\n', "line 2.*quote"),
        ("a,a\n1,2\n", "more than one column is called 'a'"),
        ("Animals\n" + CLEAN, "--skip-rows"),
        ("Animals\n" + CLEAN.replace(",", ";"), "--skip-rows"),
        ("Animals,,,\n" + CLEAN, "--skip-rows"),
        ("a;b\n1,5;x\n", "'a' is numeric.*'1,5'.*--decimal"),
        ("a,b\n1.5,x\n2.5,x\ntwo,x\n", "'a' is numeric, but data row 3 holds 'two'.*--text"),
        ("a;b\n1,5;x\n2,5;x\n3,5;x\nk.A.;x\n", "'a' is numeric"),
        ("a\n" + "1\n2\n" * 60 + "l\nO\n", "'a' is numeric.*'l'"),
        (CLEAN.encode("cp1252"), "--encoding"),
    ],
)
def test_what_is_ambiguous_is_named(read, content, message):
    with pytest.raises(ValueError, match=f"t.csv.*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("cells", "odd"), [(["2", "3", "4", "5more"], "5more"), ([*map(str, range(80, 99)), "089"], "089")]
)
def test_numbers_that_stay_text_are_pointed_out(read, cells, odd):
    with pytest.warns(UserWarning, match=f"'a' was read as text.*'{odd}' in data row {len(cells)}"):
        assert read("\n".join(["a", *cells]))["a"].tolist() == cells
    assert read("\n".join(["a", *cells]), text=["a"])["a"].tolist() == cells


def test_a_comma_in_a_name_is_no_separator(read):
    assert read("Height, cm;class\n1,5;a\n", decimal=",").to_dict("list") == {"Height, cm": [1.5], "class": ["a"]}


def test_rows_for_a_model_are_typed_as_in_training(read):
    X = pd.DataFrame({"land": ["NA", "EU"], "code": ["1", "1x"], "size": [0.5, 1.5]})
    variables = NaiveBayes().fit(X, [0, 1]).variables_
    rows = read("key,land,code,size\n7,NA,1,01\n", variables=variables)
    assert rows.to_dict("records") == [{"key": "7", "land": "NA", "code": "1", "size": 1}]
    with pytest.raises(ValueError, match="'size' is numeric.*'big'"):
        read("size\nbig\n", variables=variables)


def test_arff(read):
    table = read(ARFF, "t.arff")
    assert table["the colour"].cat.categories.tolist() == ["red", "dark blue", "?", "unused"]
    assert table["the colour"].cat.codes.tolist() == [1, 2, -1, 0]
    assert table["n"].fillna(-1).tolist() == [2.5, -1, 1, 7]
    assert_frame_equal(read(ARFF.replace("\n", "\r\n"), "t.ARFF"), table)


@pytest.mark.parametrize("row", ["green, 1, ?", "red, 5%", "red, x, ?"])
def test_a_bad_arff_row_is_named(read, row):
    with pytest.raises(ValueError, match="t.arff.*line 11"):
        read(ARFF + row, "t.arff")


@pytest.mark.parametrize(
    ("name", "shape", "gaps"),
    [("adult.arff.gz", (32561, 15), 4262), ("anneal.arff", (898, 39), 0), ("soybean.arff", (683, 36), 2337)],
)
def test_published_tables(name, shape, gaps):
    table = read_table(data_path("tabular", name))
    assert (table.shape, table.isna().sum(axis=None)) == (shape, gaps)


def test_text_columns_stay_as_written(read):
    assert read("land,n\nNA,1\n,2\n", text=["land"])["land"].fillna("gap").tolist() == ["NA", "gap"]


def test_dates_are_pointed_out(read):
    with pytest.warns(UserWarning, match="'day' holds dates"):
        read("day\n2024-01-31\n2024-02-01\n")


@pytest.mark.parametrize("content", ["a,b\np,1\n,\nq,2\n,\n", 'a\np\n""\nq\n'])
def test_an_empty_row_among_rows_to_predict_is_pointed_out(read, content):
    with pytest.warns(UserWarning, match="Skipped 1 row.*after data row 1"):
        assert len(read(content, variables={})) == 2


def test_a_spreadsheet_is_read_as_its_csv_is(read, tmp_path):
    book = openpyxl.Workbook()
    rows = [["Animals"], [], [" name", "size", "code", "ok"], ["ñu ", 1.5, "01", True], [], ["None", "?", "02", False]]
    for row in [*rows, [None, 3, "NA", "true"]]:
        book.active.append([None, *row])
    book.save(path := tmp_path / "t.xlsx")
    assert_frame_equal(read(gzip.compress(path.read_bytes()), "t.xlsx.gz", skip_rows=1, decimal=","), read(CLEAN))
    with pytest.raises(ValueError, match="t.xlsx.*--skip-rows"):
        read_table(path)
    book.create_sheet("notes").append(["remark"])
    book.save(path)
    with pytest.warns(UserWarning, match="not 'notes'.*--sheet"):
        read_table(path, skip_rows=1)
    assert list(read_table(path, sheet="notes")) == ["remark"]
    with pytest.raises(ValueError, match="t.xlsx: this is not a spreadsheet"):
        read(CLEAN, "t.xlsx")


def test_parquet_keeps_its_types(read, tmp_path):
    untidy = read(CLEAN).assign(name=[" ñu", "None", "N/A"]).rename(columns={"size": "size "})
    untidy.set_index("name").to_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read_table(tmp_path / "t.parquet"), read(CLEAN))
    with pytest.raises(ValueError, match="t.parquet: "):
        read(CLEAN, "t.parquet")


def test_a_file_with_no_header(read):
    table = read("# note\n a   1.5 \nb  22\n", header=False, sep=" ", skip_rows=1)
    assert table.to_dict("list") == {"column 1": ["a", "b"], "column 2": [1.5, 22]}


def test_letter_case_counts_in_training_and_not_after(read):
    with pytest.warns(UserWarning, match="stay apart: 'AA', 'Aa', 'aa' in 'gene'"):
        model = NaiveBayes(unknown="error").fit({"gene": ["AA", "Aa", "aa"], "Land": ["NA", "EU", "EU"]}, [0, 1, 2])
    expected = model.predict_proba({"gene": "Aa", "Land": "NA"})
    assert (model.predict_proba(read("GENE,land\nAa,NA\n", variables=model.variables_)) == expected).all()
    assert (model.predict_proba({"Gene": "Aa", "LAND": "na"}) == expected).all()
    with pytest.raises(ValueError, match="Unknown value.*'aA'"):
        model.predict({"gene": "aA", "Land": "EU"})


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("hiv/PI_DataSet.txt.gz", {}, (1958, 109)),
        ("hiv/drms_hiv1.csv", {}, (261, 4)),
        ("skin/Skin_NonSkin.txt.gz", {}, (245057, 4)),
        ("galaxies/labels.csv", {}, (4458, 5)),
        ("galaxies/EFIGI_attributes.txt.gz", {"sep": " ", "skip_rows": 82, "header": False}, (4458, 52)),
        ("text/r8-test-all-terms.txt.gz", {"header": False}, (2189, 2)),
    ],
)
def test_other_published_tables(name, options, shape):
    assert read_table(data_path(name), **options).shape == shape


def test_a_merged_cell_fills_its_rows(tmp_path):
    pd.DataFrame({"kind": list("aab"), "n": range(3), "v": 1}).set_index(["kind", "n"]).to_excel(tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx")["kind"].tolist() == list("aab")


@pytest.mark.parametrize("width", [2, 300])
def test_the_table_can_be_changed(read, width):
    table = read(pd.DataFrame(np.eye(3, width)).assign(word="a").to_csv(index=False))
    table.iloc[0, [0, -1]], table["more"] = [7, "b"], 1
    assert table.iloc[0, [0, -2, -1]].tolist() == [7, "b", 1]
