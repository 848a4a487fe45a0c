"""Instances that hold every ball of radius K at a bad start, and so show how tight the guarantee is."""

import pandas as pd

from mapbench.reporting import figures
from mapbench.reporting.report import Block, Finding, Picture, Section, Table
from mapbench.reporting.wording import listed, number_span, percent, percent_span
from mapbench.studies import starts
from mapbench.studies.intervals import exponents
from mapbench.studies.lab import Lab
from mapbench.studies.validate import drawing
from mapbench.studies.validate.plan import SMALL_PHI, Plan
from mapbench.studies.validate.sweeps import Subject, Sweep
from mapbench.studies.validate.verdicts import MEASURED

KIND = "trap"


def subjects(plan: Plan) -> list[Subject]:
    """One run each, as no draw can change a label."""
    return [
        Subject(
            case.instance(f"{KIND} for K = {K}", "trap", radius=K),
            [SMALL_PHI],
            [K],
            1,
            starts.all_zero,
            tags={"graph": case.name, "kind": KIND},
        )
        for case in plan.trapped
        for K in case.radii
    ]


def section(lab: Lab, sweep: Sweep) -> Section:
    points = sweep.points[sweep.points["kind"] == KIND]
    # Single-site updates are held too, so they end at the start's error.
    lab.require((points["mean_error"] - points["single_site_error"]).abs() < 1e-9, "a trap holds every ball")
    lab.require(points["mean_error"] <= points["guarantee"], "a trap's error is within the guarantee")
    points = points.assign(tightness=points["mean_error"] / points["guarantee"])
    cells = pd.DataFrame(
        {
            "Graph": graph,
            "n": f"{curve['n'].iloc[0]:,}",
            "K": number_span(curve["K"]),
            "Error": " to ".join(map(percent, curve["mean_error"].iloc[[0, -1]])),
            "Guarantee": " to ".join(map(percent, curve["guarantee"].iloc[[0, -1]])),
            "Error / guarantee": " to ".join(map(percent, curve["tightness"].iloc[[0, -1]])),
            "Power of K": drawing.rate(exponents(curve["mean_error"], curve["K"])[0]),
            "Of ball size": drawing.rate(exponents(curve["mean_error"], curve["mean_ball"])[0]),
        }
        for graph, curve in points.groupby("graph", sort=False)
    )
    falls = listed(f"{row['Error']} ({row['Graph']}, K = {row['K']})" for _, row in cells.iterrows())
    at_largest = points.groupby("graph")["tightness"].last()
    tightness = (
        f"At φ = {SMALL_PHI} traps reach {percent_span(points['tightness'])} of it, and "
        f"{percent_span(at_largest)} at each graph's largest K."
    )
    findings = [
        Finding("From a trapped start: the error against K", MEASURED, f"It goes from {falls}."),
        Finding("How tight the sharpened guarantee is", MEASURED, tightness),
    ]
    method = (
        "Theorem 1 is for any start, and geometry matters at the worst one. A trap is a ferromagnet "
        "started against a field. At each node the field is just below the least |∂S| / |S| over the sets "
        "S that share a ball of radius K with it, so no ball gains by turning, at any φ and after any "
        "number of steps. That ratio falls as 1/K on a lattice. On an infinite tree of degree d it never "
        "falls below d − 2, which at degree 3 keeps the error above 39% for every K. A finite expander "
        "follows that tree only until its balls hold cycles, and then falls below that figure. "
        "Each K has its own instance and H*, and its error is "
        "exact. The worst mean error on that graph therefore lies at or above the solid line, and on that "
        f"instance at or below the dashed guarantee, which is for φ = {SMALL_PHI}. A falling line shows "
        "that this trap weakens, and not that there is no stronger one. Single-site updates are held too, "
        "and all 1 is optimal, so traps are vacuous as support for a bound: they show by how much, at "
        "most, it could be improved."
    )
    note = (
        "Pairs are at the smallest and the largest K. Powers are fitted as above. These errors have no "
        "noise, so an interval shows only how they bend."
    )
    blocks: list[Block] = [method, _picture(points), Table.of(cells, "Errors from a trapped start", note)]
    return Section("When do local rules work? From a trapped start", blocks, findings)


def _picture(points: pd.DataFrame) -> Picture:
    figure, (by_radius, by_ball) = figures.panels(2, height=4.6, sharey=True)
    for style, (graph, curve) in enumerate(points.groupby("graph", sort=False)):
        figures.series(by_radius, curve["K"], curve["mean_error"], style, graph)
        figures.series(by_ball, curve["mean_ball"], curve["mean_error"], style, graph)
        drawing.guarantee(by_radius, curve, "K", style)
    by_radius.plot([], [], "--", color=figures.GREY, linewidth=1, label="guarantee")
    figures.log_ticks(by_radius, [K for K in (2, 4, 8, 16, 32) if points["K"].max() >= K])
    figures.log_ticks(by_ball, [3, 10, 30, 100])
    by_radius.set(xlabel="K", ylabel="error", yscale="log")
    by_radius.set_yticks([0.03, 0.1, 0.3, 1])
    by_radius.yaxis.set_minor_formatter("")
    by_ball.set_xlabel("mean variables in a ball")
    figures.percent_axis(by_radius)
    figures.legend_below(figure, 4)
    return Picture("traps", "The error of trapped runs against K and against ball size", figure)
