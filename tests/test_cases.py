"""Small inputs that break other MAP tools, for every solver that they apply to."""

import json
import math

import numpy as np
import pytest

import mapbench as mb
from mapbench import cli
from mapbench.solvers.registry import OWN_SOLVERS

EXACT = ["auto", "brute-force", "elimination", "clique-tree", "milp", "cpsat"]
MESSAGES = ["bp", "cluster-bp", "trws"]


@pytest.mark.parametrize("name", [*EXACT, *MESSAGES, "mincut", "qpbo", "lp"])
def test_ties_are_not_decoded_one_variable_at_a_time(name):
    result = mb.solve(mb.Model.from_factors([2, 2], [((0, 1), [[1, 0], [0, 1]])]), name)
    assert result.assignment.tolist() in ([0, 1], [1, 0])


@pytest.mark.parametrize("name", [*EXACT, *MESSAGES, "mincut", "lp", "loc"])
def test_a_disconnected_model(name):
    model = mb.Model.from_factors([2, 2, 3, 2], [((0, 1), [[3, 1], [2, 4]]), ((2,), [5, 0, 7])])
    result = mb.solve(model, name)
    assert (result.assignment[:3].tolist(), len(result.assignment), result.energy) == ([0, 1, 1], 4, 1)


@pytest.mark.parametrize("name", [*EXACT, *MESSAGES, "mincut"])
def test_a_wcsp_files_constant_and_bound(tmp_path, name):
    for top, expected in ((10, ("optimal", 3)), (3, ("infeasible", math.inf))):
        (tmp_path / "t.wcsp").write_text(
            f"t 2 2 3 {top}  2 2  0 2 0  1 0 0 1  0 3  2 0 1 0 3  0 1 5  1 0 4  1 1 1"
        )
        result = mb.solve(mb.read(tmp_path / "t.wcsp"), name)
        assert (result.status, result.energy) == expected


@pytest.mark.parametrize("name", EXACT)
def test_a_frustrated_triangle_costs_1(name):
    result = mb.solve(mb.Model.from_costs(np.zeros((3, 2)), [(0, 1), (1, 2), (0, 2)], np.eye(2)), name)
    assert (result.status, result.energy) == ("optimal", 1)


@pytest.mark.parametrize("name", OWN_SOLVERS)
def test_a_higher_order_factor_is_counted_or_named(name):
    model = mb.Model.from_factors(
        [2, 2, 2], [((0, 1, 2), [1, 1, 1, 0, 1, 0, 0, 2]), ((0,), [2, 3])], "potentials"
    )
    if name in ("mincut", "qpbo", "expansion", "swap", "shortlist", "tabu", "sdp"):
        with pytest.raises(mb.UnsupportedModelError, match=r"factor 0 over \(0, 1, 2\)"):
            mb.solve(model, name)
        return
    result = mb.solve(model, name)
    if name in ("icm", "annealing") and result.assignment.tolist() == [1, 0, 0]:
        # They change one variable at a time, and every neighbour of (1, 1, 1) is forbidden.
        assert (math.exp(-result.energy), result.status) == (pytest.approx(3), "feasible")
    else:
        assert (result.assignment.tolist(), math.exp(-result.energy)) == ([1, 1, 1], pytest.approx(6))


def test_a_state_named_1_is_not_label_1(tmp_path, capsys):
    network = tmp_path / "net.bif"
    network.write_text("variable x { type discrete [2] { 1, 2 }; } probability (x) { table 0.3, 0.7; }")
    (tmp_path / "named").write_text("x = 1")
    (tmp_path / "indexed").write_text("1 0 1")
    for option, value, state in [
        ("--observe", "x=1", "1"),
        ("--evidence", tmp_path / "named", "1"),
        ("--observe-index", "0=1", "2"),
        ("--evidence", tmp_path / "indexed", "2"),
    ]:
        assert cli.run(["solve", str(network), "--json", option, str(value)]) == 0
        assert json.loads(capsys.readouterr().out)["state_names"] == [state]
    for option, value in [("--observe", "x=0"), ("--observe", "0=1"), ("--observe-index", "0=-1")]:
        assert cli.run(["solve", str(network), option, value]) == 2


def test_costs_leave_log_space_and_come_back(tmp_path):
    mb.write(mb.Model.from_factors([2], [((0,), [800, 801.5])]), tmp_path / "far.uai")
    model = mb.read(tmp_path / "far.uai")
    assert [model.energy([0]), model.energy([1])] == pytest.approx([800, 801.5], rel=1e-15)
    assert mb.solve(model).assignment.tolist() == [0]


@pytest.mark.parametrize("suffix", ["uai", "LG", "wcsp", "cfn", "npz"])
def test_an_ising_offset_survives_a_file(tmp_path, suffix):
    # WCSP has whole costs, so it gets twice the energy.
    scale = 2 if suffix == "wcsp" else 1
    model = mb.Model.from_ising(
        [0.5 * scale, 0, 0], [(0, 1), (1, 2)], [2 * scale, -3 * scale], constant=10 * scale
    )
    mb.write(model, tmp_path / f"spins.{suffix}")
    result = mb.solve(mb.read(tmp_path / f"spins.{suffix}"))
    assert (result.assignment.tolist(), result.energy / scale) == ([0, 1, 1], pytest.approx(4.5))
