"""QUBO, QPBO and Ising lists."""

import dataclasses
import re

import numpy as np
import pytest

import mapbench as mb
from tests.formats.samples import all_energies, load


@pytest.mark.parametrize(
    ("suffix", "text", "energies"),
    [
        ("qpbo", "2 -2\n1 1 1\n2 1 3\n", [0, 0, -1, -7]),
        ("qpbo", "-2 2\n1 1 1\n1 2 3\n", [7, -5, -7, 5]),
        ("qubo", "p qubo unconstrained 2 0 2\n1 0 1\n0 1 2\n", [0, 0, 0, 3]),
        ("ising", "# vartype=SPIN\n0 1 2\n1 1 1\n", [1, -1, -3, 3]),
        ("ising", "1,2,2\n2,2,1.0,\n", [1, -1, -3, 3]),
        ("ising", "2 1\n1 1 1\n", [-1, -1, 1, 1]),
        ("ising", "2 1\n0 0 1\n", [-1, -1, 1, 1]),
    ],
)
def test_dialects(tmp_path, suffix, text, energies):
    assert all_energies(load(tmp_path, suffix, text)).tolist() == energies


@pytest.mark.parametrize(
    ("suffix", "text", "line", "cause"),
    [
        ("qubo", "c\n0 0 1\n", 2, "'p qubo 0 nodes diagonals couplers'"),
        ("qubo", "p qubo 0 2 1 1\n0 0 1\n", 2, "2 edges"),
        ("qubo", "p qubo 0 2 0 1\n0 2 1\n", 2, "a node from 0 to 1"),
        ("qpbo", "2 1\n1 1 1\n1 2 1\n", 3, "the end of the file"),
        (
            "ising",
            "1 2 1 1\n2 3 1 1\n3 1 1 1\n",
            1,
            "three numbers 'i j J', with a point for decimals, not 4",
        ),
        ("ising", "1 2 1\n2 3\n", 2, "three numbers 'i j J', with a point for decimals, not 2"),
        ("ising", "1 2 0,5\n", 1, "with a point for decimals"),
        ("ising", "# vartype=BINARY\n0 1 1\n", 1, "not spins"),
        ("ising", "# nothing\n", 1, "the file ends"),
    ],
)
def test_faults(tmp_path, suffix, text, line, cause):
    with pytest.raises(mb.FormatError, match=f"line {line}: .*{re.escape(cause)}"):
        load(tmp_path, suffix, text)


@pytest.mark.parametrize("suffix", ["qubo", "qpbo", "ising"])
def test_any_pairwise_tables_are_written_if_they_leave_no_constant(tmp_path, suffix):
    rng, path = np.random.default_rng(0), tmp_path / f"a.{suffix}"
    model = mb.Model.from_costs(rng.normal(size=(4, 2)), [[0, 1], [2, 0], [1, 0]], rng.normal(size=(3, 2, 2)))
    with pytest.raises(mb.FormatError, match="the constant"):
        mb.write(model, path)
    energies = all_energies(model)
    offset = energies.mean() if suffix == "ising" else energies[0]
    mb.write(dataclasses.replace(model, constant=-offset), path)
    assert all_energies(mb.read(path)) == pytest.approx(energies - offset, abs=1e-12)


def test_small_terms_are_not_lost_in_large_ones(tmp_path):
    model = load(tmp_path, "qubo", "p qubo 0 1 2 0\n0 0 1e17\n0 0 0.5\n")
    with pytest.raises(mb.FormatError, match="would lose the small ones"):
        mb.write(model, tmp_path / "a.qubo")


def test_dimod_reads_our_lists_and_we_read_its(tmp_path):
    dimod, coo = pytest.importorskip("dimod"), pytest.importorskip("dimod.serialization.coo")
    bqm = dimod.BQM({0: 0.5, 1: 0, 2: 1}, {(0, 1): 2, (1, 2): -3.25}, 0, "SPIN")
    model = load(tmp_path, "ising", coo.dumps(bqm, vartype_header=True))
    assert model.to_dimod("SPIN") == bqm
    mb.write(model, tmp_path / "a.ising")
    assert coo.loads((tmp_path / "a.ising").read_text(), vartype="SPIN") == bqm
