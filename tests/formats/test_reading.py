"""Valid files give the right energies, however they were saved."""

import bz2
import gzip
import itertools
import lzma
import math
import re
import subprocess
import sys
import zipfile

import numpy as np
import pytest

import mapbench as mb
from mapbench.formats import uai
from mapbench.formats.text import source
from mapbench.model import Objective
from tests import oracle
from tests.formats.samples import ALL_SAMPLES, NETWORKS, SAMPLES, UAI, all_energies, best, load, save

STYLES = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "lower case": str.lower,
    "upper case": str.upper,
    "comments": lambda text: "# café 1 2\n" + text.replace("\n", " # 3,5 {\n") + "#",
    "no final newline": str.rstrip,
    "one line": lambda text: text.replace("\n", " "),
}


@pytest.mark.parametrize(
    ("suffix", "style"),
    [(s, style) for s in ALL_SAMPLES for style in STYLES if s in SAMPLES or style != "one line"],
)
def test_files_as_people_save_them(tmp_path, monkeypatch, suffix, style):
    text, energies = ALL_SAMPLES[suffix]
    for chunk_bytes in (source.CHUNK_BYTES, 3, 4, 7):
        monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
        assert all_energies(load(tmp_path, suffix.upper(), STYLES[style](text))) == pytest.approx(energies)


@pytest.mark.parametrize("suffix", SAMPLES)
def test_compressed_files(tmp_path, suffix):
    text, energies = SAMPLES[suffix]
    for packed, codec in (("gz", gzip), ("BZ2", bz2), ("xz", lzma)):
        model = load(tmp_path, f"{suffix}.{packed}", codec.compress(text.encode()))
        assert all_energies(model) == pytest.approx(energies)
    with zipfile.ZipFile(tmp_path / f"a.{suffix}.zip", "w") as archive:
        archive.writestr("folder/", "")
        archive.writestr("folder/anything", text)
        archive.writestr("__MACOSX/._anything", "\0")
    assert all_energies(mb.read(tmp_path / f"a.{suffix}.zip")) == pytest.approx(energies)


def test_format_overrides_the_suffix_and_is_asked_for(tmp_path):
    path = save(tmp_path, "graph.txt", SAMPLES["mc"][0])
    assert mb.read(path, format="maxcut").objective is Objective.CUT_WEIGHT
    with pytest.raises(mb.FormatError, match=r"graph\.txt: .* set format to maxcut or"):
        mb.read(path)
    with pytest.raises(mb.FormatError, match="unknown format 'xml'"):
        mb.read(path, format="xml")


@pytest.mark.parametrize("sample", ALL_SAMPLES | NETWORKS)
def test_an_unknown_suffix_names_the_formats_that_could_work(tmp_path, sample):
    path = save(tmp_path, "model.dat", NETWORKS.get(sample) or ALL_SAMPLES[sample][0])
    name = sample.rpartition(".")[2].replace("mc", "maxcut")
    with pytest.raises(mb.FormatError, match=rf"set format to (\w+ or ){{0,2}}{name}( or \w+){{0,2}}$"):
        mb.read(path)


@pytest.mark.parametrize("contents", ["", "name,age\nAda,36\n", b"\x89PNG\r\n\x1a\n\0", "<html></html>"])
def test_an_unknown_suffix_says_when_no_format_could_work(tmp_path, contents):
    with pytest.raises(mb.FormatError, match="opens like none"):
        mb.read(save(tmp_path, "model.dat", contents))


def test_bayes_table_order(tmp_path):
    model = load(tmp_path, "uai", "BAYES 2  2 3  2  1 0  2 0 1  2 0.4 0.6  6 0.1 0.2 0.7 0.3 0.6 0.1")
    assert best(model) == ((1, 1), pytest.approx(-math.log(0.36)))
    assert model.bayesian
    assert model.objective is Objective.LOG10_PROBABILITY


def test_a_final_exponent(tmp_path):
    model = load(tmp_path, "uai", "MARKOV 2  2 2  1  2 0 1  4 0.5 2 1 3e-05")
    assert best(model) == ((0, 1), pytest.approx(-math.log(2)))


def test_repeated_factors_all_count(tmp_path):
    model = load(tmp_path, "uai", "MARKOV 1 2 3  1 0 1 0 1 0  2 1 2  2 1 2  2 3 1")
    assert best(model) == ((1,), pytest.approx(-math.log(4)))


def test_potentials_beyond_float64(tmp_path):
    tokens = ["1e-400", "2.5E+400", "3e-323", "0e-400", "0." + "0" * 399 + "1", "1" + "0" * 400]
    powers = [-400, 400 + math.log10(2.5), math.log10(3) - 323, -math.inf, -400, 400]
    for token, power in zip(tokens, powers, strict=True):
        model = load(tmp_path, "uai", f"MARKOV 1 2 1 1 0 2 1 {token}")
        assert model.table(0).tolist() == pytest.approx([0, -power * math.log(10)], rel=1e-14)


@pytest.mark.parametrize("suffix", ["uai", "uai.gz"])
def test_tables_that_span_many_blocks(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(source, "CHUNK_BYTES", 5000)
    powers = np.random.default_rng(0).choice([0, 0, 0, -3, 99, -400], (3, 3000))
    text = "MARKOV 1 3000 3" + " 1 0" * 3 + "".join(" 3000 1e" + " 1e".join(map(str, row)) for row in powers)
    model = load(tmp_path, suffix, gzip.compress(text.encode()) if "gz" in suffix else text)
    assert model.table_entries == pytest.approx(-math.log(10) * powers.ravel())


def test_a_large_archive_is_measured_and_then_read_again(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 16)
    monkeypatch.setattr(source, "TRUSTED_BYTES", 32)
    text, energies = SAMPLES["cfn"]
    assert all_energies(load(tmp_path, "cfn.gz", gzip.compress(text.encode()))).tolist() == energies


@pytest.mark.parametrize("window", [70, 257, uai.WINDOW])
def test_runs_and_mixtures_of_arities(tmp_path, monkeypatch, window):
    monkeypatch.setattr(uai, "WINDOW", window)
    rng = np.random.default_rng(window)
    arities = [1] * 300 + [2] * 300 + rng.integers(5, size=400).tolist() + [0] * 100
    scopes = [rng.permutation(6)[:arity].tolist() for arity in arities]
    tables = [rng.integers(-3, 4, 2**arity).tolist() for arity in arities]
    numbers = [number for row in scopes + tables for number in (len(row), *row)]
    model = load(tmp_path, "lg", f"MARKOV 6 2 2 2 2 2 2 {len(scopes)} " + " ".join(map(str, numbers)))
    assert [model.scope(f).tolist() for f in range(len(scopes))] == scopes
    assert [(-model.table(f)).ravel().tolist() for f in range(len(scopes))] == tables


def test_a_loop_is_never_cut(tmp_path):
    assert all_energies(load(tmp_path, "mc", "2 3\n1 1 9\n1 2 1\n2 1 2")).tolist() == [0, -3, -3, 0]


def test_wcsp_constant_and_bound(tmp_path):
    text = "t 2 2 3 {}  2 2  0 2 0  1 0 0 1  0 3  2 0 1 0 3  0 1 5  1 0 4  1 1 1"
    assert best(load(tmp_path, "wcsp", text.format(10))) == ((1, 1), 3)
    assert oracle.optimum(load(tmp_path, "wcsp", text.format(3))) == math.inf


def test_bif_rows_go_by_their_labels(tmp_path):
    head = "".join(f"variable {v} {{ type discrete[2] {{{v.lower()}0, {v.lower()}1}}; }}\n" for v in "ABC")
    head += "probability (A) { table .6, .4; }\nprobability (B) { table .3, .7; }\nprobability (C | A, B) {\n"
    rows = ["(a0,b0) .5,.5;", "(a1,b0) .6,.4;", "(a0,b1) .1,.9;", "(a1,b1) .8,.2;"]
    for order in itertools.permutations(rows):
        model = load(tmp_path, "bif", "\r\n".join([head, *order, "}"]).replace("b1", "é"))
        assert best(model) == ((0, 1, 1), pytest.approx(-math.log(0.378)))
    assert model.variable_names == ("A", "B", "C")
    assert model.state_names[1] == ("b0", "é")


@pytest.mark.parametrize(
    "table", ["table 0.9 0.2 0.1 0.8;", 'default 0.9 0.1; ("1") 0.2 0.8;', "(1) .2 .8; /* } */ (2) .9 .1;"]
)
def test_older_bif_with_quotes_properties_and_numeric_states(tmp_path, table):
    text = f"""// a comment
    network "a net" {{ property "url = http://a; b" ; }}
    variable "p q" {{ type discrete[2] {{ "2" "1" }}; property position = (1, 2) ; }}
    variable c {{ type discrete[2] {{ <5 n/a }}; }}
    probability ( c "p q" ) {{ {table} }}
    probability ( "p q" ) {{ table 1 1e-400 ; }}"""
    model = load(tmp_path, "bif", text)
    assert np.exp(-model.table(1)) == pytest.approx(np.array([[0.9, 0.1], [0.2, 0.8]]))
    assert model.table(0)[1] == pytest.approx(400 * math.log(10))
    assert model.state_names == (("2", "1"), ("<5", "n/a"))


def test_cfn_without_quotes_or_field_names(tmp_path):
    text = "{ {demo <10.00} [[lo hi] -2] [ {[1 0] g} g {[0 1] 0.5 [lo 1 -2.25 1 1 inf]} [[0] [1.5 3]] ] }"
    model = load(tmp_path, "cfn", text)
    assert all_energies(model).tolist() == SAMPLES["cfn"][1]
    assert (model.variable_names, model.state_names) == (None, (("lo", "hi"), (0, 1)))


def test_cfn_maximisation_is_negated_and_its_bound_is_strict(tmp_path):
    model = load(tmp_path, "cfn", "{{m >-1.0} {x: 4} {c {[] [-3]} u {[x] [2 2.5 7 -inf]}}}")
    assert all_energies(model).tolist() == [math.inf, 0.5, -4, math.inf]


def test_cfn_decimals_that_sum_to_the_bound_are_cut_off(tmp_path):
    model = load(tmp_path, "cfn", "{{m <0.8} [2] [{[0] [0.1 0.1]} {[0] [0.7 0.6]}]}")
    assert all_energies(model).tolist() == [math.inf, pytest.approx(0.7)]


def test_cfn_variables_named_by_digits(tmp_path):
    model = load(tmp_path, "cfn", '{{m <9} {"7": 2, "8": 3} [{["8"] [1 2 3]}]}')
    assert (model.variable_names, model.scope(0).tolist()) == (("7", "8"), [1])


def test_writing_a_program_loads_no_solver(tmp_path):
    code = "import sys, mapbench as mb; mb.write(mb.read(sys.argv[1]), sys.argv[2]); print(*sys.modules)"
    loaded = subprocess.check_output(
        [sys.executable, "-c", code, save(tmp_path, "a.uai", UAI), tmp_path / "a.lp"], text=True
    )
    assert "mapbench.polytope" in loaded
    assert not re.findall(
        r"\b(?:numba|mapbench.kernels|mapbench.solvers|networkx|pandas|dimod|pgmpy)\b", loaded
    )


def test_reading_loads_only_what_the_format_needs(tmp_path):
    code = "import sys, mapbench.formats as f; print('numpy' in sys.modules);"
    code += "f.read(sys.argv[1]); print(*sys.modules)"
    run = subprocess.run(
        [sys.executable, "-c", code, save(tmp_path, "a.uai", UAI)], capture_output=True, text=True
    )
    assert run.stdout.startswith("False")
    assert "mapbench.formats.uai" in run.stdout
    assert not re.findall(r"numba|scipy|mapbench\.kernels|formats\.(?:cfn|bif|wcsp|lp_mps)", run.stdout)
