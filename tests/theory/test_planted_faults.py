"""The checks have teeth: each fault, planted in the real solver, fails checks that it otherwise passes."""

import dataclasses

import numpy as np
import pytest

from mapbench.kernels.loc import loc_steps
from mapbench.solvers.local import loc_search
from mapbench.solvers.local.loc_draws import Draws
from mapbench.theory import schedule
from tests.theory import cases, checks


def balls_include_their_rim(take_steps):
    def faulty(solver, regions, state, first_step, centres, radii, *rest):
        return take_steps(solver, regions, state, first_step, centres, radii + 1, *rest)

    return faulty


def phi_is_a_tenth_too_large(radii):
    return lambda law, uniforms: radii(dataclasses.replace(law, phi=1.1 * law.phi), uniforms)


def the_tail_is_spread_over_all_radii(radii):
    return lambda law, uniforms: radii(law, uniforms * (1 - (1 - law.phi) ** law.K))


def end_nodes_are_drawn_half_as_often(draw):
    def faulty(draws, rng, first_step, count):
        _, radii = draw(draws, rng, first_step, count)
        return np.rint(rng.random(count) * (draws.num_variables - 1)).astype(np.int64), radii

    return faulty


def small_gains_are_ignored(region_solver):
    return lambda *arguments, **options: region_solver(*arguments, **options)._replace(least_gain=0.02)


def half_as_many(iterations):
    return lambda *arguments: iterations(*arguments) // 2


CHECKS = {
    "outside the region": lambda: checks.check_early_updates(cases.medium_model("grid")),
    "region's optimum": lambda: checks.check_early_updates(cases.medium_model("grid")),
    "not d < Q": lambda: checks.check_strict_balls(cases.medium_model("grid"), 0, phi=0.3, K=3),
    "break their law": lambda: checks.check_radius_law(cases.tiny_model("grid"), phi=0.3, K=5),
    "not uniform": lambda: checks.check_uniform_centres(cases.medium_model("grid")),
    "miss nodes": lambda: checks.check_coverage(cases.tiny_model("grid")),
    "on the boundary": lambda: checks.check_boundary_rates(cases.medium_model("grid"), phi=0.3, K=4),
}
FAULTS = [
    (loc_steps, "take_steps", balls_include_their_rim, "outside the region"),
    (loc_steps, "take_steps", balls_include_their_rim, "not d < Q"),
    (loc_steps, "take_steps", balls_include_their_rim, "on the boundary"),
    (schedule.RadiusLaw, "radii", phi_is_a_tenth_too_large, "break their law"),
    (schedule.RadiusLaw, "radii", the_tail_is_spread_over_all_radii, "break their law"),
    (schedule.RadiusLaw, "radii", the_tail_is_spread_over_all_radii, "on the boundary"),
    (Draws, "draw", end_nodes_are_drawn_half_as_often, "not uniform"),
    (loc_search, "region_solver", small_gains_are_ignored, "region's optimum"),
    (schedule, "iterations", half_as_many, "miss nodes"),
]


@pytest.mark.parametrize(
    ("owner", "name", "fault", "complaint"), FAULTS, ids=[f"{row[2].__name__}-{row[3]}" for row in FAULTS]
)
def test_a_planted_fault_is_caught(monkeypatch, owner, name, fault, complaint):
    CHECKS[complaint]()
    monkeypatch.setattr(owner, name, fault(getattr(owner, name)))
    with pytest.raises(AssertionError, match=complaint):
        CHECKS[complaint]()
