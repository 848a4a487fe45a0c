"""The error at practical (φ, K), beside the paper's guarantee and the sharpened one."""

import math

import pandas as pd

from mapbench import theory
from mapbench.bench.jobs import Job
from mapbench.reporting import figures
from mapbench.reporting.report import Block, Finding, Picture, Section, Table
from mapbench.reporting.wording import count_of, listed, percent, percent_span
from mapbench.studies.intervals import ALARM_CONFIDENCE, mean_interval
from mapbench.studies.lab import Lab, loc
from mapbench.studies.vacuity import NOT_VACUOUS, vacuity
from mapbench.studies.validate.plan import Plan
from mapbench.studies.validate.runs import loc_job, reference_job


def jobs(plan: Plan) -> list[Job]:
    found = []
    for instance, K in plan.practical:
        found += [reference_job(instance, "milp"), Job(instance, "lp", time_limit=None)]
        for phi in plan.phis:
            solver = loc(phi=phi, K=K, iterations="lemma", record=True)
            found += [loc_job(instance, solver, seed, kind="practical", phi=phi) for seed in range(plan.runs)]
    return found


def summary(plan: Plan, runs: pd.DataFrame) -> pd.DataFrame:
    rows = []
    for instance, K in plan.practical:
        model = instance.load()
        for phi, group in runs[(runs["kind"] == "practical") & (runs["instance"] == instance.name)].groupby(
            "phi"
        ):
            first, share = group.iloc[0], group["largest_share"].max()
            bounds = theory.expected_gap(model, phi, K)
            # The guarantee counts a run that missed a node as 0, so the check must too.
            counted = group["error"].where(group["lemma3_paper"] < math.inf, 0)
            sharpened = bounds.sharpened / first["best"]
            rows.append(
                {"graph": instance.name, "n": model.num_variables, "phi": phi, "K": K, "runs": len(group)}
                | mean_interval(group["error"])._asdict()
                | {"sharpened": sharpened, "paper": bounds.paper / first["best"]}
                | {"within": mean_interval(counted, ALARM_CONFIDENCE).low <= sharpened}
                | {"random_error": first["random_error"], "lp_gap": first["lp_gap"], "largest_share": share}
                | {"vacuous": vacuity(share, first["random_error"], sharpened)}
            )
    return pd.DataFrame(rows)


def finding(points: pd.DataFrame) -> Finding:
    claim = "At practical (φ, K): mean error ≤ the sharpened guarantee"
    real = points[points["vacuous"] == NOT_VACUOUS]
    silent = [graph for graph in points["graph"].unique() if graph not in set(real["graph"])]
    evidence = f"{count_of(points['vacuous'] != NOT_VACUOUS)} settings are vacuous"
    evidence += f", including all on the {listed(silent)} graph{'s' * (len(silent) > 1)}." if silent else "."
    if len(real):
        evidence += (
            f" In the others the guarantee is {percent_span(real['sharpened'])}, "
            f"and the mean error {percent_span(real['mean'])}."
        )
    if not points["within"].all():
        return Finding(claim, "FAILS", f"It fails in {count_of(~points['within'])} settings. {evidence}")
    shown = (real["high"] <= real["sharpened"]).all()
    return Finding(claim, "says nothing" if real.empty else "holds" if shown else "NOT CONFIRMED", evidence)


def section(lab: Lab, plan: Plan, runs: pd.DataFrame) -> Section:
    points = summary(plan, runs)
    lab.require(points["within"], "the mean error is within the sharpened guarantee")
    method = (
        f"The paper's Ising model, with {plan.runs} runs of 2n ln n steps for each φ. H\\* comes from MILP, "
        "and every run is checked against it and against the LP bound. The expander is the control without "
        "geometry. The sharpened guarantee is Σ Pr[e ∈ B]·(largest mixed difference), and the paper's is "
        "5φ·Σ range. A guarantee above the dotted line is vacuous."
    )
    comparison = (
        "The paper's formula rests on Lemma 4 as printed, so it is proved only where it is at least the "
        f"sharpened one: in {count_of(points['paper'] >= points['sharpened'])} settings. It is above a "
        f"random assignment's error in {count_of(points['paper'] >= points['random_error'])}, and the "
        f"measured error is significantly above it in {count_of(points['low'] > points['paper'])}."
    )
    table = pd.DataFrame(
        {
            "Graph": row.graph,
            "φ": f"{row.phi:g}",
            "Mean error": f"{percent(row.mean)} ± {percent(row.high - row.mean, 2)}",
            "Sharpened": percent(row.sharpened),
            "Paper's": percent(row.paper),
            "Random error": percent(row.random_error),
            "LP gap": percent(row.lp_gap),
            "Largest ball": percent(row.largest_share),
            "Vacuous": row.vacuous,
        }
        for row in points.itertuples()
    )
    blocks: list[Block] = [method, _picture(points), comparison, Table.of(table, "Errors")]
    return Section("At practical parameters", blocks, [finding(points)], {"practical": points})


def _picture(points: pd.DataFrame) -> Picture:
    figure, row = figures.panels(points["graph"].nunique(), width=11, height=4.2, sharey=True)
    for axes, (graph, curve) in zip(row, points.groupby("graph", sort=False), strict=True):
        phis, first = curve["phi"], curve.iloc[0]
        axes.axhline(first["random_error"], color=figures.GREY, linestyle=":", label="random assignment")
        figures.series(axes, phis, curve["paper"], 1, "paper's guarantee", linestyle="--")
        figures.series(axes, phis, curve["sharpened"], 2, "sharpened guarantee")
        figures.series(axes, phis, curve["mean"], 0, "measured", curve["low"].clip(0), curve["high"])
        figures.log_ticks(axes, [0.01, 0.1, 1])
        axes.set_title(f"{graph}\nn = {first['n']:,}, K = {first['K']}", fontsize=11)
        axes.set_xlabel("φ")
    figures.percent_axis(row[0], linear_below=1e-4)
    row[0].set_ylabel("mean error")
    figures.legend_below(figure, 4)
    return Picture("error-by-phi", "Mean error against φ, beside both guarantees", figure)
