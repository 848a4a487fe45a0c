"""A run as it is judged: what its trace shows within the time limit."""

import math
from dataclasses import dataclass

import numpy as np

from mapbench.model.arrays import Floats
from mapbench.records.checks import PROVED
from mapbench.records.record import NoResult, Record
from mapbench.reporting.comparison.measures.reference import Yardstick

SLACK_SHARE, SLACK_SECONDS = 0.05, 0.2
SHORTEST = 1e-3
"""Seconds below this are noise, and count as this in means and ratios."""
NOT_TAKEN = (NoResult.UNSUPPORTED, NoResult.NOT_INSTALLED)

_NOTHING_YET = (0.0, math.inf, -math.inf)


def allowed_seconds(time_limit: float) -> float:
    return time_limit + max(SLACK_SHARE * time_limit, SLACK_SECONDS)


@dataclass(frozen=True)
class JudgedRun:
    """The arrays are step functions of `times`, and start at 0 s with no energy and no bound."""

    record: Record
    refuted: bool
    times: Floats
    energies: Floats
    bounds: Floats
    gaps: Floats
    bound_gaps: Floats
    to_target: float
    """Seconds until it reached the reference; +inf if it did not."""
    to_proof: float

    @property
    def overran(self) -> bool:
        return self.record["seconds"] > allowed_seconds(self.record["time_limit"])

    def rows_at(self, seconds: Floats) -> np.ndarray:
        """The row in force at each time. From the limit on, that includes what came in its slack."""
        return np.searchsorted(self._times_to_limit(), seconds, side="right") - 1

    def primal_integral(self, horizon: float) -> float:
        """The mean gap from 0 s to `horizon` (Berthold 2013, divided by the horizon)."""
        ends = np.minimum(np.append(self._times_to_limit(), horizon), horizon)
        return float(self.gaps @ (ends[1:] - ends[:-1])) / horizon

    def _times_to_limit(self) -> Floats:
        return np.minimum(self.times, self.record["time_limit"])


def judge(record: Record, reference: Yardstick, refuted: bool) -> JudgedRun:
    """A refuted run loses its bounds and its proof. Its energy was re-scored, and stands."""
    allowed = allowed_seconds(record["time_limit"])
    rows = [_NOTHING_YET, *(row for row in record.get("trace", ()) if row[0] <= allowed)]
    times, energies, bounds = np.array(rows, float).T
    # Only the last row was checked, so no earlier one may claim more.
    energies = np.maximum(energies, record["energy"])
    bounds = np.minimum(bounds, -math.inf if refuted else record["lower_bound"])
    gaps = reference.gaps(energies, bounds)

    def first(holds: np.ndarray) -> float:
        return float(times[holds.argmax()]) if holds.any() else math.inf

    to_proof = math.inf
    if record["status"] in PROVED and not refuted:
        slack = record["tolerance"]
        to_proof = first((energies <= record["energy"] + slack) & (bounds >= record["lower_bound"] - slack))
    steps = (times, energies, bounds, gaps, reference.bound_gaps(bounds))
    return JudgedRun(record, refuted, *steps, first(gaps == 0), to_proof)


def middle(values: Floats | list[float] | list[Floats]) -> Floats:
    """The median along the first axis. Of two middle values it takes the higher, so +inf needs no care."""
    return np.sort(values, axis=0)[len(values) // 2]
