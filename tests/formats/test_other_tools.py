"""toulbar2 and pgmpy read our files as the same model, and we read theirs."""

import dataclasses
import json
import math
import subprocess
import sys

import numpy as np
import pytest

import mapbench as mb
from tests.formats.samples import all_energies, load

# toulbar2's options are process-wide, so each file gets a process.
READ_DUMP_AND_SOLVE = """
import json, os, sys, pytoulbar2
for path in sys.argv[1:]:
    if os.fork() == 0:
        problem = pytoulbar2.CFN(resolution=7 if path.endswith(("uai", "LG")) else 0)
        problem.Read(path)
        problem.Dump(path + (".wcsp" if path.endswith("wcsp") else ".cfn"))
        with open(path + ".json", "w") as file:
            json.dump(problem.Solve()[0], file)
        os._exit(0)
    os.wait()
"""
SEED, SIZES, SCOPES = 0, [2, 3, 2, 3], [[1], [3, 0], [0], [1, 3, 0, 2]]


def network(rng, **fields):
    shapes = [[SIZES[v] for v in scope] for scope in [[1], [1, 0], [0, 3], [1, 3, 0, 2]]]
    tables = [rng.dirichlet([0.3] * shape[-1], shape[:-1]) for shape in shapes]
    factors = zip([[1], [1, 0], [0, 3], [1, 3, 0, 2]], tables, strict=True)
    return mb.Model.from_factors(SIZES, factors, "potentials", bayesian=True, **fields)


def field(rng, decimals, **fields):
    tables = [rng.uniform(-5, 15, [SIZES[v] for v in scope]).round(decimals) for scope in SCOPES]
    tables[-1].flat[::5] = math.inf
    return mb.Model.from_factors(SIZES, zip(SCOPES, tables, strict=True), **fields)


@pytest.mark.skipif(sys.platform == "win32", reason="fork")
def test_toulbar2(tmp_path):
    pytest.importorskip("pytoulbar2")
    rng = np.random.default_rng(SEED)
    bayesian, long = network(rng), field(rng, 17)
    unnormalised = dataclasses.replace(bayesian, table_entries=bayesian.table_entries * 3)
    models = {
        "names.cfn": field(
            rng, 2, variable_names="abcé", state_names=["pq", "pqr", "vw", "xyz"], constant=-3
        ),
        "cutoff.cfn": dataclasses.replace(long, cutoff=all_energies(long).min() + 10 * math.pi),
        "wide.cfn": load(
            tmp_path, "cfn", "{{p <10.0} [2 2] {{[0] [-0.1 100000.3]} {[0 1] [0.1 0.7 0.2 0.3]}}}"
        ),
        "whole.wcsp": field(rng, 0, constant=20).given({1: 2}),
        **{
            f"{i}.{suffix}": model
            for suffix in ("uai", "LG")
            for i, model in enumerate([bayesian, unnormalised, long.given({0: 1})])
        },
    }
    for name, model in models.items():
        mb.write(model, tmp_path / name)
    typed = {
        "shared.wcsp": "s 4 2 5 99 2 2 2 2  -1 0 5 1 1 2  1 1 1 -1  "
        "-4 0 1 2 3 0 0  -4 0 1 2 3 5 1 1 0 0 0 2  4 3 2 1 0 1 -2",
        "typed.cfn": '{{p >-9.0} {-x ["a", // b c\n c#d] y 3}\n#[\n{{[-x y] 1 [c#d v2 5.5]} {[y] [1 3 2]}}}',
    }
    for name, text in typed.items():
        (tmp_path / name).write_text(text)
        models[name] = mb.read(tmp_path / name)
    subprocess.run([sys.executable, "-c", READ_DUMP_AND_SOLVE, *models], cwd=tmp_path, check=True)
    for name, model in models.items():
        energies = all_energies(model)
        found = json.loads((tmp_path / f"{name}.json").read_text())
        assert model.energy(found) == pytest.approx(energies.min(), abs=1e-5), name
        dumped = all_energies(mb.read(tmp_path / f"{name}.{'wcsp' if 'wcsp' in name else 'cfn'}"))
        # toulbar2 scales potentials.
        shift = energies.min() - dumped.min() if name.endswith(("uai", "LG")) else 0
        assert dumped + shift == pytest.approx(energies, abs=1e-4), name


def by_names(model):
    """{the set of (variable, state): energy}, whatever the order of the variables."""
    states = model.state_names or map(range, model.cardinalities)
    pairs = [[(str(v), str(s)) for s in own] for v, own in zip(model.variable_names, states, strict=True)]
    return {
        frozenset(own[label] for own, label in zip(pairs, labels, strict=True)): model.energy(labels)
        for labels in np.ndindex(*model.cardinalities)
    }


def test_pgmpy(tmp_path):
    io, rng = pytest.importorskip("pgmpy.readwrite"), np.random.default_rng(SEED)
    states = [[0, 1], ["part load", "full power", "n/a"], [True, False], ["<5", "é", "table1"]]
    model, path = network(rng, variable_names=["a", "b-1", 7, "d"], state_names=states), tmp_path / "a.bif"
    mb.write(model, path)
    for copy in (mb.read(path), mb.Model.from_pgmpy(io.BIFReader(path).get_model())):
        assert by_names(copy) == pytest.approx(by_names(model))

    states[3] = ["(0.5, 1.0]", "(1.0, 2.0]", "# 3"]
    model = network(rng, variable_names=["a b", "c (d)", "e", "f"], state_names=states)
    theirs = model.to_pgmpy()
    theirs.nodes["e"].update(color="#f00", url="http://a", position=(1, 2))
    io.BIFWriter(theirs).write(path)
    assert by_names(mb.read(path)) == pytest.approx(by_names(model))
    for decimals in (None, 2):
        io.UAIWriter(theirs, decimals).write(tmp_path / "a.uai")
        with pytest.raises(mb.FormatError, match="child changing slowest, as pgmpy writes them"):
            mb.read(tmp_path / "a.uai")

    markov = field(rng, 17, constant=30)
    mb.write(markov, tmp_path / "a.uai")
    theirs = io.UAIReader(tmp_path / "a.uai").get_model()
    named = dataclasses.replace(markov, variable_names=[f"var_{v}" for v in range(4)])
    assert by_names(mb.Model.from_pgmpy(theirs)) == pytest.approx(by_names(named))
    io.UAIWriter(theirs).write(tmp_path / "a.uai")
    assert sorted(all_energies(mb.read(tmp_path / "a.uai"))) == pytest.approx(sorted(all_energies(markov)))


@pytest.mark.parametrize("names", [["a", "A", "b", "c"], ["table1", "a", "b", "c"]])
def test_variables_that_pgmpy_would_misread_go_by_index(tmp_path, caplog, names):
    mb.write(network(np.random.default_rng(0), variable_names=names), tmp_path / "a.bif")
    copy = mb.read(tmp_path / "a.bif")
    assert (copy.variable_names, copy.state_names[0]) == (("x0", "x1", "x2", "x3"), ("0", "1"))
    assert "cannot hold some of the names" in caplog.text
