"""Theorem 1 and its lemmas, tested on the solver itself."""

import pandas as pd

from mapbench.reporting.report import Report, file_names
from mapbench.studies import vacuity
from mapbench.studies.intervals import CONFIDENCE
from mapbench.studies.lab import PAPER, Lab
from mapbench.studies.validate import (
    boundary,
    convergence,
    coverage,
    lemmas,
    picture,
    practical,
    scaling,
    theorem,
    theorem_section,
)
from mapbench.studies.validate.plan import FULL, QUICK, Plan
from mapbench.studies.validate.runs import scored

__all__ = ["FILES", "FULL", "QUICK", "Plan", "study"]

FILES = file_names(
    ["error-by-phi", "boundary", "coverage", "error-by-iterations", "time", "at-work"],
    [
        "theorem",
        "theorem-runs",
        "practical",
        "boundary-exact",
        "boundary-measured",
        "lemmas",
        "coverage",
        "convergence",
        "scaling",
    ],
)


def study(lab: Lab, plan: Plan) -> Report:
    at_theorem = scored(lab, lab.run("Theorem 1", theorem.jobs(plan)))
    in_practice = scored(lab, lab.run("practical parameters", practical.jobs(plan) + convergence.jobs(plan)))
    on_small = scored(lab, lab.run("coverage", coverage.jobs(plan)))
    every_run = pd.concat([at_theorem, in_practice, on_small], ignore_index=True)
    sections = [
        theorem_section.section(theorem.summary(lab, plan, at_theorem), at_theorem),
        practical.section(lab, plan, in_practice),
        boundary.section(lab, plan),
        lemmas.section(lab, plan, every_run),
        coverage.section(lab, on_small),
        convergence.section(lab, every_run),
        scaling.section(lab, plan),
        picture.section(lab, plan),
    ]
    introduction = (
        f"The claims of {PAPER}. The error is (H\\* − H) / H\\*, with every log-potential shifted to a "
        f"minimum of 0 and H\\* the exact optimum. {vacuity.DEFINITION} Intervals are at {CONFIDENCE:.0%}."
    )
    closing = (
        f"Written by `mapbench validate{' --quick' * (plan == QUICK)}`. Every seed is fixed, "
        "so only the timings differ from one run to the next."
    )
    return Report("Theorem 1 of LOC-ALGO, tested", introduction, sections, lab.checks, lab.failures, closing)
