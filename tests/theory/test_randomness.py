"""The solver's draws against their stated laws. Each case here has a false-alarm rate of at most 1e-6."""

import pytest

from tests.theory import cases, checks
from tests.theory.cases import FAMILIES


@pytest.mark.parametrize("family", FAMILIES)
def test_radii_follow_the_truncated_geometric_law(family):
    checks.check_radius_law(cases.tiny_model(family), phi=0.3, K=5)


@pytest.mark.parametrize(("phi", "K"), [(0.025, 200), (0.9, 3), (1e-4, 4), (0.5, 1), (1.0, 3)])
def test_the_law_holds_at_its_extremes(phi, K):
    checks.check_radius_law(cases.tiny_model("path"), phi, K)


@pytest.mark.parametrize("family", FAMILIES)
def test_centres_are_uniform(family):
    checks.check_uniform_centres(cases.medium_model(family))


@pytest.mark.parametrize("family", FAMILIES)
def test_the_default_count_covers_every_node_but_for_1_run_in_n(family):
    checks.check_coverage(cases.tiny_model(family))


@pytest.mark.parametrize("family", FAMILIES)
def test_edges_are_on_the_boundary_as_often_as_the_exact_formula_says(family):
    checks.check_boundary_rates(cases.medium_model(family), phi=0.3, K=4)


def test_the_solver_itself_breaks_lemma_4_as_printed():
    assert checks.check_boundary_rates(cases.medium_model("grid"), phi=0.3, K=3) > 0.5
