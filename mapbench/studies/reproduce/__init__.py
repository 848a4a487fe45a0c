"""The paper's experiments: Figure 3 and the independent-set table (section 5)."""

from mapbench.reporting.report import Report, file_names
from mapbench.studies.lab import PAPER, Lab
from mapbench.studies.reproduce import figure3, table, trials
from mapbench.studies.reproduce.trials import FULL, PAPER_TRIALS, QUICK, Plan

__all__ = ["FILES", "FULL", "QUICK", "Plan", "study"]

FILES = file_names(
    ["table", "figure3", "figure3-log", "figure3-spins", "figure3-spins-log"],
    ["table", "figure3", "figure3-spins"],
)


def study(lab: Lab, plan: Plan) -> Report:
    independent_sets = lab.run("table", table.jobs(plan))
    ising = lab.run("Figure 3", figure3.jobs(plan))
    sections = [
        *table.sections(trials.scored(independent_sets)),
        *figure3.sections(trials.scored(ising)),
        trials.optima_section(lab, [independent_sets, ising]),
    ]
    introduction = (
        f"Section 5 of {PAPER}, run again with {plan.trials} trials for each value (the paper has "
        f"{PAPER_TRIALS}). The error of a run is (H* − H) / H*, where H* is the exact optimum."
    )
    closing = f"Written by “mapbench reproduce{' --quick' * (plan == QUICK)}”. Every seed is fixed."
    return Report(
        "The experiments on LOC-ALGO, repeated", introduction, sections, lab.checks, lab.failures, closing
    )
