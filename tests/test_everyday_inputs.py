"""Grids, evidence and assignments, in the forms that users hold them."""

import itertools

import numpy as np
import pytest

import mapbench as mb

POTTS = [[0, 1], [1, 0]]
IMAGE = mb.Model.from_grid(np.random.default_rng(0).normal(size=(2, 3, 3)), 1 - np.eye(3))
SEEN = np.array([[-1, 2, -1], [0, -1, -1]])


@pytest.mark.parametrize(("shape", "connectivity"), [((4,), 1), ((3, 4), 2), ((2, 3, 3), 2), ((3, 1, 2), 3)])
def test_neighbours_differ_along_up_to_connectivity_axes(shape, connectivity):
    model = mb.Model.from_grid(np.zeros((*shape, 2)), POTTS, connectivity=connectivity)
    cells = list(np.ndindex(shape))
    wanted = [
        [u, v]
        for u, v in itertools.combinations(range(len(cells)), 2)
        if (apart := abs(np.subtract(cells[u], cells[v]))).max() == 1 and apart.sum() <= connectivity
    ]
    assert sorted(model.scope_variables[len(cells) :].reshape(-1, 2).tolist()) == wanted


def test_each_step_has_its_weights():
    rng = np.random.default_rng(0)
    down, right, left, x = (
        rng.random((3, 5)),
        rng.random((3, 4)),
        rng.random((3, 4)),
        rng.integers(2, size=(4, 5)),
    )
    model = mb.Model.from_grid(np.zeros((4, 5, 2)), POTTS, [down, 0.5, right, left], connectivity=None)
    straight = down[x[:-1] != x[1:]].sum() + 0.5 * (x[:, :-1] != x[:, 1:]).sum()
    diagonal = right[x[:-1, :-1] != x[1:, 1:]].sum() + left[x[:-1, 1:] != x[1:, :-1]].sum()
    assert model.energy(x) == pytest.approx(straight + diagonal)
    with pytest.raises(mb.ModelError, match=r"\(1, 1\), \(1, -1\)"):
        mb.Model.from_grid(np.zeros((4, 5, 2)), POTTS, [down, 0.5], connectivity=2)
    with pytest.raises(mb.ModelError, match="1 to 2, not 8"):
        mb.Model.from_grid(np.zeros((4, 5, 2)), POTTS, connectivity=8)


def test_evidence_by_coordinates_or_mask():
    for model in (
        IMAGE.given({(0, 1): 2, (1, 0): 0}),
        IMAGE.given_names({(0, 1): 2, 3: 0}),
        IMAGE.given(SEEN),
        IMAGE.given(SEEN.ravel()),
        IMAGE.given(np.ma.masked_array(SEEN % 3, SEEN < 0)),
        IMAGE.given(SEEN % 3, where=SEEN >= 0),
        IMAGE.given([2, 0], where=SEEN >= 0),
        IMAGE.given(2, where=SEEN == 2).given(0, where=SEEN == 0),
    ):
        assert model.observed.tolist() == SEEN.ravel().tolist()


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        (({(2, 0): 1},), "no cell"),
        (({(0, -1): 1},), "no cell"),
        (({(0, 1): 1, 1: 2},), "both"),
        ((SEEN.T,), r"shape \(2, 3\)"),
        ((SEEN + 1,), "0 to 2, not 3"),
        ((SEEN > 0,), "needs a label"),
        ((1, SEEN), "true or false"),
        (([1, 1, 1], SEEN >= 0), "2 marked cells"),
    ],
)
def test_bad_evidence_on_a_grid(arguments, fault):
    with pytest.raises(mb.InputError, match=fault):
        IMAGE.given(*arguments)


@pytest.mark.parametrize("names", [{}, {"variable_names": [1, 0], "state_names": [[1, 0], ["a", "b"]]}])
def test_energy_and_start_take_what_results_give(names):
    model = mb.Model.from_costs([[3, 1], [0, 5]], [(0, 1)], POTTS, **names)
    best = mb.solve(model, "elimination")
    for named in (best.to_dict(), dict(reversed(best.to_dict().items())), best.to_series()):
        assert model.energy(named) == 2
        assert mb.solve(model, "elimination", start=named, time_limit=0).assignment.tolist() == [1, 0]
    first = dict([next(iter(best.to_dict().items()))])
    assert model.given({1: 1}).energy(first) == 6
    with pytest.raises(mb.InputError, match="no state for"):
        model.energy(first)
