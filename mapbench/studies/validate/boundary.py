"""Lemma 4: how often an edge ends on the boundary."""

import pandas as pd

from mapbench import theory
from mapbench.model import Model
from mapbench.reporting import figures
from mapbench.reporting.report import Finding, Picture, Section
from mapbench.reporting.wording import count_of, number
from mapbench.studies.intervals import ALARM_CONFIDENCE, mean_interval
from mapbench.studies.lab import Lab, loc
from mapbench.studies.vacuity import NOT_VACUOUS, vacuity
from mapbench.studies.validate.plan import Plan, ising, recipe
from mapbench.studies.validate.runs import loc_job

PHI = 0.3
_ROUNDING = 1e-12
_VISIBLE = 0.01
_RUNS = 30


def exact_curve(model: Model, largest: int) -> pd.DataFrame:
    rows = []
    for K in range(1, largest + 1):
        probability = theory.boundary_probability(model, PHI, K)
        corrected = probability <= PHI + theory.truncation_term(model, PHI, K) + _ROUNDING
        rows.append(
            {
                "K": K,
                "exact": probability.mean(),
                "worst_edge": probability.max(),
                "corrected": corrected.all(),
            }
        )
    return pd.DataFrame(rows)


def section(lab: Lab, plan: Plan, excess_at_theorem: float) -> Section:
    side, count = plan.boundary_side, _RUNS
    instance, diameter = ising(f"{side}×{side} grid", "grid", shape=(side, side)), 2 * (side - 1)
    jobs = [
        loc_job(instance, loc(phi=PHI, K=K, iterations="lemma", record=True), seed, K=K)
        for K in plan.boundary_radii
        for seed in range(count)
    ]
    curve, rows = exact_curve(instance.load(), diameter + 1), []
    for K, group in lab.run("Lemma 4", jobs, alone=True).groupby("K"):
        wide = mean_interval(group["boundary_share"], ALARM_CONFIDENCE)
        rows.append(
            {"K": K, "runs": len(group), **mean_interval(group["boundary_share"])._asdict()}
            | {"agrees": wide.low <= curve["exact"][K - 1] <= wide.high}
            | {"vacuous": vacuity(group["largest_region"].max() / side**2)}
        )
    measured = pd.DataFrame(rows).merge(curve[["K", "exact"]])
    checks = [
        lab.require(measured["agrees"], "the solver's boundary is as large as the exact formula says"),
        lab.require(curve["corrected"], "Pr[e ∈ B] <= φ + the truncation term"),
        lab.require(
            [curve["worst_edge"].iloc[-1] <= PHI + _ROUNDING], "Pr[e ∈ B] <= φ once K exceeds the diameter"
        ),
    ]
    text = (
        "B is the set of edges whose ends were last updated at different steps. The figure shows its share "
        f"of the edges of a {instance.name} ({recipe(instance)}) at φ = {PHI}, from {count} runs of 2n ln n "
        "steps for each K. Balls that are cut off at K split edges that the geometric law would not. The "
        f"verdicts are from the exact probability, which must lie in the {ALARM_CONFIDENCE:.3%} interval of "
        f"the runs. {count_of(measured['vacuous'] != NOT_VACUOUS)} measured points are vacuous through a "
        "large ball."
    )
    found = findings(curve, measured, all(checks), excess_at_theorem)
    data = {"boundary-exact": curve, "boundary-measured": measured}
    return Section("The boundary (Lemma 4)", [text, _picture(curve, measured)], found, data)


def findings(curve: pd.DataFrame, measured: pd.DataFrame, checks_pass: bool, excess: float) -> list[Finding]:
    above, example = curve["worst_edge"] > PHI + _ROUNDING, measured.iloc[len(measured) // 2]
    return [
        Finding(
            "Lemma 4 as printed: Pr[e ∈ B] ≤ φ",
            "false at small K" if above.any() else "holds",
            "The paper needs it only at the theorem's K, so this does not refute Theorem 1. On a grid at "
            f"φ = {PHI} some edge exceeds φ for {count_of(above)} values of K, and by more than "
            f"{_VISIBLE} for {(curve['worst_edge'] > PHI + _VISIBLE).sum()}; at K = {example['K']} the mean "
            f"probability is {example['exact']:.3f} (measured {example['mean']:.3f}). At the theorem's own "
            f"K the excess is {f'at most {number(excess)}' if excess else 'below rounding error'}.",
        ),
        Finding(
            "Lemma 4 with its truncation term",
            "holds" if checks_pass else "fails",
            f"For {count_of(curve['corrected'])} values of K. The solver agrees with the exact probability "
            f"at {count_of(measured['agrees'])} values.",
        ),
    ]


def _picture(curve: pd.DataFrame, measured: pd.DataFrame) -> Picture:
    figure, (axes,) = figures.panels(width=7)
    axes.axhline(PHI, color=figures.COLOURS[1], linestyle="--", label="φ, the printed bound")
    figures.series(axes, curve["K"], curve["exact"], 2, "exact, mean over edges", marker="")
    figures.series(
        axes, measured["K"], measured["mean"], 0, "measured", measured["low"], measured["high"], linestyle=""
    )
    figures.log_ticks(axes, [K for K in (1, 2, 3, 5, 7, 10, 20, 30) if len(curve) >= K])
    axes.set(xlabel="K", ylabel="Pr[e ∈ B]", ylim=(0, 1.05))
    figures.legend_below(figure, 3)
    return Picture("boundary", "The boundary probability against K", figure)
