"""After 2n ln n steps every node has been a centre, with probability at least 1 - 1/n."""

import math

import pandas as pd

from mapbench.bench.instances import Generated
from mapbench.bench.jobs import Job
from mapbench.reporting import figures
from mapbench.reporting.report import Finding, Picture, Section
from mapbench.reporting.wording import count_of, number_span
from mapbench.studies.intervals import ALARM_CONFIDENCE, rate_interval
from mapbench.studies.lab import Lab, loc
from mapbench.studies.validate.plan import Plan
from mapbench.studies.validate.runs import loc_job, model_facts, scored

_RUNS_PER_MODEL = 10
_ALPHA = 8


def _cycle(n: int, seed: int) -> Generated:
    return Generated(f"cycle of {n}, seed {seed}", "cycle", "ising", seed, {"n": n, "alpha": _ALPHA})


def experiment(lab: Lab, plan: Plan) -> pd.DataFrame:
    """Small cycles, where a miss is common enough to count. Their runs also test Lemma 3."""
    solver, jobs, facts = loc(radius=(1,), iterations="lemma", record=True), [], []
    for index, n in enumerate(plan.coverage_sizes):
        for run in range(plan.coverage_runs):
            seed = index * plan.coverage_runs + run
            if run % _RUNS_PER_MODEL == 0:
                instance = _cycle(n, seed)
                jobs.append(Job(instance, "elimination", time_limit=None))
                facts.append(model_facts(instance.name, instance.load()))
            jobs.append(loc_job(instance, solver, seed))
    return scored(lab, lab.records("coverage", jobs), facts)[1]


def miss_probability(n: int, steps: int) -> float:
    """The chance that uniform draws miss one of n nodes, by inclusion and exclusion in whole numbers."""
    return sum((-1) ** (k + 1) * math.comb(n, k) * (n - k) ** steps for k in range(1, n + 1)) / n**steps


def section(lab: Lab, runs: pd.DataFrame) -> Section:
    rows = []
    for n, group in runs.groupby("variables"):
        missed, steps = ~group["all_centres"].astype(bool), int(group["iterations"].max())
        exact, wide = miss_probability(int(n), steps), rate_interval(missed, ALARM_CONFIDENCE)
        rows.append(
            {"n": n, "iterations": steps, "runs": len(group), **rate_interval(missed)._asdict()}
            | {"exact": exact, "bound": 1 / n, "agrees": wide.low <= exact <= wide.high}
        )
    points = pd.DataFrame(rows)
    below = lab.require(
        points["exact"] <= points["bound"], "2n ln n draws miss a node with probability <= 1/n"
    )
    agrees = lab.require(points["agrees"], "the solver misses nodes as often as uniform draws do")
    finding = Finding(
        "2n ln n steps miss a centre with probability ≤ 1/n",
        "holds" if below and agrees else "fails",
        f"The exact probability is {number_span(points['exact'] / points['bound'])} times the bound for n = "
        f"{number_span(points['n'])}. The solver's rate agrees with it at {count_of(points['agrees'])} "
        "sizes.",
    )
    text = (
        f"The share of {points['runs'].min():,} runs at each size in which some node was never a centre. "
        f"The runs have radius 1 and seeds counted from 0, on Ising cycles with alpha={_ALPHA}; every "
        f"{_RUNS_PER_MODEL}th draws a new one from its seed. The claim holds if the exact probability is "
        f"within the bound, and within the {ALARM_CONFIDENCE:.3%} interval of the runs."
    )
    return Section("Coverage", [text, _picture(points)], [finding], {"coverage": points})


def _picture(points: pd.DataFrame) -> Picture:
    figure, (axes,) = figures.panels(width=7)
    figures.series(axes, points["n"], points["bound"], 1, "bound, 1/n", linestyle="--", marker="")
    figures.series(axes, points["n"], points["exact"], 2, "exact", marker="")
    figures.series(
        axes, points["n"], points["mean"], 0, "measured", points["low"], points["high"], linestyle=""
    )
    figures.log_ticks(axes, points["n"])
    figures.percent_axis(axes)
    axes.set(xlabel="n", ylabel="runs that missed a centre", ylim=(0, None))
    figures.legend_below(figure, 3)
    return Picture("coverage", "The chance of missing a centre against n", figure)
