"""Our files, read back by ourselves, by pgmpy and by pyAgrum."""

import warnings

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from pgmpy import readwrite
from pgmpy.inference import VariableElimination
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import pgm_classifiers as pgmc
from pgm_classifiers import TAN, ExpertTable, LimitError, NaiveBayes, NetworkClassifier, SemiNaiveBayes
from tests.real_data import data_path

with warnings.catch_warnings(action="ignore"):
    import pyagrum

READERS = {
    "bif": readwrite.BIFReader,
    "bifxml": readwrite.XMLBIFReader,
    "net": readwrite.NETReader,
    "xdsl": readwrite.XDSLReader,
}
pytestmark = pytest.mark.filterwarnings("ignore:In .* reads the true names back", "ignore:Values that differ only")
formats = pytest.mark.parametrize("suffix", READERS)


@pytest.fixture
def awkward(mixed):
    X, y = mixed
    X["text"] = X["text"].map({"a": "<5", "b": ">5", "c": 'a"b, (c)', "d": "ñu 中"})
    names = {"text": "año/día", "category": "lymph node", "flag": "vegetable2", "count": "Class", "real": "=1+1"}
    return X.rename(columns=names), y.map({"x": "+", "y": "-", "z": "table"}).rename("class")


def in_file(model, rows, names, states):
    """Each row's evidence, under the names that another program finds in the same places of the file."""
    own = dict(zip(model.network_, names, strict=True))
    for _, row in rows.iterrows():
        evidence = model.evidence(row).items()
        yield {own[n]: states(own[n])[model.variables_[n].states.index(state)] for n, state in evidence}


@formats
@pytest.mark.parametrize(
    "model",
    [TAN(), TAN(missing="state", objective="conditional"), SemiNaiveBayes(min_dependence=0.01, forced=True)],
    ids=repr,
)
def test_a_round_trip_changes_no_posterior(model, suffix, awkward, tmp_path):
    X, y = awkward
    model = clone(model).fit(X, y)
    (path,) = model.export(tmp_path / f"m.{suffix}")
    reopened = NetworkClassifier(path, "class")
    assert_array_equal(reopened.classes_, model.classes_)
    assert_allclose(reopened.predict_proba(X), model.predict_proba(X), atol=1e-9)
    reopened.save(tmp_path / "m.pgmc")
    path.unlink()
    assert_allclose(clone(pgmc.load(tmp_path / "m.pgmc")).predict_proba(X), model.predict_proba(X), atol=1e-9)


@formats
def test_pgmpy_reads_our_files(suffix, awkward, tmp_path):
    X, y = awkward
    model = TAN().fit(X, y)
    content = model.export(tmp_path / f"m.{suffix}")[0].read_text(encoding="utf-8")
    network = READERS[suffix](string=content).get_model()
    if suffix == "xdsl":  # its nodes are in another order
        titles = [line.strip()[6:-7] for line in content.splitlines() if "<name>" in line]
        names = [list(network)[titles.index(name)] for name in model.network_]
    else:
        names = list(network)
    inference = VariableElimination(network)
    for evidence, expected in zip(
        in_file(model, X[:9], names, network.states.get), model.predict_proba(X), strict=False
    ):
        assert_allclose(inference.query([names[0]], evidence).values, expected, atol=1e-9)
    if suffix == "bifxml":
        assert network.states == {name: list(map(str, states)) for name, states in model.network_.states.items()}


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_pyagrum_reads_our_files(suffix, awkward, tmp_path):
    """It reads BIF and NET in single precision."""
    X, y = awkward
    model = TAN().fit(X := X.assign(constant=1), y)
    network = pyagrum.loadBN(str(model.export(tmp_path / f"m.{suffix}")[0]))
    plain = TAN().fit(X.drop(columns="constant"), y) if suffix != "bifxml" else model
    names = [network.variable(node).name() for node in sorted(network.nodes())]
    cases = in_file(plain, X[:9], names, lambda name: network.variable(name).labels())
    for evidence, expected in zip(cases, model.predict_proba(X), strict=False):
        found = pyagrum.getPosterior(network, evs=evidence, target=names[0]).tolist()
        assert_allclose(found, expected, atol=1e-9 if suffix == "bifxml" else 1e-6)


names = st.lists(
    st.text(max_size=6) | st.sampled_from(["table", "node", "A", "a", "1", "default1"]),
    unique=True,
    min_size=5,
    max_size=5,
)


@pytest.mark.parametrize("suffix", READERS)
@settings(max_examples=10)  # pgmpy takes most of a second to build its BIF grammar
@given(names=names)
def test_any_names_come_back(suffix, names, tmp_path_factory):
    target, column, *states = names
    X, y = pd.DataFrame({column: states * 2}), pd.Series(states[:2] * 2 + states[1:], name=target)
    model = NaiveBayes().fit(X, y)
    (path,) = model.export(tmp_path_factory.getbasetemp() / f"m.{suffix}")
    reopened = NetworkClassifier(path, target)
    assert reopened.network_.states == model.network_.states
    assert_allclose(reopened.predict_proba(X), model.predict_proba(X), atol=1e-9)


@formats
def test_named_bins_keep_their_cut_points(suffix, tmp_path):
    table = ExpertTable({0: {"calm": 0.8, "gale": 0.2}}, cuts=[0.1 + 0.2], states=["calm", "gale"])
    X = pd.DataFrame({"wind": [0.3, 0.1 + 0.2, 5]})
    model = NaiveBayes(expert={"wind": table}).fit(X, [0, 1, 1])
    reopened = NetworkClassifier(model.export(tmp_path / f"m.{suffix}")[0], "class")
    assert reopened.variables_["wind"].cuts == (0.1 + 0.2,)
    assert reopened.predict(X).tolist() == model.predict(X).tolist()


def test_the_user_is_told_of_replacements(tmp_path):
    model = NaiveBayes().fit({"dark colour": ["<5", ">5"]}, ["a", "b"])
    with pytest.warns(UserWarning, match="'dark colour' is dark_colour; '<5' is lt_5; '>5' is gt_5"):
        model.export(tmp_path / "m.bif")
    with warnings.catch_warnings(action="error"):
        model.export(tmp_path / "m.bifxml")


def test_a_name_changed_in_another_program_stays_changed(tmp_path):
    (path,) = NaiveBayes().fit({"f": ["<5", ">5"]}, ["a", "b"]).export(tmp_path / "m.bif")
    path.write_text(path.read_text().replace("{ lt_5,", "{ few,"))
    assert NetworkClassifier(path, "class").variables_["f"].states == ("few", ">5")


def test_each_network_of_a_larger_model_gets_a_file(golf, tmp_path):
    X, y = golf
    Y = pd.DataFrame({"../x": y, "..\\X": y})
    chain = pgmc.BayesianChain().fit(X, Y)
    first, second = chain.export(tmp_path / "c.bifxml")
    assert (first, second) == (tmp_path / "c-x.bifxml", tmp_path / "c-X_2.bifxml")
    assert_allclose(NetworkClassifier(second, "..\\X").cpt("../x"), chain.classifiers_["..\\X"].cpt("../x"))
    tree = pgmc.HierarchicalClassifier(pgmc.AODE(max_members=2)).fit(X.drop(columns="wind"), y + "/" + X["wind"])
    assert [path.stem for path in tree.export(tmp_path / "h.net")] == [
        f"h-{n}-{m}" for n in ("root", "no", "yes") for m in "01"
    ]
    with pytest.raises(ValueError, match="no network inside it"):
        pgmc.BinaryRelevance(LogisticRegression()).fit(pd.get_dummies(X), Y).export(tmp_path / "l.bif")


FOREIGN = {
    "m.bif": '/* c */ network "n" { }\r\nvariable a { property x = "};"; type discrete [ 2 ] { "y", "n" }; }\r\n'
    "variable b {\n type discrete[2] {t, f};\n}\nprobability (a) { table .2, .8; } // c\n"
    "probability ( b | a ) {\n (n) 0, 1;\n (y) 1, 0;\n}",
    "m.net": 'net { label = "node z"; }\ndiscrete node a { label = "50%; {x}"; states = ("y" "n"); }\n'
    'node b { states = ("t" "f"); }\npotential (b | a) { data = (( 1 0 ) % a=y 7\n ( 0 1 )); % a=n\n}\n'
    "potential (a) { data = (0.2 0.8); }",
    "m.xdsl": '<smile id="n"><nodes><cpt id="a"><state id="y"/><state id="n"/><probabilities>0.2\n 0.8</probabilities>'
    '</cpt><deterministic id="b"><state id="t"/><state id="f"/><parents>a</parents>'
    "<resultingstates>t f</resultingstates></deterministic></nodes></smile>",
}


@pytest.mark.parametrize("name", FOREIGN)
def test_files_as_other_programs_write_them(name, tmp_path):
    (tmp_path / name).write_text(FOREIGN[name], encoding="utf-8-sig")
    assert_allclose(NetworkClassifier(tmp_path / name, "b").predict_proba({"a": [None, "y"]}), [[0.8, 0.2], [0, 1]])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("m.bif", "(n) 0, 1", "default 0, 1", "default row"),
        ("m.bif", "(n) 0, 1;", "", "row a='n'.* sum to 0"),
        ("m.bif", "(n) 0", "(m) 0", r"row \(m\)"),
        ("m.bif", "(n) 0, 1;", "(n) 0, 1; (n) 1, 0;", r"row \(n\) twice"),
        ("m.net", "potential (a)", "potential (b) { data = (1 0); } potential (a)", "'b' has more than one table"),
        ("m.bif", "b | a", "b | c", "'c', which is not declared"),
        ("m.net", "0.2 0.8", "0.2 0.7 0.1", "'a' has 3 numbers.*need 2"),
        ("m.net", "0.2 0.8", "0.2 x", "'x', which is not a number"),
        ("m.net", "discrete node", "continuous node", "'continuous node a' is not"),
        ("m.net", "potential (a) { data = (0.2 0.8)", "potential (a | b) { data = (1 0 1 0)", "cycle"),
        ("m.xdsl", "deterministic", "noisymax", "'b' is a noisymax node"),
        ("m.xdsl", "</smile>", "", "not well-formed"),
    ],
)
def test_a_bad_file_is_named(name, old, new, message, tmp_path):
    (tmp_path / name).write_text(FOREIGN[name].replace(old, new))
    with pytest.raises(ValueError, match=f"{name}: .*{message}"):
        NetworkClassifier(tmp_path / name, "b")


@pytest.mark.parametrize("suffix", ["bif", "net"])
def test_a_small_file_cannot_ask_for_a_huge_table(suffix, tmp_path):
    parents = [f"v{j}" for j in range(1, 50)]
    node, table = {
        "bif": ("variable v%d { type discrete [ 2 ] { a, b }; }\n", f"probability ( v0 | {', '.join(parents)} ) {{ }}"),
        "net": ('node v%d { states = ("a" "b"); }\n', f"potential ( v0 | {' '.join(parents)} ) {{ }}"),
    }[suffix]
    (tmp_path / f"m.{suffix}").write_text("".join(node % j for j in range(50)) + table)
    with pytest.raises(LimitError, match="'v0' would have"):
        NetworkClassifier(tmp_path / f"m.{suffix}", "v0")


@pytest.mark.parametrize(
    ("name", "target", "same_as"),
    [
        ("asia.bif", "lung", "asia.bif"),
        ("alarm.bif", "CO", "alarm.bif"),
        ("child.bif", "Disease", "child.bif"),
        ("asia.net", "L", "asia.net"),
        ("alarm.net", "CO", "alarm.bif"),
        ("dog.bifxml", "dog-out", "dog.bifxml"),
        ("benefits.xdsl", "Benefits", "benefits.xdsl"),
    ],
)
def test_published_networks(name, target, same_as):
    model = NetworkClassifier(data_path("networks", name), target)
    network = READERS[same_as.partition(".")[2]](str(data_path("networks", same_as))).get_model()
    evidence = {node: network.states[node][-1] for node in network.get_leaves() if node != target}
    expected = VariableElimination(network).query([target], evidence)
    found = dict(zip(model.classes_, model.predict_proba(evidence)[0], strict=True))
    assert_allclose([found[state] for state in expected.state_names[target]], expected.values, atol=1e-6)


def test_the_file_that_pgmpy_cannot_open():
    path, evidence = data_path("networks", "alarm.bifxml"), {"BP": "HIGH", "HRBP": "LOW", "CVP": "LOW"}
    network = pyagrum.loadBN(str(path))  # it must outlive its posterior
    expected = pyagrum.getPosterior(network, evs=evidence, target="CO").tolist()
    assert_allclose(NetworkClassifier(path, "CO").predict_proba(evidence)[0, [1, 2, 0]], expected, atol=1e-6)


def test_pyagrums_files(tmp_path):
    network = pyagrum.fastBN("a{x|y}->b{p|q}<-d[0.0,1.5,3.0,7.0]")
    expected = pyagrum.getPosterior(network, evs={"a": "y", "d": 1}, target="b").tolist()
    for suffix in ("net", "bifxml", "xdsl"):
        pyagrum.saveBN(network, str(tmp_path / f"m.{suffix}"))
    for suffix in ("net", "bifxml"):
        found = NetworkClassifier(tmp_path / f"m.{suffix}", "b").predict_proba({"a": "y", "d": 2.0})
        assert_allclose(found[0], expected, atol=1e-5)
    with pytest.raises(ValueError, match="pyAgrum wrote this file"):
        NetworkClassifier(tmp_path / "m.xdsl", "b")
