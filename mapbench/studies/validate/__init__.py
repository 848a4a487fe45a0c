"""Theorem 1 and its lemmas, tested on the solver itself."""

import pandas as pd

from mapbench.bench.instances import Generated
from mapbench.reporting.report import Report, Section, Table, file_names
from mapbench.studies import vacuity
from mapbench.studies.intervals import CONFIDENCE
from mapbench.studies.lab import PAPER, Lab
from mapbench.studies.validate import (
    boundary,
    coverage,
    drawing,
    geometry,
    governing,
    lemmas,
    picture,
    properties,
    scaling,
    sweeps,
    theorem,
    theorem_section,
    traps,
)
from mapbench.studies.validate.plan import FULL, QUICK, Plan, recipe

__all__ = ["FILES", "FULL", "QUICK", "Plan", "study"]

FILES = file_names(
    [
        *(f"error-by-{name}" for name in ("radius", "ball", "work-planted", "work-frustrated", "phi")),
        *("traps", "boundary", "coverage", "time", "at-work"),
    ],
    [
        *("theorem", "theorem-runs", "rates", "progress", "sweep", "instances"),
        *("boundary-exact", "boundary-measured", "coverage", "scaling"),
    ],
)
_TERMS = (
    "H is the sum of the log-potentials. Each step solves the ball of nodes at distance below Q from a "
    "random centre, where Q is geometric with parameter φ and cut off at K. Growth (ρ, C) means that no "
    "ball of radius r holds more than C·r^ρ nodes. The exact Lemma 4, the sharpened Lemma 3 and the "
    "sharpened guarantee that they give are not the paper's: mapbench's docs/theory.md proves them."
)
_TIME_LIMIT = 600.0
"""Far above what any proof or run of the sweeps takes."""


def study(lab: Lab, plan: Plan) -> Report:
    cases, at_theorem = theorem.experiment(lab, plan.theorem)
    subjects = geometry.subjects(plan) + traps.subjects(plan)
    sweep = sweeps.experiment(lab, subjects, _TIME_LIMIT)
    lab.require(sweep.models["proved"], "an exact solver proves the optimum")
    lab.require(sweep.points["note"] == "", "every run is whole, with every ball solved exactly")
    on_small = coverage.experiment(lab, plan)
    every_run = pd.concat([at_theorem, sweep.runs, on_small], ignore_index=True)
    instances = [case.instance for case in plan.theorem] + [subject.instance for subject in subjects]
    sections = [
        theorem_section.section(cases, at_theorem),
        geometry.section(sweep),
        traps.section(lab, sweep),
        governing.section(sweep.points),
        _properties_section(lab, sweep.points, every_run),
        boundary.section(lab, plan, cases["truncation"].max()),
        lemmas.section(lab, plan, every_run),
        coverage.section(lab, on_small),
        scaling.section(lab, plan),
        picture.section(lab, plan),
        _instances_section([one for one in instances if isinstance(one, Generated)]),
    ]
    introduction = (
        f"The claims of {PAPER}. The error is (H* − H) / H*, with every log-potential shifted to a minimum "
        f"of 0 and H* the exact optimum. {vacuity.DEFINITION} Intervals are at {CONFIDENCE:.0%}. Each "
        "section states the rule for its verdicts; “measured” means that there is no sound rule, and so no "
        f"verdict. {_TERMS}"
    )
    closing = (
        f"Written by “mapbench validate{' --quick' * (plan == QUICK)}”. Every seed is fixed, "
        "so only the timings differ from one run to the next."
    )
    return Report("Theorem 1 of LOC-ALGO, tested", introduction, sections, lab.checks, lab.failures, closing)


def _properties_section(lab: Lab, points: pd.DataFrame, runs: pd.DataFrame) -> Section:
    findings = [
        properties.never_falls(lab, runs),
        properties.within_guarantee(lab, points),
        properties.boundary_as_computed(lab, points),
    ]
    paper = (
        "The paper's own bound, 5φ·Σ range, rests on Lemma 4 as printed. It is proved only where it is at "
        f"least the sharpened one, in {points['paper_guarantee'].count()} of these {len(points)} settings, "
        "and sweep.csv gives it only there."
    )
    real = points[points["vacuous"] == vacuity.NOT_VACUOUS]
    table = [drawing.points_table(real, "The settings that are not vacuous")] if len(real) else []
    return Section(
        "The guarantee at practical parameters",
        [properties.RULES, paper, *table],
        findings,
        {"sweep": points},
    )


def _instances_section(instances: list[Generated]) -> Section:
    rows = pd.DataFrame({"instance": one.name, "recipe": recipe(one)} for one in instances)
    # A graph's traps differ in their radius alone.
    shown = rows.replace(
        {r"for K = \d+": "for each K", r"radius=\d+": "radius=K"}, regex=True
    ).drop_duplicates()
    table = Table.of(
        shown.set_axis(["Instance", "Arguments of mapbench generate"], axis=1),
        "Every parameter of the instances",
        "Run i has seed i, counted from 0, so settings share their random numbers. The later sections "
        "state their own instances.",
    )
    return Section("The instances", [table], data={"instances": rows})
