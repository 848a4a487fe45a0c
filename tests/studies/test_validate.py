import dataclasses
import itertools
import math
import re
import shlex

import numpy as np
import pandas as pd
import pytest

import mapbench as mb
from mapbench import cli, theory
from mapbench.graphs import Growth
from mapbench.studies import validate
from mapbench.studies.intervals import Interval, rate_interval, share_ceiling
from mapbench.studies.lab import Lab, loc
from mapbench.studies.starts import uniformly_random
from mapbench.studies.validate import boundary, coverage, governing, lemmas, theorem, theorem_section
from mapbench.studies.validate.plan import LADDER, PATH, GraphCase, TheoremCase, ising, recipe, rewarded
from tests.studies.faults import plant

GRAPHS = (GraphCase("path", "path", {"n": 80}, (2, 3, 4)),)
TINY = validate.Plan(
    theorem=(TheoremCase(ising("path, Ising", "path", n=50), PATH, 0.45, 0.5, 2),),
    planted=GRAPHS,
    frustrated=GRAPHS,
    trapped=GRAPHS,
    phis=(0.8,),
    runs=3,
    coverage_sizes=(4, 8),
    coverage_runs=30,
    perturbations=10,
    boundary_side=8,
    boundary_radii=(2, 3),
    scaling_sides=(10, 14),
    picture_side=10,
)
BITING = TheoremCase(rewarded("ladder", "strip", "planted", length=8000), LADDER, 0.18, 0.4, 19)
RELEASED_COLUMNS = """
    instance n rho C least_C epsilon delta phi K iterations largest_share random_error lemma_vacuous
    theorem_vacuous proved_error full_runs lemma_error worst_error steps_to_epsilon short_runs
    short_iterations short_error_mean short_error_low short_error_high short_success_mean short_success_low
    short_success_high
"""


def run_command(monkeypatch, folder, plan):
    monkeypatch.setattr(validate, "QUICK", plan)
    return cli.run(["validate", "--quick", "--out", str(folder)])


def test_the_command_writes_a_whole_report_that_labels_vacuous_runs(monkeypatch, tmp_path):
    assert run_command(monkeypatch, tmp_path, TINY) == 0
    page = (tmp_path / "README.md").read_text("utf-8")
    linked = set(re.findall(r"\]\((.+?)\)", page))
    assert linked < {path.name for path in tmp_path.glob("[!.]*")} == set(validate.FILES)
    assert not re.search(r"\b(nan|inf)\b|[{}]", page)
    verdicts = pd.read_csv(tmp_path / "verdicts.csv", index_col="claim")["verdict"]
    assert verdicts.tolist()[:2] == ["says nothing", "says nothing"]
    assert verdicts["Time against n"] == "measured"
    cases = pd.read_csv(tmp_path / "theorem.csv")
    assert {*RELEASED_COLUMNS.split(), "constant_error", "single_site_error"} <= set(cases)
    assert cases["theorem_vacuous"][0] == "yes: large ball, random, constant and single-site meet it"
    assert cases["iterations"][0] == theory.iterations(50, "theorem", 0.5)


def test_theorem_1_holds_where_every_trivial_answer_misses_it():
    lab = Lab()
    cases, _ = theorem.experiment(lab, (BITING,))
    assert lab.failures == []
    assert cases[["random_error", "constant_error", "single_site_error"]].min(axis=None) > 2 * BITING.epsilon
    assert cases["largest_share"][0] <= 0.25

    def verdicts(**changes):
        return [finding.verdict for finding in theorem_section.findings(cases.assign(**changes))]

    assert verdicts() == ["holds", "holds"]
    assert verdicts(success_low=0.3) == ["not confirmed", "holds"]
    assert verdicts(lemma_error_high=0.5) == ["holds", "not confirmed"]


def test_a_solver_whose_every_radius_is_1_fails_theorem_1(monkeypatch, tmp_path):
    plant(monkeypatch, lambda centres, radii: (centres, np.ones_like(radii)))
    case = BITING._replace(instance=rewarded("ladder", "strip", "planted", length=500))
    assert run_command(monkeypatch, tmp_path, dataclasses.replace(TINY, theorem=(case,))) == 1
    claim, verdict, _ = pd.read_csv(tmp_path / "verdicts.csv").iloc[0]
    assert (claim[:9], verdict) == ("Theorem 1", "fails")
    steps = pd.read_csv(tmp_path / "theorem-runs.csv")["iterations"]
    assert (steps == theory.iterations(1000, "theorem", case.delta)).all()


def test_a_run_that_stops_early_ends_where_the_full_run_does():
    case = TheoremCase(
        rewarded("path", "path", "permutation", n=600, labels=3, field=0.5), PATH, 0.45, 0.5, 3
    )
    model, (_, runs) = case.instance.load(), theorem.experiment(Lab(), (case,))
    for run in runs.itertuples():
        solver = loc(epsilon=0.45, rho=1, C=2, iterations="theorem", delta=0.5, record=True)
        full = mb.solve(model, solver, seed=run.seed, start=uniformly_random(model, run.seed))
        assert run.iterations < full.details["iterations"]
        assert (
            run.energy == full.energy == pytest.approx(full.details["record"]["energies"][int(run.last_gain)])
        )


def test_a_growth_that_the_graph_lacks_is_caught():
    lab = Lab()
    theorem.experiment(lab, (TINY.theorem[0]._replace(growth=Growth(1, 1)),))
    assert "growth" in lab.failures[0]


@pytest.mark.parametrize("plan", [validate.FULL, validate.QUICK])
def test_each_case_has_runs_enough_to_pass_and_to_fail(plan):
    for case in (case for case in plan.theorem if "control" not in case.instance.name):
        assert rate_interval([True] * case.full_runs).low >= 1 - case.delta
        assert share_ceiling([0] * case.full_runs) <= case.epsilon
        assert rate_interval([False] * case.full_runs, theorem.ALARM_CONFIDENCE).high < 0.99 - case.delta


@pytest.mark.parametrize("change", [{"runs": 1}, {"planted": ()}, {"theorem": (BITING._replace(delta=0.9),)}])
def test_a_bad_plan_is_refused(change):
    with pytest.raises(mb.OptionError):
        dataclasses.replace(TINY, **change)


def test_a_recipe_gives_its_instance(tmp_path):
    instance = GraphCase("grid", "grid", {"shape": (3, 4)}, ()).instance("", "permutation", field=0.2)
    assert recipe(instance) == "grid shape=3x4 --potential permutation labels=8 field=0.2 --seed 1"
    assert cli.run(["generate", *shlex.split(recipe(instance)), "--output", str(tmp_path / "m.npz")]) == 0
    assert np.array_equal(mb.read(tmp_path / "m.npz").table_entries, instance.load().table_entries)


def test_a_parameter_governs_only_if_its_power_is_clearly_the_lowest():
    steep, flat, unknown = Interval(-1, -1.2, -0.8), Interval(0, -0.1, 0.1), Interval(*[math.nan] * 3)
    pairs = [(steep, flat), (flat, steep), (steep, steep), (unknown, unknown)]
    assert [governing.governor(*pair) for pair in pairs] == ["K", "φ", "unclear", "unclear"]


def test_the_miss_probability_is_a_count_of_sequences():
    missing = [len(set(draws)) < 3 for draws in itertools.product(range(3), repeat=7)]
    assert coverage.miss_probability(3, 7) == sum(missing) / len(missing)


def test_biased_centres_fail_coverage(monkeypatch):
    plant(monkeypatch, lambda centres, radii: (centres // 2, radii))
    lab = Lab()
    section = coverage.section(lab, coverage.experiment(lab, TINY))
    assert (section.findings[0].verdict, len(lab.failures)) == ("fails", 1)


def test_balls_one_too_large_fail_the_boundary_check(monkeypatch):
    plant(monkeypatch, lambda centres, radii: (centres, radii + 1))
    lab = Lab()
    assert (boundary.section(lab, TINY, 0).findings[1].verdict, len(lab.failures)) == ("fails", 1)


def test_a_gap_above_lemma_3_fails():
    lab = Lab()
    runs = coverage.experiment(lab, TINY)
    section = lemmas.section(lab, TINY, runs.assign(least_gap=1.01 * runs["lemma3_sharpened"]))
    assert [finding.verdict for finding in section.findings] == ["holds", "says nothing", "fails", "holds"]
    assert len(lab.failures) == 1
