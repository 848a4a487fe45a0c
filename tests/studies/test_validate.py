import dataclasses
import itertools
import re

import pandas as pd
import pytest

from mapbench import cli, theory
from mapbench.graphs import Growth
from mapbench.solvers.local.loc_draws import Draws
from mapbench.studies import validate
from mapbench.studies.intervals import rate_interval
from mapbench.studies.lab import Lab
from mapbench.studies.validate import boundary, coverage, lemmas, scaling, theorem, theorem_section
from mapbench.studies.validate.plan import PATH, PracticalCase, TheoremCase, ising, potts
from mapbench.studies.validate.runs import scored

TINY = validate.Plan(
    theorem=(
        TheoremCase(potts("path", "path", 16, n=300), PATH, 0.4, 0.5, 1),
        TheoremCase(ising("path, Ising", "path", n=50), PATH, 0.45, 0.5, 1),
    ),
    practical=(PracticalCase(ising("path", "path", n=80), 10),),
    phis=(0.05, 1.0),
    runs=3,
    coverage_sizes=(4, 8),
    coverage_runs=30,
    perturbations=10,
    boundary_side=8,
    boundary_radii=(2, 3),
    scaling_sides=(10, 14),
    picture_side=10,
)


def theorem_cases(lab, plan):
    return theorem.summary(lab, plan, scored(lab, lab.run("", theorem.jobs(plan))))


def test_the_command_writes_a_whole_report_that_labels_vacuous_runs(monkeypatch, tmp_path):
    monkeypatch.setattr(validate, "QUICK", TINY)
    assert cli.run(["validate", "--quick", "--out", str(tmp_path)]) == 0
    page = (tmp_path / "README.md").read_text("utf-8")
    linked = set(re.findall(r"\]\((.+?)\)", page))
    assert linked < {path.name for path in tmp_path.glob("[!.]*")} == set(validate.FILES)
    assert not re.search(r"\b(nan|inf)\b", page)
    verdicts = pd.read_csv(tmp_path / "verdicts.csv")["verdict"].tolist()
    assert verdicts[:5] == ["says nothing", "says nothing", "holds", "false at small K", "holds"]
    cases = pd.read_csv(tmp_path / "theorem.csv")
    assert cases["theorem_vacuous"].tolist() == ["yes: large ball", "yes: large ball, random meets it"]
    assert cases["iterations"].tolist() == [theory.iterations(n, "theorem", 0.5) for n in (300, 50)]
    assert pd.read_csv(tmp_path / "practical.csv")["vacuous"].tolist() == ["no", "yes: random meets it"]


def test_theorem_1_holds_where_random_labels_fail_and_the_verdict_follows_the_data():
    lab, case = Lab(), TheoremCase(potts("path", "path", 8, n=5500), PATH, 0.42, 0.6, 1)
    cases = theorem_cases(lab, dataclasses.replace(TINY, theorem=(case,)))
    assert lab.failures == []
    assert cases["random_error"][0] > 2 * case.epsilon
    assert cases["largest_share"][0] <= 0.25

    def verdicts(**changes):
        return [finding.verdict for finding in theorem_section.findings(cases.assign(**changes))]

    assert verdicts() == ["holds", "holds"]
    assert verdicts(worst_error=0.9) == verdicts(short_success_low=0.3) == ["NOT CONFIRMED", "holds"]
    assert verdicts(lemma_error=0.5) == verdicts(short_error_high=0.5) == ["holds", "NOT CONFIRMED"]


def test_a_growth_that_the_graph_lacks_is_caught():
    lab = Lab()
    theorem_cases(lab, dataclasses.replace(TINY, theorem=(TINY.theorem[1]._replace(growth=Growth(1, 1)),)))
    assert "growth" in lab.failures[0]


@pytest.mark.parametrize("delta", [0.5, 0.1, 0.01])
def test_short_runs_are_enough_to_show_the_probability(delta):
    assert rate_interval([True] * theorem.short_run_count(delta)).low >= 1 - delta


def test_the_miss_probability_is_a_count_of_sequences():
    missing = [len(set(draws)) < 3 for draws in itertools.product(range(3), repeat=7)]
    assert coverage.miss_probability(3, 7) == sum(missing) / len(missing)


def plant(monkeypatch, fault):
    draw = Draws.draw
    monkeypatch.setattr(Draws, "draw", lambda *arguments: fault(*draw(*arguments)))


def test_biased_centres_fail_coverage(monkeypatch):
    plant(monkeypatch, lambda centres, radii: (centres // 2, radii))
    lab = Lab()
    section = coverage.section(lab, scored(lab, lab.run("", coverage.jobs(TINY))))
    assert (section.findings[0].verdict, len(lab.failures)) == ("FAILS", 1)


def test_balls_one_too_large_fail_the_boundary_check(monkeypatch):
    plant(monkeypatch, lambda centres, radii: (centres, radii + 1))
    lab = Lab()
    section = boundary.section(lab, dataclasses.replace(TINY, runs=30))
    assert (section.findings[1].verdict, len(lab.failures)) == ("FAILS", 1)


def test_a_gap_above_lemma_3_fails():
    lab = Lab()
    runs = scored(lab, lab.run("", coverage.jobs(TINY)))
    section = lemmas.section(lab, TINY, runs.assign(gap=1.01 * runs["lemma3_sharpened"]))
    assert [finding.verdict for finding in section.findings] == ["holds", "holds", "FAILS", "holds"]
    assert len(lab.failures) == 1


@pytest.mark.parametrize(("power", "verdict"), [(1, "holds"), (2, "NOT CONFIRMED")])
def test_the_verdict_on_time_follows_the_data(power, verdict):
    points = pd.DataFrame({"n": [10, 100], "iterations": [47, 922]})
    assert scaling.finding(points.assign(seconds=points["iterations"] ** power)).verdict == verdict
