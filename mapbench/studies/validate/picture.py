"""One run on a grid, drawn at three stages."""

import math
from typing import Any

from mapbench import theory
from mapbench.bench.jobs import Job
from mapbench.model import Model
from mapbench.reporting import figures
from mapbench.reporting.report import Picture, Section
from mapbench.reporting.wording import percent
from mapbench.result import Result
from mapbench.studies.lab import Lab, loc
from mapbench.studies.validate.plan import Plan, ising, recipe
from mapbench.studies.validate.runs import loc_job, model_facts, scored

PHI, K = 0.15, 7


def _with_classes(model: Model, result: Result) -> dict[str, Any]:
    return {"last_step": result.details["record"]["last_step"]}


def section(lab: Lab, plan: Plan) -> Section:
    side, n = plan.picture_side, plan.picture_side**2
    instance = ising(f"{side}×{side} grid", "grid", shape=(side, side))
    jobs = [
        loc_job(instance, loc(phi=PHI, K=K, iterations=steps, record=True), 0, _with_classes)
        for steps in (math.ceil(n / 100), math.ceil(n / 20), theory.iterations(n, "lemma"))
    ]
    records = lab.records("picture", [Job(instance, "milp", time_limit=None), *jobs], alone=True)
    _, stages = scored(lab, records, [model_facts(instance.name, instance.load())])
    figure, row = figures.panels(len(stages), width=10, height=3.75)
    for axes, stage in zip(row, stages.itertuples(), strict=True):
        figures.cell_classes(axes, stage.last_step.reshape(side, side))
        axes.set_title(f"{stage.iterations:,.0f} steps: error {percent(stage.error)}", fontsize=11)
    last = stages.iloc[-1]
    bound = last["lemma3_sharpened"] / last["best"]
    text = (
        f"One run on a {instance.name} ({recipe(instance)}) at φ = {PHI} and K = {K}. Each colour patch is "
        "a class of T(v), the last step whose ball held v, and white nodes have not been in a ball. Each "
        "black wall crosses one edge of the boundary B. At the end B holds "
        f"{percent(last['boundary_share'])} of the edges, and the sharpened Lemma 3 bounds the error by "
        f"{percent(bound)}."
    )
    return Section(
        "LOC-ALGO at work", [text, Picture("at-work", "The classes of T(v) and the boundary", figure)]
    )
