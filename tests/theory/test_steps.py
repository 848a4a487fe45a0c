"""Each step of the compiled solver, against enumeration."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.generators import GRAPH_FAMILIES
from tests.strategies import models
from tests.theory import cases, checks
from tests.theory.cases import FAMILIES, family_models, laws, seeds

BORDERS = ["clipped", "shifted", "wrapped", "inside"]


def test_every_graph_family_is_covered():
    assert set(FAMILIES) == set(GRAPH_FAMILIES)


@given(family_models() | models(extras=False), seeds, laws)
def test_each_update_is_its_balls_optimum_and_the_energy_never_rises(model, seed, law):
    assume(cases.recorded(model, seed, **law)[1])
    assume((model.cardinalities > 1).all())
    checks.check_ball_updates(model, seed, **law)


@pytest.mark.parametrize("family", FAMILIES)
def test_updates_are_exact_where_a_ball_is_a_small_part_of_the_graph(family):
    checks.check_early_updates(cases.medium_model(family))


@given(family_models(finite=True), seeds, laws)
def test_balls_are_strict(model, seed, law):
    checks.check_strict_balls(model, seed, **law)


@given(family_models(), seeds, laws, st.integers(0, 30))
def test_recorded_energies_fall_and_are_those_of_shorter_runs(model, seed, law, steps):
    _, record = cases.recorded(model, seed, iterations=30, **law)
    assume(record)
    energies = record["energies"]
    assert len(energies) == 31
    assert (energies[1:] <= energies[:-1]).all()
    shorter, _ = cases.recorded(model, seed, iterations=steps, **law)
    assert shorter.energy == pytest.approx(energies[steps], abs=cases.rounding(model))


@given(family_models(finite=True) | models(forbidden=False), seeds, laws, st.integers(0, 30))
def test_a_record_replays_to_the_solvers_own_last_steps(model, seed, law, steps):
    _, record = cases.recorded(model, seed, iterations=steps, **law)
    replayed = mb.theory.last_steps(model, record["centres"], record["radii"])
    assert replayed.tolist() == record["last_step"].tolist()


def assert_skipping_changes_nothing(model, seed, same_classes=True, **options):
    (skipping, record), (solving, full) = (cases.recorded(model, seed, skip=s, **options) for s in (1, 0))
    assert solving.details["skipped"] == 0
    assert np.array_equal(skipping.assignment, solving.assignment)
    for key in ["centres", "radii", "energies", *["last_step"] * same_classes]:
        assert record[key].tolist() == full[key].tolist()
    return skipping.details


def has_one_scale(model):
    """Otherwise a gain that is rounding to a large ball may be a real one to a small ball inside it."""
    sizes = np.abs(model.table_entries[np.isfinite(model.table_entries) & (model.table_entries != 0)])
    return sizes.max(initial=0) < 1e8 * sizes.min(initial=math.inf)


@given(family_models().filter(has_one_scale), seeds, laws, st.just("lemma") | st.integers(1, 30))
def test_skipping_changes_neither_the_run_nor_its_last_steps(model, seed, law, steps):
    assume(cases.recorded(model, iterations=0)[1])
    assert_skipping_changes_nothing(model, seed, iterations=steps, **law)


@pytest.mark.parametrize("skip", [True, False])
def test_repeating_an_infeasible_ball_keeps_the_last_steps_inside_it(skip):
    model = mb.Model.from_factors([2, 2, 2], [((0, 1), 1 - np.eye(2)), ((1, 2), [[math.inf, 0]] * 2)])
    search = cases.prepared(model, [0, 0, 0], radius=2, skip=skip)
    cases.take(search, [0, 0, 0], [2, 1, 2])
    assert search.state.last_step.tolist() == [1, -1, -1]


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("potential", "parameters"), [("pm-j", {}), ("random", {"forbidden": 0.4})])
def test_many_steps_are_skipped_among_ties_and_forbidden_entries(family, potential, parameters):
    model = cases.medium_model(family, potential, **parameters)
    assert assert_skipping_changes_nothing(model, 0, phi=0.4, K=3)["skipped"] > 30
    shrinking = assert_skipping_changes_nothing(model, 0, same_classes=False, phi=0.1, K=5, memory_mb=4e-4)
    assert shrinking["shrunk"] > 0


def test_skipping_changes_nothing_when_balls_go_to_milp():
    options = {"phi": 0.4, "K": 3, "too_wide": "exact", "memory_mb": 1e-4, "iterations": 60}
    details = assert_skipping_changes_nothing(cases.medium_model("path"), 0, **options)
    assert min(details["solved_by_milp"], details["skipped"]) > 0


def test_a_ball_past_the_memory_is_solved_exactly_or_refused():
    model, law = cases.medium_model("grid"), {"phi": 0.1, "K": 3, "iterations": 25}
    checks.check_ball_updates(model, 0, too_wide="exact", memory_mb=5e-4, **law)
    checks.check_strict_balls(model, 0, too_wide="exact", memory_mb=5e-4, **law)
    details = cases.recorded(model, too_wide="exact", memory_mb=5e-4, **law)[0].details
    assert details["solved_by_milp"] > 0 == details["shrunk"]
    with pytest.raises(mb.UnsupportedModelError, match=r"needs more than memory_mb.*too_wide=exact"):
        cases.recorded(model, too_wide="refuse", memory_mb=5e-4, **law)
    assert cases.recorded(model, too_wide="refuse", **law)[0].details["iterations"] == 25


def square_cells(shape, centre, side, border):
    spans = []
    for length, middle in zip(shape, np.unravel_index(centre, shape), strict=True):
        span = middle - (side - 1) // 2 + np.arange(side)
        if border == "wrapped":
            span %= length
        elif border != "clipped":
            span -= max(0, span[-1] - (length - 1))
            span -= min(0, span[0])
        spans.append(sorted({int(i) for i in span if 0 <= i < length}))
    return [int(np.ravel_multi_index(cell, shape)) for cell in itertools.product(*spans)]


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize(
    ("shape", "side"), [((4, 5), 1), ((4, 5), 2), ((5, 4), 3), ((2, 6), 4), ((7,), 3), ((3, 2, 3), 2)]
)
def test_squares_are_the_stated_cells_and_are_solved_exactly(border, shape, side):
    model, options = mb.generate("grid", "gaussian", shape=shape), {"square": side, "border": border}
    result, record = cases.recorded(model, **options)
    centres, sides = record["centres"], record["radii"]
    squares = [square_cells(shape, centre, side, border) for centre in centres]
    search = checks.check_updates(model, cases.random_start(model, 0), centres, sides, squares, **options)
    assert search.state.labels.tolist() == result.assignment.tolist()
    last = {cell: step for step, square in enumerate(squares) for cell in square}
    assert record["last_step"].tolist() == [last.get(cell, -1) for cell in range(model.num_variables)]
    assert_skipping_changes_nothing(model, 0, **options)


def test_inside_squares_are_uniform_among_those_that_fit():
    """False-alarm rate 1e-6."""
    model = mb.generate("grid", shape=(4, 5))
    centres = cases.recorded(model, square=3, border="inside", iterations=20_000)[1]["centres"]
    fitting, counts = np.unique(centres, return_counts=True)
    assert fitting.tolist() == [6, 7, 8, 11, 12, 13]
    checks.assert_binomial(counts, len(centres), 1 / 6, "the squares are not uniform")
