"""Comments, names and numbers mean what each format's own tool takes them to mean."""

import math

import numpy as np
import pytest

import mapbench as mb
from mapbench.formats.text import scanner, source
from tests.formats.samples import SAMPLES, all_energies, best, load

BIG = 2**53


@pytest.mark.parametrize(
    ("listed", "states"),
    [
        ('"a", // first choice\n "b"', ("a", "b")),
        ("a// one, two ]\n b", ("a", "b")),
        ("a\n#c d\n b # e\n", ("a", "b")),
        ("a#1 #2", ("a#1", "#2")),
        ('"a//b", "# c"', ("a//b", "# c")),
        (r'"\u00e9", "a\"b"', ("é", 'a"b')),
        (r'"a\c" -b', (r"a\c", "-b")),
    ],
)
def test_cfn_states(tmp_path, listed, states):
    model = load(tmp_path, "cfn", f"// 1\n{{{{p <9}} {{-x [{listed}]}} {{f {{[-x] [1 // 5\n 2]}}}}}}//")
    assert (model.state_names, all_energies(model).tolist()) == ((states,), [1, 2])


def test_cfn_takes_the_names_that_toulbar2_makes_up(tmp_path):
    assert all_energies(load(tmp_path, "cfn", "{{p <9} [3] [{[x0] 1 [v2 5]}]}")).tolist() == [1, 1, 5]


def network(name, listed, count, rows, properties=""):
    return f"""network a net {{ }}
variable {name} {{\n type discrete [ {count} ] {{ {listed} }};\n {properties}}}
probability ( c | {name} ) {{\n {rows}\n }}
variable c {{ type discrete [ 2 ] {{ no, yes }}; }}
probability ( {name} ) {{ table {" ".join([str(1 / count)] * count)}; }}"""


@pytest.mark.parametrize("name", ["p", "engine load", "Temp (C)", "a#b", "# of rooms", "x[1]", '"a | b"'])
@pytest.mark.parametrize(
    "states",
    [
        ("part load", "full power"),
        ("(0.5,1.2]", "(1.2,3]"),
        ("[0, 1)", "[1, 2)"),
        ("1,5", "2,5"),
        ("#1", "# 2"),
        ('5"', '6"'),
        ("a;b", "f(x)"),
        ("table", "property"),
    ],
)
def test_bif_names_as_pgmpy_and_bnlearn_write_them(tmp_path, name, states):
    rows = f"({states[1]}) 0.2, 0.8;\n ( {states[0]} ) 0.9, 0.1;"
    model = load(tmp_path, "bif", network(name, ", ".join(states), 2, rows))
    assert (model.variable_names[0], model.state_names[0]) == (name.strip('"'), states)
    assert np.exp(-model.table(1)).ravel() == pytest.approx([0.9, 0.1, 0.2, 0.8])


@pytest.mark.parametrize(
    "listed", ["x, y// heavy, }\n", "x/* , w */, y", "x y", '"x" "y"', "x, # the first\n y", "x,\ny,"]
)
@pytest.mark.parametrize(
    "value", ["color = #f00", "url = http://a/*", '"a; b"', 'size = 5"', "at = {'a': (1, 2)}", r'"a\";b"']
)
def test_bif_comments_and_properties_swallow_nothing(tmp_path, listed, value):
    rows = f"property {value};\n (x/* ) */) 0.1,// (y) 1 0;\n 0.9;\n default 0.7, 0.3;"
    model = load(
        tmp_path, "bif", network("p", listed, 2, rows, f"property {value} ;\n property n = a; b ;\n")
    )
    assert model.state_names[0] == ("x", "y")
    assert np.exp(-model.table(1)).ravel() == pytest.approx([0.1, 0.9, 0.7, 0.3])


@pytest.mark.parametrize("row", [[0.333] * 3, [0.33] * 3, [0.14] * 7, [0.17] * 6])
def test_rounded_rows_load_as_they_are(tmp_path, row):
    states, numbers = " ".join("abcdefg"[: len(row)]), " ".join(map(str, row))
    text = f"variable V {{ type discrete [{len(row)}] {{{states}}}; }} probability (v) {{ table {numbers}; }}"
    assert np.exp(-load(tmp_path, "bif", text).table(0)) == pytest.approx(row)


def test_bif_of_the_first_release_opens_whatever_its_rows(tmp_path, caplog):
    text = "network model {\n}\nvariable x0 {\n  type discrete [ 2 ] { s0, s1 };\n}\n"
    model = load(tmp_path, "bif", text + "probability ( x0 ) {\n  table 0.25, 0;\n}\n")
    assert all_energies(model).tolist() == [math.log(4), math.inf]
    assert "sums to 0.25" in caplog.text


@pytest.mark.parametrize("suffix", ["cfn", "bif"])
def test_text_is_unpacked_as_it_is_needed(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(scanner, "_LOOKAHEAD", 30)
    text, energies = SAMPLES[suffix]
    for chunk_bytes in range(3, 60):
        monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
        assert all_energies(load(tmp_path, suffix, text.replace("lo", "é"))) == pytest.approx(energies)


def test_a_uai_comment_may_touch_a_number(tmp_path):
    assert best(load(tmp_path, "uai", "MARKOV#a\n1 2 1 1 0#b 7\n2 1 2#c"))[0] == (1,)


def test_bayes_rows_with_evidence_built_in_load(tmp_path):
    model = load(tmp_path, "uai", "BAYES 2  2 2  2  1 0  2 0 1  2 0.4 0.6  4 0 0.9 0 0.5")
    assert best(model) == ((0, 1), pytest.approx(-math.log(0.36)))


@pytest.mark.parametrize(
    ("suffix", "text", "energies"),
    [
        ("wcsp", "s 2 2 2 99\n2 2\n-1 0 5 1\n1 2\n1 1 1 -1", [10, 7, 7, 4]),
        ("wcsp", "s 4 2 2 99  2 1 1 1  -4 0 1 2 3 5 1  1 0 0 0 2  4 0 1 2 3 1 -1", [6, 4]),
        ("wcsp", "p 1 3 1 10\n-3\n1 0 4 1\n2 0", [4, 4, 0]),
        ("wcsp", "#7 1 2 1 10\n2\n1 0 4 1\n1 0", [4, 0]),
        ("wcsp", "p 1 2 1 512409557603043300  2  1 0 512409557603043100 1  1 3", [math.inf, 3]),
        ("wcsp", f"p 1 2 1 {BIG + 1}  2  1 0 {BIG + 1} 1  1 3", [math.inf, 3]),
        ("cfn", f"{{{{p <{BIG + 1}}} [2] [{{[0] [{BIG + 1} 3]}}]}}", [math.inf, 3]),
        ("cfn", f"{{{{p <9}} [2] [{{[0] [{BIG + 1} -3]}}]}}", [math.inf, -3]),
        ("cfn", f"{{{{p <{10**24}}} [2] [{{[0] [{10**23} {BIG + 2}]}}]}}", [1e23, BIG + 2]),
        (
            "cfn",
            "{{p <5124095576030425.70} [2] [{[0] [5124095576030431.00 1]} {[] [-5.30]}]}",
            [math.inf, -4.3],
        ),
        ("mc", f"2 1 1 2 {BIG + 2}", [0, -BIG - 2, -BIG - 2, 0]),
        ("lg", "MARKOV 1 3 1 1 0 3 -9.9999999999999998e+37 -1e300 1", [1e38, math.inf, -1]),
    ],
)
def test_shared_tables_intervals_and_large_numbers(tmp_path, suffix, text, energies):
    assert all_energies(load(tmp_path, suffix, text)).tolist() == energies


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("wcsp", f"p 1 2 1 {BIG + 1}\n2\n1 0 {BIG} 0"),
        ("wcsp", f"p 1 2 2 {BIG + 1}  2  1 0 {BIG // 2} 0  1 0 {BIG // 2} 0"),
        ("wcsp", f"p 1 2 1 {BIG + 4}  2  1 0 {BIG + 3} 0"),
        ("wcsp", f"p 1 2 1 {10**17 + 1}  2  1 0 1e17 0"),
        ("cfn", f"{{{{p <{BIG + 1}}} [2] [{{[0] [{BIG} {BIG}]}}]}}"),
        ("cfn", f"{{{{p >-{BIG + 1}}} [2] [{{[0] [-{BIG} -{BIG}]}}]}}"),
        ("cfn", f"{{{{p <{BIG + 1}}} [1] [{{[0] [{BIG // 2}]}} {{[0] [{BIG // 2}]}}]}}"),
        ("cfn", f"{{{{p <{BIG * 4}}} [2] [{{[0] [{BIG + 1} {BIG}]}}]}}"),
        ("cfn", f"{{{{p <9}} [2] [{{[0] [{BIG + 1} {BIG}]}} {{[] [-{BIG}]}}]}}"),
        ("cfn", "{{p <0.0000000} [2] [{[0] 0 [1 -90000000000.0000001]}]}"),
        ("mc", f"3 2  1 2 {BIG + 1}  2 3 -{BIG}"),
        ("lg", f"MARKOV 1 2 1 1 0 2 {BIG} {BIG + 1}"),
        ("lg", "MARKOV 1 2 1 1 0 2 1e15 1000000000000000.01"),
    ],
)
def test_numbers_that_float64_would_change_are_refused(tmp_path, suffix, text):
    with pytest.raises(mb.FormatError, match="more digits than float64 holds"):
        load(tmp_path, suffix, text)


@pytest.mark.parametrize("cutoff", [0.1 + 0.2, math.nextafter(0.1 + 0.2, 1), -1 / 3, 1e-30])
def test_cfn_keeps_a_cutoff_with_more_digits_than_its_bound(tmp_path, cutoff):
    model = mb.Model.from_factors([2], [([0], [0.1, 1000]), ([0], [0.2, -2000])], cutoff=cutoff)
    mb.write(model, path := tmp_path / "a.cfn")
    assert mb.read(path).cutoff == cutoff
    assert load(tmp_path, "cfn", path.read_text().replace('"<', '"<7').replace("7-", "7")).cutoff > 70
