"""Measures as the text of a table's cells."""

import math

from mapbench.reporting.comparison.measures.contest import COUNTS, SHARES, TIMES, Contest
from mapbench.reporting.comparison.measures.ranking import Standing
from mapbench.reporting.text_tables import Cell
from mapbench.reporting.wording import duration, percent

LABELS = {
    "score": "Score",
    "score_where_taken": "Score where taken",
    "best": "Best",
    "reached": "Reached target",
    "proved": "Proved",
    "gap": "Gap",
    "bound_gap": "Bound gap",
    "time_to_target": "Time to target",
    "time_to_proof": "Time to proof",
    "primal_integral": "Primal integral",
}
HITS = {"time_to_target": "reached", "time_to_proof": "proved"}
"""The count that each time belongs to. A time with no hit is all penalty, and is not shown."""


def shown(measure: str, value: float) -> str:
    if measure in TIMES:
        return duration(value)
    if measure in SHARES:
        return f"{100 * value:.0e}%" if 0 < value < 1e-7 else percent(value, 2 if value < 0.1 else 3)
    if measure in COUNTS:
        return f"{value:.1f}".removesuffix(".0")
    # Only a perfect score reads as one.
    return f"{value if value > 100 - 1e-9 else min(value, 99.9):.1f}"


def of_standing(standing: Standing, measure: str) -> str:
    return "-" if measure in HITS and not standing[HITS[measure]] else shown(measure, standing[measure])


def of_contest(contest: Contest, solver: str, measure: str) -> str:
    missed = measure in HITS and not contest.mean(solver, HITS[measure])
    return "-" if missed else shown(measure, contest.mean(solver, measure))


def energy(value: float) -> str:
    return f"{value:.12g}" if math.isfinite(value) else "-"


def solver_cell(solver: str) -> Cell:
    return Cell(solver, solver=True)


def score_shade(score: float) -> float:
    """Steep near 100, where good solvers differ."""
    return (score / 100) ** 3
