"""An exported program's optimum is the model's, and its labels map back."""

import dataclasses
import math
import re

import highspy
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.formats.lp_mps import program_text
from mapbench.formats.text import printing
from tests import oracle, strategies
from tests.formats.samples import SAMPLES, load

pytestmark = pytest.mark.parametrize("suffix", ["lp", "mps"])


def exported(folder, model, suffix):
    mb.write(model, path := folder / f"model.{suffix}")
    highs = highspy.Highs()
    highs.silent()
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.setOptionValue("mip_rel_gap", 0.0)
    return highs


def assert_same_optimum(folder, model, suffix):
    highs, best = exported(folder, model, suffix), oracle.optimum(model)
    highs.run()
    highspy.Highs.resetThreadScheduler(True)
    if best == math.inf:
        assert highs.getModelStatus().name in ("kInfeasible", "kUnboundedOrInfeasible")
        return
    assert highs.getModelStatus().name == "kOptimal"
    values = zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True)
    chosen = dict(map(int, name[1:].split("_")) for name, value in values if name[0] == "x" and value > 0.5)
    labels = [chosen[v] for v in range(model.num_variables)]
    assert [highs.getObjectiveValue(), model.energy(labels)] == pytest.approx([best, best], abs=1e-5)


@given(
    model=strategies.models(max_arity=4),
    seed=st.integers(0, 99),
    room=st.sampled_from([math.inf, 0, 0.25, 2]),
)
def test_highs_finds_the_optimum_of_enumeration(tmp_path_factory, suffix, model, seed, room):
    # Quarters are far above HiGHS's tolerances, and add up exactly, so a cutoff can equal the optimum.
    quarters = np.random.default_rng(seed).integers(-20, 20, len(model.table_entries)) / 4
    entries = np.where(np.isinf(model.table_entries), np.inf, quarters)
    weights = np.ceil(model.weights)
    model = dataclasses.replace(
        model, table_entries=entries, weights=weights, constant=seed - 9, cutoff=math.inf
    )
    model = dataclasses.replace(model, cutoff=oracle.optimum(model) + room)
    assert_same_optimum(tmp_path_factory.getbasetemp(), model, suffix)


@pytest.mark.parametrize("sample", SAMPLES)
def test_each_formats_sample(tmp_path, suffix, sample):
    assert_same_optimum(tmp_path, load(tmp_path, sample, SAMPLES[sample][0]), suffix)


@pytest.mark.parametrize("cutoff", [-1, 0, 1])
def test_models_with_no_costs(tmp_path, suffix, cutoff):
    for sizes in ([], [2]):
        assert_same_optimum(tmp_path, mb.Model.from_factors(sizes, [], cutoff=cutoff), suffix)


def test_decimals_that_sum_to_the_bound_are_cut_off(tmp_path, suffix, caplog):
    assert_same_optimum(tmp_path, load(tmp_path, "cfn", "{{m <0.8} [1] [{[0] [0.1]} {[0] [0.7]}]}"), suffix)
    assert not caplog.text
    assert_same_optimum(tmp_path, mb.Model.from_factors([2], [([0], [math.pi, 5])], cutoff=4), suffix)
    assert "tolerance may let in a total at the cutoff 4" in caplog.text


def test_costs_keep_every_bit_and_names_stay_out(tmp_path, suffix):
    costs = np.random.default_rng(0).normal(size=6) * 10.0 ** np.arange(-12, 18, 5)
    factors = [([0], costs[:2]), ([0, 1], costs[2:])]
    model = mb.Model.from_factors([2, 2], factors, constant=0.1, variable_names=["End\n", "e1 + é"])
    program = exported(tmp_path, model, suffix).getLp()
    assert program.col_names_ == ["one", "x0_0", "x0_1", "x1_0", "x1_1", "y0", "y1", "y2", "y3"]
    assert list(program.col_cost_) == [0.1, *costs[:2], 0, 0, *costs[2:]]


def test_blocks_do_not_show_in_the_text(tmp_path, monkeypatch, suffix):
    model, path = oracle.spin_glass(12, 12), tmp_path / f"model.{suffix}"
    mb.write(model, path)
    whole = path.read_text()
    monkeypatch.setattr(printing, "BLOCK_NUMBERS", 50)
    monkeypatch.setattr(program_text, "BATCH_TERMS", 130)
    mb.write(model, path)
    assert path.read_text() == whole
    assert max(map(len, whole.splitlines())) < 255


def test_an_export_is_not_read_back(tmp_path, suffix):
    with pytest.raises(mb.FormatError, match=re.escape(f".{suffix} files are written for other solvers")):
        load(tmp_path, suffix, "")
