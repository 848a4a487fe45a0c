"""The lowest assignments so far, scored exactly, and a bound on all the others."""

import bisect
import itertools
import math
import sys
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mapbench.kernels.exact_totals import exact_totals
from mapbench.model.arrays import Ints
from mapbench.solvers.run import Run
from mapbench.status import Exact, Status, status_of, tolerance


class Entry(NamedTuple):
    """Entries sort by their total. Its float comes first, as that is far quicker to compare."""

    energy: float
    total: Exact
    packed: bytes

    @property
    def assignment(self) -> Ints:
        return np.frombuffer(self.packed, np.int64)


Ranks = tuple[list[tuple[Entry, Exact]], Exact]
"""The entries in order, each with its rank's bound; and the bound for a further rank."""


def allowed_gap(run: Run, total: Exact) -> float:
    (a, b), (c, d) = total.as_integer_ratio(), run.baseline.floor.as_integer_ratio()
    return tolerance((a * d - c * b) / (b * d), run.baseline.is_whole)


class Found:
    """One thread adds to it, and another may ask for the `ranks` meanwhile."""

    def __init__(self, run: Run, count: float, within: float = math.inf, best: Exact = math.inf) -> None:
        """Up to `count` are wanted, `within` so much of the `best` total."""
        self._run, self.count, self._within, self._best = run, count, within, best
        self.entries: list[Entry] = []
        self.bound: Exact = run.baseline.floor
        """On the total of every assignment that was never added."""
        self._dropped: Exact = math.inf

    def add(self, rows: Ints) -> None:
        """Labels of the run's graph, which may be infeasible or known already."""
        model = self._run.source
        rows = np.maximum(rows[:, : model.num_variables], model.observed, dtype=np.int64)
        scored = zip(exact_totals(model, rows), rows, strict=True)
        if not (new := sorted(Entry(float(total), total, row.tobytes()) for total, row in scored)):
            return
        self._best, first = min(self._best, new[0].total), bisect.bisect_left(self.entries, new[0])
        tail = [entry for entry, _ in itertools.groupby(sorted(self.entries[first:] + new))]
        kept = min(
            self.count - first,
            bisect.bisect_left(tail, model.cutoff, key=lambda entry: entry.energy),
            bisect.bisect_right(tail, self.highest, key=lambda entry: entry.total),
        )
        if kept < len(tail):
            self._dropped = min(self._dropped, tail[int(kept)].total)
        self.entries[first:] = tail[: int(kept)]

    @property
    def highest(self) -> Exact:
        """The highest total that is wanted. One that could be called optimal ties with the best."""
        if math.inf in (self._within, self._best):
            return math.inf
        return self._best + Fraction(self._within) + Fraction(allowed_gap(self._run, self._best))

    @property
    def awaits_best(self) -> bool:
        return self._within < math.inf == self._best

    def is_optimal(self, total: Exact, bound: Exact) -> bool:
        return status_of(total, min(bound, total), allowed_gap(self._run, total), math.inf) == Status.OPTIMAL

    def is_settled_by(self, bound: Exact) -> bool:
        """Whether assignments with this bound could add nothing."""
        if bound >= self._run.model.cutoff or bound > self.highest:
            return True
        return len(self.entries) == self.count and self.is_optimal(self.entries[-1].total, bound)

    def target(self, run: Run) -> float:
        """A bound on the costs of `run`, which has the same energies, that is sure to settle the list."""
        last = self.entries[-1].total if len(self.entries) == self.count else math.inf
        if (total := min(last, self.highest, self._run.model.cutoff)) == math.inf:
            return math.inf
        cost = max(0.0, float(Fraction(total) - run.baseline.floor))
        if run.is_exact(cost):
            return float(math.floor(cost) + (total is not last))
        error = 4 * run.baseline.error(cost, False) + 4 * sys.float_info.epsilon * cost
        return cost + max(tolerance(cost), error, sys.float_info.min)

    def ranks(self) -> Ranks:
        bound, entries, dropped = self.bound, list(self.entries), self._dropped
        below = bisect.bisect_left(entries, bound, key=lambda entry: entry.total)
        bounds = [entry.total for entry in entries[:below]] + [bound] * (len(entries) - below)
        return list(zip(entries, bounds, strict=True)), min(bound, dropped)
