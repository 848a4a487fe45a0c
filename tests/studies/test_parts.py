import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from mapbench.bench.instances import Generated
from mapbench.bench.jobs import Job
from mapbench.bench.pools import open_pool
from mapbench.errors import UnsupportedModelError
from mapbench.reporting import wording
from mapbench.reporting.report import Finding, Report, Section
from mapbench.studies.intervals import exponents, mean_interval, rate_interval, refutes_mean, share_ceiling
from mapbench.studies.lab import Lab, excess, loc
from mapbench.studies.vacuity import vacuity


def test_the_mean_interval_is_students():
    sample = [0.3, 0.1, 0.7, 0.2]
    assert mean_interval(sample)[1:] == pytest.approx(stats.ttest_1samp(sample, 0).confidence_interval())
    assert mean_interval([2.0]) == (2, -math.inf, math.inf)


@pytest.mark.parametrize("hits", [0, 3, 10])
def test_the_rate_interval_is_clopper_and_pearsons(hits):
    expected = stats.binomtest(hits, 10).proportion_ci()
    assert rate_interval(np.arange(10) < hits) == pytest.approx((hits / 10, *expected))


@pytest.mark.parametrize(
    ("arguments", "label"),
    [
        ((0.25, {"random": 0.5}, 0.4), "no"),
        ((0.26, {"random": 0.5}, 0.4), "yes: large ball"),
        ((0.1, {"random": 0.5, "constant": 0.4}, 0.4), "yes: constant meets it"),
        ((1.0, {"random": 0.1, "constant": math.nan}, 0.4), "yes: large ball, random and constant meet it"),
        ((0.1,), "no"),
    ],
)
def test_vacuity(arguments, label):
    assert vacuity(*arguments) == label


def test_the_ceiling_on_a_mean_stays_above_zero_and_covers_a_coin():
    assert share_ceiling([0] * 36) == pytest.approx(1 - 0.025 ** (1 / 36))
    assert share_ceiling([1, 1]) == 1
    for hits in range(1, 10):
        assert rate_interval(np.arange(10) < hits).high <= share_ceiling(np.arange(10) < hits) < 1


def test_a_mean_is_refuted_only_by_values_that_no_law_with_it_would_give():
    # A value of 2 with chance 1/2 has mean 1, and ten of them in a row have a chance of 1 in 1,024.
    assert not refutes_mean([2] * 10, 1)
    assert refutes_mean([2] * 20, 1)
    assert (refutes_mean([0, 0], 0), refutes_mean([0, 1], 0), refutes_mean([], 1)) == (False, True, False)


def test_exponents_are_least_squares_on_the_positive_points():
    x, y = np.array([1, 2, 4, 8, 16]), np.array([1, 0.6, 0.2, 0.13, 0])
    line = stats.linregress(np.log(x[:4]), np.log(y[:4]))
    half = stats.t.ppf(0.975, 2) * line.stderr
    assert exponents(y, x)[0] == pytest.approx((line.slope, line.slope - half, line.slope + half))
    other = np.array([3, 1, 4, 1, 5])
    assert [one.mean for one in exponents(x**2 / other, x, other)] == pytest.approx([2, -1])
    assert math.isnan(exponents(y[2:], x[2:])[0].mean)


def test_wording():
    assert list(map(wording.number, [0.012345, 12345.6, -0.0, math.nan])) == ["0.0123", "12,346", "0", "-"]
    assert wording.percent_span([0.5, math.nan, 0.001]) == "0.1% to 50%"
    assert (wording.number_span([2, 2.0001]), wording.number_span([])) == ("2", "-")
    assert [wording.listed("abc"[:count]) for count in range(4)] == ["none", "a", "a and b", "a, b and c"]


def test_the_lab_gives_each_run_its_own_optimum_in_any_number_of_processes():
    instances = [Generated(f"path {seed}", "path", "ising", seed, {"n": 12, "alpha": 8}) for seed in range(2)]
    solvers = [loc(radius=(1,), iterations=3), "brute-force"]
    jobs = [Job(instance, solver) for solver, instance in itertools.product(solvers, instances)]
    with open_pool(2, None) as pool:
        one, two = Lab().run("", jobs), Lab(pool).run("", jobs)
    assert one["optimum"].tolist() == 2 * one["energy"][2:].tolist()
    assert (excess(one) > 0).tolist() == [True, True, False, False]
    repeatable = [name for name in one if "seconds" not in name and name != "threads"]
    pd.testing.assert_frame_equal(one[repeatable], two[repeatable])


def test_a_refused_job_ends_the_study():
    with pytest.raises(UnsupportedModelError, match="cycle: squares need"):
        Lab().run("", [Job(Generated("cycle", "cycle"), loc(square=2))])


def test_a_report_opens_with_its_verdicts_and_failures(tmp_path):
    lab = Lab()
    assert lab.require([True], "first")
    assert not lab.require([True, False], "second")
    section = Section(
        "Part", ["Text."], [Finding("a|b", "FAILS", "why")], {"data": pd.DataFrame({"x": [1 / 3]})}
    )
    Report("Title", "Intro.", [section], lab.checks, lab.failures, "End.").write(tmp_path)
    opening = (tmp_path / "README.md").read_text("utf-8").split("## Part")[0]
    assert "| a\\|b | FAILS | why |" in opening
    assert "FAILED" in opening
    assert "- second: false in 1 of 2 cases" in opening
    assert (tmp_path / "data.csv").read_text() == "x\n0.333333\n"
