"""WCNF and CNF."""

import gzip
import itertools
import math
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.formats import limits
from tests import strategies
from tests.formats.samples import WCNF, all_energies, load

VARIABLES = 6
literals = st.integers(-VARIABLES, VARIABLES).filter(bool)
wide = st.lists(st.sampled_from([-1, 1]), min_size=5, max_size=6).map(
    lambda s: [x * i for i, x in enumerate(s, 1)]
)
formulas = st.lists(
    st.tuples(st.sampled_from([0, 0, 1, 2, 7, math.inf]), st.lists(literals, max_size=6) | wide), max_size=6
)


def broken_weight(formula):
    return [
        sum(weight for weight, clause in formula if not any(x[abs(i) - 1] == (i > 0) for i in clause))
        for x in itertools.product([0, 1], repeat=VARIABLES)
    ]


@given(formulas, st.sampled_from([" ", "\n", "\nc 1 0\n"]))
def test_both_dialects_and_the_writer(tmp_path_factory, formula, gap):
    """With empty clauses, weights of 0, tautologies, repeated literals, and clauses over several lines."""
    folder, formula = tmp_path_factory.getbasetemp(), [*formula, (1, [VARIABLES])]
    for header, hard in [(f"p wcnf {VARIABLES} {len(formula)} 50\n", 50), ("", "h")]:
        lines = [gap.join(map(str, [hard if w == math.inf else w, *clause, 0])) for w, clause in formula]
        model = load(folder, "wcnf", header + "\n".join(lines))
        assert all_energies(model).tolist() == broken_weight(formula)
    mb.write(model, folder / "copy.wcnf")
    assert all_energies(mb.read(folder / "copy.wcnf")).tolist() == broken_weight(formula)


def test_python_sat_reads_our_files_and_we_read_its(tmp_path):
    formula = pytest.importorskip("pysat.formula")
    theirs = formula.WCNF()
    clauses = [(math.inf, [1, -2, 3, 4, 5, -6]), (3, [-1]), (2, [2, 6]), (5, [-3, -4, 5, 6, 1])]
    for weight, clause in clauses:
        theirs.append(clause, None if weight == math.inf else weight)
    theirs.to_file(tmp_path / "theirs.wcnf")
    model = mb.read(tmp_path / "theirs.wcnf")
    assert all_energies(model).tolist() == broken_weight(clauses)
    mb.write(model, tmp_path / "ours.wcnf")
    ours = formula.WCNF(from_file=tmp_path / "ours.wcnf")
    found = [*zip(ours.wght, ours.soft, strict=True), *((math.inf, clause) for clause in ours.hard)]
    assert broken_weight(found) == broken_weight(clauses)


@pytest.mark.parametrize(
    ("suffix", "text", "energies"),
    [
        ("cnf", "c SATLIB\np cnf 2  2 \n 1 -2 0\n2 0\n%\n0\n\n", [1, 1, 1, 0]),
        ("cnf", "p cnf 1 3\n0\n1 0 0\n", [3, 2]),
        ("wcnf", "p cnf 1 1\n-1 0\n", [0, 1]),
        ("wcnf", "p wcnf 2 2\n900 1 0\n0.5 -1 0\n", [900, 900, 0.5, 0.5]),
        ("wcnf", "p wcnf 1 2 5\n6 1 0\n4 -1 0\n", [math.inf, 4]),
        ("wcnf", "p wcnf 1 1 5\n6 1 0\n", [math.inf, 0]),
        # Here top can only be a mark, or there would be nothing to minimise.
        ("wcnf", "p wcnf 1 2 1\n1 1 0\n6 -1 0\n", [math.inf, 6]),
    ],
)
def test_dialects(tmp_path, suffix, text, energies):
    assert all_energies(load(tmp_path, suffix, text)).tolist() == energies


def test_weights_past_2_to_the_53_keep_every_digit(tmp_path):
    top = 2**62 + 3
    model = load(tmp_path, "wcnf", f"p wcnf 2 3 {top}\n{top} 2 0\n{top - 1} 1 0\n{2**53 + 1} -1 0\n")
    assert [model.exact_total(x) for x in ([0, 1], [1, 1], [1, 0])] == [top - 1, 2**53 + 1, math.inf]
    mb.write(model, tmp_path / "copy.wcnf")
    assert mb.read(tmp_path / "copy.wcnf").exact_total([0, 1]) == top - 1


def test_short_clauses_share_tables_and_long_ones_stay_sparse(tmp_path):
    pairs = "".join(f"h -{v} -{v + 1} 0\n" for v in range(1, 1000))
    model = load(tmp_path, "wcnf", f"{pairs}3 {' '.join(map(str, range(1, 10_001)))} 0\n")
    assert (len(model.table_entries), len(model.constraints.variables)) == (4, 10_000)
    assert model.energy(np.zeros(10_000, int)) == 3


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("3 4 10", "3 5 10", 2, "promises 5 clauses, but the file has 4"),
        ("3 4 10", "3 4 ten", 2, "the weight of hard clauses"),
        ("wcnf", "sat", 2, "'p cnf variables clauses'"),
        ("-3 0", "-3", 6, "a clause that ends with 0, but the file ends"),
        ("-2 3", "-2 4", 5, "a literal from -3 to 3"),
        ("-2 3", "-2 1.5", 5, "not '1.5'"),
        ("-1 0\n2", "-1\nh", 5, "or 0 to end the clause, not 'h'"),
        ("3 -1", "-3 -1", 4, "a weight of 0 or more"),
        ("3 -1", "1e999 -1", 4, "within float64's range"),
        ("3 -1", "x -1", 4, "not 'x'"),
        (" 10\n10", "\n1e20", 3, "below the limit of 2^64"),
    ],
)
def test_faults(tmp_path, old, new, line, cause):
    with pytest.raises(mb.FormatError, match=f"line {line}: .*{re.escape(cause)}"):
        load(tmp_path, "wcnf", WCNF.replace(old, new))


def test_cnf_needs_its_header(tmp_path):
    with pytest.raises(mb.FormatError, match="'p cnf variables clauses'"):
        load(tmp_path, "cnf", "1 2 0\n")


def test_limits(tmp_path, monkeypatch):
    with pytest.raises(mb.FormatError, match="past the limit of"):
        load(tmp_path, "wcnf.gz", gzip.compress(b"1 1 0\n" * 4_000_000))
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 100)
    with pytest.raises(mb.FormatError, match="runs on for more than the limit of 100 bytes"):
        load(tmp_path, "wcnf", "1 " * 100)


@given(strategies.constrained(st.just(mb.Model.from_qubo(np.triu(np.ones((4, 4))), constant=2))))
def test_any_constraints_are_written_exactly_or_refused(tmp_path_factory, model):
    path = tmp_path_factory.getbasetemp() / "any.wcnf"
    try:
        mb.write(model, path)
    except mb.FormatError as error:
        assert "cannot hold" in str(error)  # noqa: PT017
    else:
        assert all_energies(mb.read(path)).tolist() == all_energies(model).tolist()


def test_which_constraints_are_clauses(tmp_path):
    free = mb.Model.from_factors([2] * 3, []).given({2: 1})
    model = free.subject_to([mb.Linear({(0, 1): 2, (0, 0): -1, (1, 0): 4}, upper=4, penalty=3)])
    mb.write(model, tmp_path / "a.wcnf")
    assert (tmp_path / "a.wcnf").read_text() == "p wcnf 3 2 4\n4 3 0\n3 -1 2 0\n"
    with pytest.raises(mb.FormatError, match="a clause of weight inf"):
        mb.write(model, tmp_path / "a.cnf")
    with pytest.raises(mb.FormatError, match="constraint 0, which is not a clause"):
        mb.write(free.subject_to([mb.Linear({(v, 1): 1 for v in range(3)}, upper=1)]), tmp_path / "a.wcnf")
