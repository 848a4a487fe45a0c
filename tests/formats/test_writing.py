"""A written model keeps the energy of every assignment, or is refused."""

import dataclasses
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.formats import limits
from tests import strategies
from tests.formats.samples import ALL_SAMPLES, SAMPLES, all_energies, best, load


def round_trip(folder, model, suffix):
    mb.write(model, folder / f"out.{suffix}")
    return mb.read(folder / f"out.{suffix}")


def unary(costs, **fields):
    return mb.Model.from_factors([len(costs)], [([0], costs)], **fields)


@pytest.mark.parametrize("suffix", ["uai", "LG", "cfn", "wcsp", "mc"])
@given(model=strategies.any_models())
def test_any_model_survives_or_is_refused(tmp_path_factory, suffix, model):
    try:
        copy = round_trip(tmp_path_factory.getbasetemp(), model, suffix)
    except mb.FormatError as error:
        refusal = str(error)
    else:
        size = abs(model.constant) + sum(
            np.abs(np.nan_to_num(model.table(f), posinf=0)).max() for f in range(model.num_factors)
        )
        tolerance = 1e-14 * (size + (suffix == "uai"))
        totals = all_energies(model)
        with np.errstate(invalid="ignore"):
            rounded_below = (totals < model.cutoff) & (model.cutoff - totals < 10 * tolerance)
        expected = pytest.approx(totals[~rounded_below], rel=0, abs=tolerance)
        assert all_energies(copy)[~rounded_below] == expected
        return
    reasons = {"uai": ("cutoff", "write .LG"), "LG": ("cutoff",), "cfn": ()}.get(suffix, ("cannot hold",))
    assert any(reason in refusal for reason in reasons)


@given(model=strategies.models(max_arity=4), cutoff=st.sampled_from([math.inf, -1, 0, 7, 12.5, 20]))
def test_whole_costs_survive_wcsp_exactly(tmp_path_factory, model, cutoff):
    entries = np.where(
        np.isinf(model.table_entries), np.inf, np.arange(len(model.table_entries)) ** 2 % 7 - 1
    )
    whole = dataclasses.replace(
        model,
        table_entries=entries,
        weights=np.ones(model.num_factors),
        constant=model.num_factors,
        cutoff=cutoff,
    ).given({v: label for v, label in enumerate(model.observed) if label >= 0})
    copy = round_trip(tmp_path_factory.getbasetemp(), whole, "wcsp")
    assert all_energies(copy).tolist() == all_energies(whole).tolist()


@pytest.mark.parametrize("packed", ["", ".gz", ".bz2", ".XZ", ".zip"])
@pytest.mark.parametrize("suffix", ALL_SAMPLES)
def test_each_format_takes_its_own_models(tmp_path, suffix, packed):
    text, energies = ALL_SAMPLES[suffix]
    copy = round_trip(tmp_path, load(tmp_path, suffix, text), suffix + packed)
    assert all_energies(copy) == pytest.approx(energies)


def test_large_costs_stay_within_the_range_of_potentials(tmp_path):
    copy = round_trip(tmp_path, unary([800, 801.5], constant=-3000), "uai")
    assert all_energies(copy) == pytest.approx([-2200, -2198.5], rel=1e-15)
    assert np.abs(copy.table_entries).max() <= 700


@pytest.mark.parametrize("costs", [[0, 1e-9], [1, 1 + 1e-9, 1 + 3e-9], [0, 1e-20], [0, 1e6]])
def test_costs_that_potentials_cannot_hold(tmp_path, costs):
    try:
        copy = round_trip(tmp_path, unary(costs), "uai")
    except mb.FormatError as error:
        outcome = str(error)
    else:
        outcome = np.diff(copy.table(0)) == pytest.approx(np.diff(costs), rel=1e-6, abs=0)
    assert outcome is True or "write .LG" in outcome
    assert round_trip(tmp_path, unary(costs), "LG").table(0).tolist() == costs


@pytest.mark.parametrize("suffix", ["uai", "lg", "wcsp", "cfn"])
def test_evidence_constants_and_idle_cutoffs_are_kept(tmp_path, suffix):
    model = unary([1, 4, 2], constant=5, cutoff=10).given({0: 1})
    assert all_energies(round_trip(tmp_path, model, suffix)) == pytest.approx([math.inf, 9, math.inf])


CUT = mb.Model.from_factors([2, 2], [([0, 1], [[0, -1], [-1, 0]])])


@pytest.mark.parametrize(
    ("suffix", "model", "cause"),
    [
        ("uai", unary([1, 4], cutoff=4), "the cutoff 4"),
        ("lg", unary([1, 4], cutoff=4), "the cutoff 4"),
        ("uai", unary([0, 1], constant=1e9), "the constant .* write .LG"),
        ("wcsp", unary([0.5, 1]), "the cost 0.5 of factor 0"),
        ("wcsp", unary([0, 1], constant=0.5), "the constant 0.5"),
        ("wcsp", unary([-1, 1]), "minima sum to -1"),
        ("wcsp", unary([0, 1e16]), r"2\^53"),
        ("mc", unary([0, 0, 0]), "number of labels is 3"),
        ("mc", unary([0, 1]), "changes when the two sides swap"),
        ("mc", CUT.given({0: 1}), "evidence"),
        ("mc", dataclasses.replace(CUT, cutoff=0), "the cutoff 0"),
        ("mc", dataclasses.replace(CUT, constant=2), "the constant 2"),
        ("uai", unary([0, 1e6]), r"size 1e\+06, too large"),
        ("lp", unary([0, 1e20]), "as infinite"),
        ("bif", unary([0, 1], bayesian=True).given({0: 1}), "evidence"),
        ("bif", unary([0, 1], bayesian=True, constant=1), "the constant 1"),
        ("bif", unary([0, 800], bayesian=True), "beyond float64"),
        ("bif", dataclasses.replace(CUT, bayesian=True), "one table for each variable"),
        ("bif", unary([0, 0], bayesian=True), "rows do not sum to 1"),
        ("bif", CUT, "not a Bayesian network"),
    ],
)
def test_refusals_name_the_cause_and_leave_no_file(tmp_path, suffix, model, cause):
    with pytest.raises(mb.FormatError, match=rf"out\.{suffix}: .*{cause}"):
        mb.write(model, tmp_path / f"out.{suffix}")
    assert not list(tmp_path.iterdir())


def test_an_ising_model_with_the_right_constant_is_a_cut(tmp_path):
    model = mb.Model.from_ising([0, 0, 0], [(0, 1), (2, 1)], [0.1, -0.7], constant=0.6)
    assert all_energies(round_trip(tmp_path, model, "mc")) == pytest.approx(all_energies(model))


def test_a_network_stays_bayesian_until_it_gains_a_factor(tmp_path):
    network = load(tmp_path, "bif", SAMPLES["bif"][0])
    assert round_trip(tmp_path, network, "uai").bayesian
    wet = round_trip(tmp_path, network.given_names({"grass": "wet"}), "uai")
    assert not wet.bayesian
    assert best(wet)[0] == (1, 1)


def test_cfn_is_json_with_names_and_no_exponents(tmp_path, caplog):
    model = unary([1e-9, 1e20, math.inf], variable_names=["é"], state_names=[["a", "b", "inf"]])
    copy = round_trip(tmp_path, model, "cfn")
    assert (copy.variable_names, copy.state_names) == (model.variable_names, model.state_names)
    written = json.loads((tmp_path / "out.cfn").read_bytes(), parse_float=str)
    assert written["functions"]["f0"]["costs"] == ["0.000000001", 10**20, "inf"]
    assert caplog.messages == ["These costs span more digits than toulbar2 reads from CFN"]
    assert round_trip(tmp_path, unary([0, 1], state_names=[["1", "0"]]), "cfn").state_names is None
    assert "cannot hold some of the names" in caplog.text


@pytest.mark.parametrize(("name", "kept"), [("<5", True), ("n/a", True), ("table", True), ("a//b", False)])
def test_a_network_goes_to_bif_with_the_names_that_fit(tmp_path, caplog, name, kept):
    table = np.random.default_rng(0).dirichlet([1, 1], (2, 3))
    factors = [([2, 0, 1], table), ([0], [0.2, 0, 0.8]), ([2], [0.5, 0.5])]
    names = {"variable_names": ["p", name, "q"], "state_names": [["x", "y", name], ["1", "0"], ["a", "é"]]}
    network = mb.Model.from_factors([3, 2, 2], factors, "potentials", bayesian=True, **names)
    copy = round_trip(tmp_path, network, "bif")
    assert all_energies(copy) == pytest.approx(all_energies(network), rel=1e-15)
    assert (copy.variable_names == network.variable_names) == kept == (not caplog.text)
    assert copy.state_names[1:] == network.state_names[1:]


def test_heavy_edges_become_many_potentials(tmp_path, caplog):
    cut = load(tmp_path, "mc", "3 2  1 2 3001  2 3 -7")
    assert all_energies(round_trip(tmp_path, cut, "uai")) == pytest.approx(all_energies(cut), abs=1e-9)
    assert "split over equal factors, 9 in all" in caplog.text


def test_short_decimals_are_written_as_they_were_read(tmp_path):
    mb.write(load(tmp_path, "uai", "MARKOV 1 5 1 1 0 5 0.1 0 0.003 123.456 7e-9"), tmp_path / "out.uai")
    assert (tmp_path / "out.uai").read_text().splitlines()[-1] == "0.1 0 0.003 123.456 0.000000007"


def test_nothing_is_written_that_is_too_large_to_read(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 20)
    with pytest.raises(mb.FormatError, match="limit of 20 bytes"):
        mb.write(CUT, tmp_path / "out.cfn.gz")
    assert not list(tmp_path.iterdir())
