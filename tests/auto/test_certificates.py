import copy
import dataclasses
import json
import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.certificates.fingerprint import fingerprint
from mapbench.solvers.auto.prove import prover
from tests import oracle
from tests.auto.shortcuts import deny_elimination, only_the_prover
from tests.strategies import any_models

ODD_VALUES = [
    0,
    1,
    -1,
    2,
    3,
    0.5,
    -1e-9,
    1e-320,
    1e308,
    -1e308,
    10**40,
    None,
    "x",
    [],
    [0],
    [[0, 0]],
    {},
    True,
]


def as_json(certificate):
    return json.loads(json.dumps(vars(certificate), default=np.ndarray.tolist))


def places(value):
    """Every (container, key) in a JSON value."""
    for key in list(value) if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places(value[key])


def mutate(proof, rng):
    spots = list(places(proof))
    container, key = spots[rng.integers(len(spots))]
    value, way = container[key], rng.integers(5)
    if way == 0:
        del container[key]
    elif way == 1 and isinstance(container, list):
        container.insert(key, copy.deepcopy(container[rng.integers(len(container))]))
    elif way == 2 and isinstance(value, int | float):
        container[key] = (
            value + int(rng.choice([-2, -1, 1, 2])) if isinstance(value, int) else value * rng.normal(1, 2)
        )
    elif way == 3 and isinstance(value, list) and all(isinstance(item, float) for item in value):
        container[key] = [item * 3.0 for item in value]
    else:
        container[key] = copy.deepcopy(ODD_VALUES[rng.integers(len(ODD_VALUES))])


def assert_no_false_bound(model, proof, optimum):
    """With no assignment and a modest claim, whatever the checker reports is the proof's own bound."""
    checked = mb.verify(model, mb.Certificate(fingerprint(model), None, None, -1e300, proof))
    assert checked.lower_bound <= optimum
    return checked.valid


@pytest.fixture
def no_quick_elimination(monkeypatch):
    deny_elimination(monkeypatch, 8)


@given(model=any_models(), seed=st.integers(0, 2**32))
def test_no_altered_proof_gives_a_false_bound(no_quick_elimination, model, seed):
    rng, optimum = np.random.default_rng(seed), oracle.optimum(model)
    honest = as_json(mb.solve(model, rounds=100, search_too=False, certificate=True).certificate)["proof"]
    for _ in range(10):
        proof = copy.deepcopy(honest)
        for _ in range(rng.integers(1, 3)):
            mutate(proof or [[]], rng)
        assert_no_false_bound(model, proof, optimum)


@pytest.mark.parametrize(
    ("potential", "parameters", "steps"),
    [
        ("gaussian", {"n": 12, "degree": 6}, {"dual"}),
        ("random", {"n": 10, "degree": 5, "forbidden": 0.1}, {"dual", "split"}),
    ],
)
def test_no_altered_cycle_or_branch_gives_a_false_bound(
    no_quick_elimination, monkeypatch, potential, parameters, steps
):
    only_the_prover(monkeypatch)
    monkeypatch.setattr(prover.Prover, "_tighten", lambda *_: prover.Outcome.OPEN)
    model, rng = mb.generate("expander", potential, seed=1, **parameters), np.random.default_rng(0)
    optimum = oracle.optimum(model)
    honest = as_json(mb.solve(model, rounds=1000, search_too=False, certificate=True).certificate)["proof"]
    assert steps <= {step["step"] for node in honest for step in node}
    assert potential != "gaussian" or any(step.get("cycles") for step in honest[0])
    accepted = 0
    for _ in range(150):
        proof = copy.deepcopy(honest)
        # Messages are most of a proof and can do no harm, so aim at one field at a time.
        step = rng.choice([step for node in proof for step in node])
        field = rng.choice(list(step))
        mutate(step[field] if isinstance(step[field], list) and step[field] else step, rng)
        accepted += assert_no_false_bound(model, proof, optimum)
    assert 0 < accepted < 150


@given(model=any_models(), seed=st.integers(0, 2**32))
def test_no_proof_made_for_other_costs_gives_a_false_bound(no_quick_elimination, model, seed):
    entries = np.random.default_rng(seed).permutation(model.table_entries.copy())
    other = dataclasses.replace(
        model, table_entries=entries, weights=np.abs(model.weights) + (model.weights == 0)
    )
    proof = mb.solve(other, rounds=100, search_too=False, certificate=True).certificate.proof
    assert_no_false_bound(model, proof, oracle.optimum(model))


@pytest.fixture(scope="module")
def proved():
    model = mb.generate("torus", "gaussian", shape=(14, 14))
    return model, mb.solve(model, certificate=True)


@pytest.mark.parametrize("name", ["proof.json", "proof.json.gz"])
def test_a_saved_certificate_verifies(proved, tmp_path, name):
    model, result = proved
    result.certificate.save(tmp_path / name)
    checked = mb.verify(model, tmp_path / name)
    assert (checked.status, checked.energy, result.bound_source) == ("optimal", result.energy, "certificate")


def test_a_last_bit_in_every_cost_does_not_matter_but_another_model_does(proved):
    model, result = proved
    towards = np.random.default_rng(0).choice([-np.inf, np.inf], len(model.table_entries))
    elsewhere = dataclasses.replace(model, table_entries=np.nextafter(model.table_entries, towards))
    assert mb.verify(elsewhere, result.certificate).status == "optimal"
    changed = model.table_entries.copy()
    changed[5] *= 1 + 1e-6
    for other in (
        dataclasses.replace(model, table_entries=changed),
        dataclasses.replace(model, weights=-model.weights),
    ):
        assert "other costs" in mb.verify(other, result.certificate).reason
    assert "evidence" in mb.verify(model.given({0: result.assignment[0]}), result.certificate).reason


def test_false_claims_are_rejected(proved):
    model, result = proved
    worse = result.assignment.copy()
    worse[0] ^= 1
    for changes, reason in [
        ({"energy": result.energy - 1}, "claims the energy"),
        ({"lower_bound": result.energy + 1e-3}, "claims the bound"),
        ({"lower_bound": None}, "claims infeasibility"),
        ({"proof": [[]]}, "claims the bound"),
        ({"proof": [[{"step": "split", "variable": 0, "labels": [0]}], []]}, "is missing"),
        ({"energy": "1/0"}, "not numbers"),
        ({"assignment": worse[1:]}, "needs 196 labels"),
        ({"lower_bound": math.nan}, "malformed"),
    ]:
        checked = mb.verify(model, dataclasses.replace(result.certificate, **changes))
        assert (checked.valid, checked.status) == (False, "unknown")
        assert reason in checked.reason
    honest = dataclasses.replace(result.certificate, assignment=worse, energy=model.energy(worse))
    assert mb.verify(model, honest).status == "feasible"


@pytest.mark.parametrize("name", ["loc", "milp", "elimination"])
def test_the_dual_work_goes_on_after_any_solver(name):
    model = mb.generate("grid", "gaussian", shape=(9, 9))
    assert mb.verify(model, mb.solve(model, name, certificate=True).certificate).status == "optimal"


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("", "line 1"),
        ('{"format": "other"}', "not a certificate"),
        ("[" * 10**5, "not a JSON"),
        ('{"format": "mapbench-certificate", "format_version": 3}', "format_version 3"),
        ('{"format": "mapbench-certificate", "format_version": 1}', "no field"),
    ],
    ids=range(5),
)
def test_files_that_are_no_certificate(tmp_path, text, fault):
    (tmp_path / "proof").write_text(text)
    with pytest.raises(mb.FormatError, match=fault):
        mb.Certificate.load(tmp_path / "proof")


def test_the_checker_loads_no_solver_and_no_kernel():
    code = "import sys, mapbench.certificates; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "mapbench.certificates.steps" in loaded
    assert not any(word in loaded for word in ("numba", "mapbench.solvers", "mapbench.kernels"))


def test_a_stored_version_1_certificate_with_every_kind_of_step_verifies():
    data = Path(__file__).parent / "data"
    checked = mb.verify(mb.read(data / "every-step.wcsp"), data / "every-step.v1.json")
    assert (checked.status, checked.energy, checked.lower_bound) == ("optimal", 108, 108)
