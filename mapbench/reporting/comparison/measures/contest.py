"""All the runs on one instance, and each run's measures."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from mapbench.model.arrays import Floats
from mapbench.records import checks
from mapbench.records.record import Record, has_result
from mapbench.reporting.comparison.measures.judged_run import (
    NOT_TAKEN,
    SHORTEST,
    JudgedRun,
    allowed_seconds,
    judge,
)
from mapbench.reporting.comparison.measures.reference import reference_of, score

EARLY_BUDGETS = {"score_at_thousandth": 0.001, "score_at_hundredth": 0.01, "score_at_tenth": 0.1}
"""Shares of the horizon."""
SCORES = (*EARLY_BUDGETS, "score")
COUNTS = ("best", "reached", "proved")
SHARES = ("gap", "bound_gap", "primal_integral")
TIMES = ("time_to_target", "time_to_proof")
"""Held as logarithms, so that their means are geometric."""
MEASURES = (*SCORES, *COUNTS, *SHARES, *TIMES)


class Contest:
    def __init__(self, records: Sequence[Record]) -> None:
        self.records = records
        self.name, self.family, self.variables = (records[0][k] for k in ("instance", "family", "variables"))
        refutations = checks.refutations(records)
        self.reference = reference_of(records, refutations)
        runs = defaultdict(list)
        for record, why in zip(records, refutations, strict=True):
            if record["status"] not in NOT_TAKEN:
                runs[record["solver"]].append(judge(record, self.reference, bool(why)))
        self.runs: dict[str, list[JudgedRun]] = dict(runs)
        """Of each solver that took the instance, one for each seed."""
        every = [run for group in runs.values() for run in group]
        self.horizon = max((_time_given(run.record) for run in every), default=0.0) or SHORTEST
        """The longest time that any run had."""
        self._lowest = min((run.energies[-1] for run in every), default=math.inf)
        self.values = {
            solver: np.array([self._measures(run) for run in group]) for solver, group in runs.items()
        }
        """For each of those solvers, a row of MEASURES for each seed."""
        self._means = {solver: values.mean(axis=0) for solver, values in self.values.items()}

    def mean(self, solver: str, measure: str) -> float:
        """Over the seeds."""
        value = float(self._means[solver][MEASURES.index(measure)])
        return math.exp(value) if measure in TIMES else value

    def _measures(self, run: JudgedRun) -> Floats:
        budgets = self.horizon * np.array([*EARLY_BUDGETS.values(), 1.0])
        energy, reached = run.energies[-1], run.to_target < math.inf
        best = reached or (energy < math.inf and energy <= self._lowest + self.reference.tolerance)
        # A miss costs twice the horizon, and never less than a hit.
        miss = max(2 * self.horizon, allowed_seconds(self.horizon))
        return np.array(
            [
                *score(run.gaps[run.rows_at(budgets)]),
                *(best, reached, run.to_proof < math.inf),
                *(run.gaps[-1], run.bound_gaps[-1], run.primal_integral(self.horizon)),
                *(math.log(min(max(seconds, SHORTEST), miss)) for seconds in (run.to_target, run.to_proof)),
            ]
        )


def _time_given(record: Record) -> float:
    if record["time_limit"] < math.inf:
        return record["time_limit"]
    return record["seconds"] if has_result(record) else 0.0
