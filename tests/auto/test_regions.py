"""Proofs by undecided regions, forced on strips that elimination can check."""

import itertools

import numpy as np
import pytest

import mapbench as mb
from mapbench.solvers.auto import tuning
from tests.auto.shortcuts import deny_elimination, only_the_prover


def image(seed, scale, offset):
    """Clear but for two frustrated patches, which the dual alone cannot settle."""
    rng, edges = np.random.default_rng(seed), mb.generators.generate_graph("grid", shape=(130, 4)).edges
    is_noisy = np.isin(np.arange(520) // 4, [*range(20, 26), *range(90, 96)])
    unary = np.where(is_noisy[:, None], 0, [0, 9, 9, 9, 9])
    smooth = np.minimum(np.subtract.outer(range(5), range(5)) ** 2, 5)
    tables = np.where(
        is_noisy[edges].all(axis=1)[:, None, None], rng.integers(20, size=(len(edges), 5, 5)), smooth
    )
    return mb.Model.from_costs(scale * unary + offset, edges, scale * tables, constant=0.5)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.37, 0), (1e-9, 0), (3, 1e12), (1e9, 0)])
@pytest.mark.parametrize("seed", [2, 3])
def test_regions_close_the_gap_with_a_checkable_proof(monkeypatch, seed, scale, offset):
    model = image(seed, scale, offset)
    exact = mb.solve(model, "elimination")
    assert mb.solve(model, "trws").status == "feasible"
    deny_elimination(monkeypatch, 1e4)
    only_the_prover(monkeypatch)
    monkeypatch.setattr(tuning, "WORTHWHILE", 4)
    result = mb.solve(model, rounds=1000, search_too=False, certificate=True, start=np.zeros(520, int))
    checked = mb.verify(model, result.certificate)
    assert (result.status, checked.status) == ("optimal", "optimal"), checked.reason
    assert result.energy == pytest.approx(exact.energy, abs=result.tolerance)
    assert "rejected_bound" not in result.details
    assert max(row.lower_bound for row in result.trace) <= exact.energy
    assert "narrow" in {step["step"] for step in result.certificate.proof[0]}


@pytest.mark.parametrize("seed", range(3))
def test_knots_that_cycles_cannot_undo_are_proved_one_by_one(monkeypatch, seed):
    rng, chain = np.random.default_rng(seed), np.arange(600)
    knots = [np.array(list(itertools.combinations(range(first, first + 5), 2))) for first in (100, 300, 500)]
    edges = np.concatenate([np.stack([chain[:-1], chain[1:]], axis=1), *knots])
    couplings = np.append(0.01 * rng.normal(size=599), rng.uniform(1, 1.1, 30))
    model = mb.Model.from_ising(0.1 * rng.normal(size=600), edges, couplings)
    exact = mb.solve(model, "elimination")
    deny_elimination(monkeypatch, 4)
    for name, value in [
        ("FEWEST_NARROWED", 0),
        ("WORTHWHILE", 4),
        ("WORTH_DROPPING", 8),
        ("MOST_UNDECIDED", 2),
    ]:
        monkeypatch.setattr(tuning, name, value)
    only_the_prover(monkeypatch)
    result = mb.solve(model, rounds=1000, search_too=False, certificate=True)
    assert mb.verify(model, result.certificate).status == result.status == "optimal"
    assert result.energy == pytest.approx(exact.energy, abs=result.tolerance)
    assert {"charge", "narrow"} <= {step["step"] for step in result.certificate.proof[0]}
