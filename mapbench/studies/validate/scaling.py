"""Time against n: at a fixed (φ, K), each of the 2n ln n steps should cost the same at every size."""

import numpy as np
import pandas as pd

from mapbench.bench.jobs import Job, run_job
from mapbench.model import Model
from mapbench.records.record import Record
from mapbench.reporting import figures, files
from mapbench.reporting.report import Finding, Picture, Section
from mapbench.reporting.wording import count_of, number_span
from mapbench.result import Result, StopReason
from mapbench.studies import starts
from mapbench.studies.intervals import exponents
from mapbench.studies.lab import Lab, loc
from mapbench.studies.vacuity import NOT_VACUOUS, vacuity
from mapbench.studies.validate.drawing import rate
from mapbench.studies.validate.plan import Plan, ising
from mapbench.studies.validate.verdicts import MEASURED

PHI, K = 0.3, 4
_REPEATS = 3


def _work(model: Model, result: Result) -> dict[str, float]:
    return {name: result.details[name] for name in ("iterations", "solved", "largest_region")}


def _on_one_thread(job: Job) -> Record:
    """More threads would speed up only the larger sizes."""
    record = run_job(job, job.instance.load(), 1)
    if record["stop_reason"] == StopReason.INTERRUPTED:
        raise KeyboardInterrupt
    return record


def section(lab: Lab, plan: Plan) -> Section:
    solver = loc(phi=PHI, K=K, iterations="lemma")
    jobs = [
        Job(
            ising(f"{side}×{side} grid", "grid", shape=(side, side)),
            solver,
            seed,
            None,
            starts.uniformly_random,
            _work,
        )
        for side in plan.scaling_sides
        for seed in range(_REPEATS)
    ]
    lab.show("time against n")
    by_size = lab.checked([_on_one_thread(job) for job in jobs]).groupby("variables")
    points = by_size.agg(
        {"iterations": "max", "solved": "median", "seconds": "median", "largest_region": "max"}
    )
    points = points.rename_axis("n").reset_index()
    points["vacuous"] = (points["largest_region"] / points["n"]).map(vacuity)
    text = (
        f"Square Ising grids (alpha=4, seed 1) at φ = {PHI} and K = {K}, for 2n ln n steps: the median of "
        f"{_REPEATS} runs, one at a time and on one thread, on {files.machine()}. The solver skips a ball "
        f"that is known to be optimal, and solved {number_span(points['solved'] / points['n'])} balls per "
        f"node. {count_of(points['vacuous'] != NOT_VACUOUS)} sizes are vacuous through a large ball. "
        "The dotted line is drawn through the last point, and is no fit."
    )
    return Section("Time against n", [text, _picture(points)], [finding(points)], {"scaling": points})


def finding(points: pd.DataFrame) -> Finding:
    (power,) = exponents(points["seconds"], points["iterations"])
    slopes = np.diff(np.log(points["seconds"])) / np.diff(np.log(points["iterations"]))
    evidence = (
        f"It grows as n ln n to the power {rate(power)} for n = {number_span(points['n'])}, at φ = {PHI} and "
        f"K = {K}. From one size to the next the power is {slopes.min():.2f} to {slopes.max():.2f}. That "
        "depends on the machine's caches and load."
    )
    return Finding("Time against n", MEASURED, evidence)


def _picture(points: pd.DataFrame) -> Picture:
    figure, (axes,) = figures.panels(width=7)
    last = points.iloc[-1]
    guide = points["iterations"] * last["seconds"] / last["iterations"]
    axes.plot(points["n"], guide, color=figures.GREY, linestyle=":", label="proportional to n ln n")
    figures.series(axes, points["n"], points["seconds"], 0, "measured")
    figures.log_ticks(axes, points["n"])
    axes.set(xlabel="n", ylabel="seconds", yscale="log")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    figures.legend_below(figure, 2)
    return Picture("time", "Seconds against the number of nodes", figure)
