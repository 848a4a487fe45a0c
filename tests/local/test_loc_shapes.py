"""LOC-ALGO on graphs that need special care. Its lemmas are tested in tests/theory."""

import dataclasses

import numpy as np
import pytest

import mapbench as mb


def star(leaves):
    rng = np.random.default_rng(0)
    edges = np.stack([np.zeros(leaves, int), np.arange(1, leaves + 1)], axis=1)
    return mb.Model.from_ising(rng.normal(size=leaves + 1), edges, rng.normal(size=leaves))


def test_a_hub_is_left_out_of_other_balls_and_that_is_counted():
    model = star(3000)
    result = mb.solve(model, "loc")
    hub = {0: result.assignment[0]}
    assert result.energy == pytest.approx(mb.solve(model.given(hub), "elimination").energy)
    assert result.details["shrunk"] > 1000


def test_a_minimum_cut_through_a_hub():
    model = star(3000)
    assert mb.solve(model, "mincut").energy == pytest.approx(mb.solve(model, "elimination").energy)


@pytest.mark.parametrize("family", ["grid", "torus"])
def test_squares_find_the_shape_of_a_grid_from_a_file(family):
    known = mb.generate(family, shape=(7, 5))
    runs = (
        mb.solve(m, "loc", square=2, iterations=20)
        for m in (known, dataclasses.replace(known, grid_shape=None))
    )
    assert next(runs).assignment.tolist() == next(runs).assignment.tolist()
    with pytest.raises(mb.UnsupportedModelError, match="row by row"):
        mb.solve(mb.generate("geometric"), "loc", square=2)


def test_a_growth_that_the_graph_breaks_gets_a_warning(caplog):
    grid = mb.generate("grid", shape=(6, 6))
    assert "growth_refuted" not in mb.solve(grid, "loc", epsilon=0.5, rho=2, C=2).details
    assert mb.solve(grid, "loc", epsilon=0.5, rho=1, C=2).details["growth_refuted"]
    assert "Theorem 1 does not apply" in caplog.text
