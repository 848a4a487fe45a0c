"""When local rules work: the error against K, ball size and work, on planted and frustrated instances."""

import math
from typing import Any

import numpy as np
import pandas as pd

from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints
from mapbench.reporting import figures
from mapbench.reporting.figures import COLOURS
from mapbench.reporting.report import Block, Finding, Picture, Section, Table
from mapbench.reporting.wording import count_of, listed, percent, percent_span
from mapbench.result import Result
from mapbench.studies.intervals import Interval, exponents, mean_interval
from mapbench.studies.validate import drawing
from mapbench.studies.validate.plan import SMALL_PHI, Plan
from mapbench.studies.validate.sweeps import SAMPLED_CENTRES, Subject, Sweep
from mapbench.studies.validate.verdicts import MEASURED

KINDS = ("planted", "frustrated")
_SETTLED = 1.1
_STAGES = 64
_FITTED_WORK = 1, 10


def subjects(plan: Plan) -> list[Subject]:
    phis = sorted({SMALL_PHI, *plan.phis})
    chosen = [(case, "planted", case.instance("planted", "planted", labels=2), phis) for case in plan.planted]
    chosen += [
        (case, "frustrated", case.instance("frustrated", "gaussian"), [SMALL_PHI]) for case in plan.frustrated
    ]
    return [
        Subject(
            instance, swept, case.radii, plan.runs, further=_history, tags={"graph": case.name, "kind": kind}
        )
        for case, kind, instance, swept in chosen
    ]


def _stages(steps: int) -> Ints:
    return np.unique(np.geomspace(1, steps, _STAGES).round().astype(np.int64))


def _history(model: Model, result: Result) -> dict[str, Any]:
    energies = result.details["record"]["energies"]
    return {"to_gain": energies[_stages(len(energies) - 1)] - energies[-1]}


def _run_errors(point: Any, runs: pd.DataFrame) -> tuple[Ints, Floats, Floats]:
    """A setting's stages as steps and as work, and each run's error at each of them."""
    group = runs[(runs["instance"] == point.instance) & (runs["phi"] == point.phi) & (runs["K"] == point.K)]
    steps = _stages(int(group["iterations"].iloc[0]))
    errors = group[["error"]].to_numpy() + np.array(group["to_gain"].tolist()) / group["best"].iloc[0]
    return steps, steps * point.mean_ball / point.n, errors


def _progress(points: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    curves = []
    for point in points.itertuples():
        steps, work, errors = _run_errors(point, runs)
        columns = {name: getattr(point, name) for name in ("instance", "graph", "kind", "K")}
        curves.append(
            pd.DataFrame(columns | {"steps": steps, "work": work, "mean_error": errors.mean(axis=0)})
        )
    return pd.concat(curves, ignore_index=True)


def _power_of_work(point: Any, runs: pd.DataFrame) -> Interval:
    """One run's stages are not independent, so the interval is over the runs' own slopes."""
    _, work, errors = _run_errors(point, runs)
    window = (work >= _FITTED_WORK[0]) & (work <= _FITTED_WORK[1])
    return mean_interval([exponents(run[window], work[window])[0].mean for run in errors])


def section(sweep: Sweep) -> Section:
    points = sweep.points[sweep.points["kind"].isin(KINDS) & (sweep.points["phi"] == SMALL_PHI)]
    progress = _progress(points, sweep.runs)
    final = progress.groupby(["instance", "K"])["mean_error"].transform("last")
    settled = progress[progress["mean_error"] <= _SETTLED * final].groupby(["instance", "K"]).first()
    points = points.join(settled[["work"]], on=["instance", "K"])
    rates, cells = [], []
    models = sweep.models.set_index("instance")
    for name, curve in points.groupby("instance", sort=False):
        fitted, last = int((curve["mean_error"] > 0).sum()), curve.iloc[-1]
        powers = {x: exponents(curve["mean_error"], curve[x])[0] for x in ("K", "mean_ball")}
        powers["work"] = _power_of_work(last, sweep.runs)
        rates += [{"instance": name, "against": x} | one._asdict() for x, one in powers.items()]
        cells.append(
            {
                "Instance": name,
                "n": f"{last['n']:,}",
                "ρ": f"{models['rho'][name]:g}",
                **drawing.trivial_cells(last),
            }
            | {"Largest K": last["K"], "Error there": percent(last["mean_error"]), "Points": fitted}
            | dict(
                zip(
                    ("Power of K", "Of ball size", "Of work"), map(drawing.rate, powers.values()), strict=True
                )
            )
        )
    method = (
        "Each graph carries two binary instances. The planted one is a ferromagnet with its labels hidden, "
        "whose optimum earns every edge. The frustrated one is a Gaussian spin glass in a weak random "
        "field; on the path, which has no cycle, only that field frustrates it. The solver auto proved the "
        f"optimum of {count_of(models['proved'][points['instance'].unique()])} instances. Each point is the "
        f"mean of {points['runs'].min()} runs of 2n ln n steps from random labels at φ = {SMALL_PHI}, so "
        "that most balls have radius K. Its interval is over runs on one instance, and not over instances. "
        f"Every ball is solved exactly, and the largest holds {percent(points['largest_share'].max())} of "
        "its graph. A mean of 0 does not rule out runs that stick, and its interval then has no width. From "
        "a random start an expander need be no harder than a grid; the next section takes a bad start. The "
        "dashed guarantee tests the solver only where it lies below the dotted single-site error, and above "
        f"100% it says nothing. {drawing.SCALE}"
    )
    measures = (
        f"Ball size is the mean over the radius law and {SAMPLED_CENTRES} sampled centres. Work is the "
        "steps times that size, over n: how often a node has been in a ball. It leaves out that solving a "
        "ball costs exponentially in its treewidth, and that the solver skips balls known to be optimal. A "
        f"dot marks the work at which a setting comes within {_SETTLED - 1:.0%} of its final error. The "
        "curves against work are means without intervals, and each panel has its own error axis."
    )
    note = (
        "The powers of K and of ball size are slopes of ln(mean error) over the points whose error is "
        "above 0, with intervals from their scatter, which needs three of them. They describe this range "
        "of K, and are no asymptotic rates: a curve that bends follows no power. The points share their "
        "seeds, so these intervals are rough. The power of work is the mean slope of the runs at the largest "
        f"K, from work {_FITTED_WORK[0]} to {_FITTED_WORK[1]}. ρ is the growth measured on the graph; an "
        "expander's rises with n."
    )
    blocks: list[Block] = [
        method,
        _by_radius(points),
        measures,
        _by_ball(points),
        *(_by_work(kind, points, progress) for kind in KINDS),
        Table.of(pd.DataFrame(cells), "Errors from random starts, and their fitted powers", note),
    ]
    data = {"rates": pd.DataFrame(rates), "progress": progress}
    return Section("When do local rules work? From random starts", blocks, [_finding(points)], data)


def _finding(points: pd.DataFrame) -> Finding:
    def summary(kind: str) -> str:
        last = points[points["kind"] == kind].groupby("graph", sort=False).last()
        errors = listed(
            f"{percent(row.mean_error, 2)} ({row.Index}, K = {row.K})" for row in last.itertuples()
        )
        single = percent_span(last["single_site_error"])
        return f"On {kind} instances single sites err by {single}, and the largest balls by {errors}."

    caveat = f"Each is a mean of {points['runs'].min()} runs on one instance, which can miss runs that stick."
    evidence = " ".join([*map(summary, KINDS), caveat])
    return Finding("From random starts: the error against K", MEASURED, evidence)


def _by_radius(points: pd.DataFrame) -> Picture:
    figure, panels = drawing.panel_grid(points["graph"].nunique())
    for axes, (graph, rows) in zip(panels, points.groupby("graph", sort=False), strict=True):
        for kind, curve in rows.groupby("kind", sort=False):
            style = KINDS.index(kind)
            drawing.errors(axes, curve, "K", style, kind)
            drawing.guarantee(axes, curve, "K", style, f"{kind}: guarantee")
            single = [curve["single_site_error"].iloc[0]] * len(curve)
            axes.plot(curve["K"], single, ":", color=COLOURS[style], label=f"{kind}: single-site")
        figures.log_ticks(axes, rows["K"])
        axes.set(title=graph, xlabel="K")
    drawing.finish(figure, 3)
    return Picture("error-by-radius", "Mean error against K, beside the proved guarantee", figure)


def _by_ball(points: pd.DataFrame) -> Picture:
    figure, panels = drawing.panel_grid(len(KINDS))
    figure.set_size_inches(9, 4.4)
    graphs = list(points["graph"].unique())
    for axes, kind in zip(panels, KINDS, strict=True):
        for graph, curve in points[points["kind"] == kind].groupby("graph", sort=False):
            drawing.errors(axes, curve, "mean_ball", graphs.index(graph), graph)
        figures.log_ticks(axes, [3, 10, 30, 100])
        axes.set(title=kind, xlabel="mean variables in a ball")
    drawing.finish(figure, 6)
    return Picture("error-by-ball", "Mean error against the size of a ball", figure)


def _by_work(kind: str, points: pd.DataFrame, progress: pd.DataFrame) -> Picture:
    curves = progress[progress["kind"] == kind]
    figure, panels = drawing.panel_grid(curves["graph"].nunique(), sharey=False)
    for axes, (name, rows) in zip(panels, curves.groupby("instance", sort=False), strict=True):
        for colour, (K, curve) in zip(COLOURS, rows.groupby("K"), strict=False):
            axes.plot(curve["work"], curve["mean_error"], color=colour, linewidth=1.3, label=f"K = {K}")
            work = points["work"][(points["instance"] == name) & (points["K"] == K)].iloc[0]
            axes.plot(work, curve["mean_error"][curve["work"] == work], "o", color=colour, markersize=4)
        figures.log_ticks(axes, [10.0**power for power in range(-1, 1 + int(math.log10(rows["work"].max())))])
        axes.set(title=name, xlabel="work: balls per node", xlim=(0.1, None))
        axes.legend(fontsize=8, frameon=False, loc="lower left")
        drawing.own_error_axis(axes)
    return Picture(f"error-by-work-{kind}", f"Mean error against work on the {kind} instances", figure)
