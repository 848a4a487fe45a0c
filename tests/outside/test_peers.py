"""What each peer's adapter adds to the contract."""

import dataclasses
import math

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mapbench as mb
from mapbench.errors import OutsideSolverError
from mapbench.solvers.outside import toulbar2_child
from tests import oracle
from tests.outside.peers import needs
from tests.strategies import models, submodular_models

DISTANCE = np.abs(np.subtract.outer(range(5), range(5)))


def image(table, scale=1.0, seed=0):
    rng = np.random.default_rng(seed)
    weights = [scale * rng.random((7, 8)), scale * rng.random((8, 7))]
    return mb.Model.from_grid(3 * scale * rng.random((8, 8, len(table))), table, weights)


@needs("toulbar2")
class TestToulbar2:
    @settings(max_examples=settings().max_examples // 5)
    @given(model=models(extras=False), method=st.sampled_from(["vac", "vns"]))
    def test_the_other_methods_prove_small_models(self, model, method):
        result = mb.solve(model, "toulbar2", method=method)
        oracle.assert_honest(model, result)
        assert result.status in ("optimal", "infeasible")

    def test_by_default_it_gets_no_setting_but_the_seed(self, tmp_path, monkeypatch):
        (script := tmp_path / "show.py").write_text(
            "import json; raise SystemExit(str(list(json.load(open('settings.json'))['constructor'])))"
        )
        monkeypatch.setattr(toulbar2_child, "__file__", str(script))
        with pytest.raises(OutsideSolverError, match=r": \['seed'\]$"):
            mb.solve(oracle.spin_glass(3, 3), "toulbar2")

    def test_costs_far_below_the_largest_still_decide_and_are_proved(self):
        glass = oracle.spin_glass(3, 3)
        model = mb.Model.from_factors([2] * 9, [*oracle.factors_of(glass), ((0, 8), [[1e15, 0], [0, 0]])])
        result = mb.solve(model, "toulbar2")
        oracle.assert_honest(model, result)
        assert (result.status, result.bound_source, result.details["rounds"]) == (
            "optimal",
            "outside solver",
            2,
        )

    def test_a_cutoff_at_the_optimum_is_infeasible(self):
        model = mb.Model.from_costs(np.zeros((3, 2)), [(0, 1), (1, 2), (0, 2)], np.eye(2), constant=5)
        statuses = [mb.solve(dataclasses.replace(model, cutoff=top), "toulbar2").status for top in (6, 7)]
        assert statuses == ["infeasible", "optimal"]

    @pytest.mark.parametrize("method", ["default", "vac", "vns"])
    def test_a_time_out_keeps_a_valid_bound(self, method):
        model = oracle.spin_glass(14, 60)
        result = mb.solve(model, "toulbar2", method=method, time_limit=0.4)
        assert (result.status, result.stop_reason) == ("feasible", "time limit")
        assert result.lower_bound <= mb.solve(model, "elimination").energy

    def test_ctrl_c_keeps_the_incumbent_and_ends_the_process(self):
        seen, before = [], psutil.Process().children()

        def progress(row):
            seen.append(row)
            if sum(earlier.energy < math.inf for earlier in seen) == 1:
                raise KeyboardInterrupt

        result = mb.solve(oracle.spin_glass(14, 60), "toulbar2", progress=progress)
        assert result.stop_reason == "interrupted"
        assert result.energy <= min(row.energy for row in seen) + 1e-9 < math.inf
        assert set(psutil.Process().children()) <= set(before)

    def test_a_crash_is_an_error_with_its_cause(self, tmp_path, monkeypatch):
        (script := tmp_path / "crash.py").write_text("raise SystemExit('std::bad_alloc')")
        monkeypatch.setattr(toulbar2_child, "__file__", str(script))
        with pytest.raises(OutsideSolverError, match=r"toulbar2 failed .*bad_alloc"):
            mb.solve(oracle.spin_glass(3, 3), "toulbar2")


@needs("dwave-samplers")
class TestDwave:
    @pytest.mark.parametrize(
        "options",
        [{"sweeps": 2000}, {"time_limit": None}, {"time_limit": 0.2}, {"method": "tabu", "time_limit": 0.2}],
    )
    def test_finds_a_small_optimum(self, options):
        model = oracle.spin_glass(3, 4).given({5: 1})
        assert mb.solve(model, "dwave-samplers", **options).energy == oracle.optimum(model)

    def test_keeps_the_better_range(self):
        result = mb.solve(oracle.spin_glass(40, 40, field=1e-6), "dwave-samplers", sweeps=100)
        assert (result.details["beta_range"], result.stop_reason) == ("tuned", "iteration limit")

    def test_forbidden_entries_become_penalties(self):
        model = mb.generate("grid", "hardcore", shape=(3, 4))
        assert mb.solve(model, "dwave-samplers", sweeps=2000).energy == oracle.optimum(model)


@needs("pymaxflow")
class TestPyMaxflow:
    @given(model=submodular_models())
    def test_proves_submodular_models(self, model):
        result = mb.solve(model, "pymaxflow")
        oracle.assert_honest(model, result)
        assert result.status == "optimal"

    def test_flips_and_forbidden_entries(self):
        model = mb.generate("grid", "hardcore", shape=(30, 30))
        result = mb.solve(model, "pymaxflow")
        assert (result.status, result.energy) == ("optimal", mb.solve(model, "mincut").energy)

    def test_a_cut_through_a_forbidden_entry_is_infeasible(self):
        equal = np.where(np.eye(2), 0, np.inf)
        factors = [
            factor
            for v in range(0, 40, 2)
            for factor in [((v,), equal[0]), ((v + 1,), equal[1]), ((v, v + 1), equal)]
        ]
        assert mb.solve(mb.Model.from_factors([2] * 40, factors), "pymaxflow").status == "infeasible"


@needs("gco")
class TestGco:
    @pytest.mark.parametrize("scale", [1e-9, 1.0, 1e12])
    @pytest.mark.parametrize(
        ("table", "method"),
        [
            (0.3 * np.minimum(DISTANCE, 3), "expansion"),
            (np.sqrt(DISTANCE), "expansion"),
            (DISTANCE**2, "swap"),
        ],
    )
    def test_ends_where_no_move_of_ours_gains(self, table, method, scale):
        model = image(table, scale)
        result = mb.solve(model, "gco")
        assert (result.details["method"], result.stop_reason) == (method, "converged")
        assert mb.solve(model, method, start=result.assignment).energy == pytest.approx(
            result.energy, rel=1e-4
        )

    @pytest.mark.parametrize("method", ["expansion", "swap"])
    @pytest.mark.parametrize("seed", range(12))
    def test_ends_on_the_labels_of_its_own_default_loop(self, method, seed):
        from gco import cut_grid_graph

        rng, labels = np.random.default_rng(seed), np.arange(5 + 2 * seed)
        unary = rng.integers(400 if seed % 3 == 0 else 60, size=(16, 16, len(labels)))
        table = np.minimum(np.abs(np.subtract.outer(labels, labels)), 1 + seed % 4)
        weights = [rng.integers(1, 15, size=shape) for shape in ((15, 16), (16, 15))]
        arrays = (array.astype(np.int32) for array in (unary, table, *weights))
        theirs = cut_grid_graph(*arrays, n_iter=-1, algorithm=method)
        ours = mb.solve(mb.Model.from_grid(unary, table, weights), "gco", method=method)
        assert ours.assignment.tolist() == theirs.tolist()

    @given(model=submodular_models())
    def test_binary_models_are_solved_to_its_precision(self, model):
        scale = sum(np.ptp(table) for _, table in oracle.factors_of(model))
        assert mb.solve(model, "gco").energy <= oracle.optimum(model) + 1e-5 * scale

    def test_tables_from_a_file_are_recognised_as_one(self, tmp_path):
        mb.write(model := image(np.minimum(DISTANCE, 2)), tmp_path / "image.uai")
        assert mb.solve(mb.read(tmp_path / "image.uai"), "gco").energy == pytest.approx(
            mb.solve(model, "gco").energy
        )

    def test_a_hub_and_repeated_edges_overflow_nothing(self):
        unary = np.tile([1e9, 0, 1e9], (3000, 1))
        unary[0] = [0, 1, 0]
        edges = [(0, leaf) for leaf in range(1, 3000)] * 2
        assert mb.solve(mb.Model.from_costs(unary, edges, 1e9 * (1 - np.eye(3))), "gco").energy == 1

    @pytest.mark.parametrize(
        ("table", "options", "message"),
        [
            (DISTANCE**2, {"method": "expansion"}, "takes a metric table"),
            (np.eye(3), {}, "takes a semi-metric table"),
            (np.triu(DISTANCE), {}, "not symmetric"),
            (np.where(DISTANCE > 2, np.inf, DISTANCE), {}, "forbidden entry"),
        ],
    )
    def test_refuses_what_would_abort_it(self, table, options, message):
        with pytest.raises(mb.UnsupportedModelError, match=message):
            mb.solve(image(table), "gco", **options)
