"""Proofs of images by their undecided regions, forced on strips that elimination can check."""

import numpy as np
import pytest

import mapbench as mb
from mapbench.solvers.auto import tuning
from tests.auto.shortcuts import deny_elimination


def image(seed, scale, offset):
    """Clear but for two noisy patches."""
    rng = np.random.default_rng(seed)
    unary = np.tile([0.0, 9, 9, 9, 9], (4, 130, 1))
    for first in (20, 90):
        unary[:, first : first + 8] = rng.integers(10, size=(4, 8, 5))
    table = np.minimum(np.subtract.outer(range(5), range(5)) ** 2, 5) + rng.integers(2, size=(5, 5))
    return mb.Model.from_grid(scale * unary + offset, scale * table, constant=0.5)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (0.37, 0), (1e-9, 0), (3, 1e12), (1e9, 0)])
@pytest.mark.parametrize("seed", range(3))
def test_regions_close_the_gap_with_a_checkable_proof(monkeypatch, seed, scale, offset):
    model = image(seed, scale, offset)
    exact = mb.solve(model, "elimination")
    deny_elimination(monkeypatch, 1e4)
    monkeypatch.setattr(tuning, "FIRST_NARROWING", 1)
    monkeypatch.setattr(tuning, "WORTHWHILE", 4)
    result = mb.solve(model, rounds=1000, search_too=False, certificate=True, start=np.zeros(520, int))
    checked = mb.verify(model, result.certificate)
    assert (result.status, checked.status) == ("optimal", "optimal"), checked.reason
    assert result.energy == pytest.approx(exact.energy, abs=result.tolerance)
    assert "rejected_bound" not in result.details
    assert max(row.lower_bound for row in result.trace) <= exact.energy
    assert "narrow" in {step["step"] for step in result.certificate.proof[0]}
