"""Each solver's measures over a set of instances, with intervals over seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mapbench.model.arrays import Floats
from mapbench.records.record import has_result
from mapbench.reporting.comparison.measures.contest import COUNTS, MEASURES, SCORES, SHARES, TIMES, Contest
from mapbench.reporting.comparison.measures.judged_run import SHORTEST

CONFIDENCE = 0.95
_CEILINGS = dict.fromkeys(SCORES, 100.0) | dict.fromkeys((*COUNTS, *SHARES), 1.0)


class Estimate(NamedTuple):
    value: float
    low: float
    """NaN, like `high`, unless every instance has two seeds or more."""
    high: float

    def times(self, factor: float) -> "Estimate":
        return Estimate(*(factor * number for number in self))


@dataclass(frozen=True)
class Standing:
    solver: str
    taken: int
    """How many of the instances it took."""
    failed: int
    """Runs that were refuted, or that ended without a result on an instance that it took."""
    estimates: dict[str, Estimate]
    """MEASURES and `score_where_taken`. Scores and counts cover all instances; the rest, those taken."""

    def __getitem__(self, measure: str) -> float:
        return self.estimates[measure].value

    @property
    def merit(self) -> tuple[float, ...]:
        """Lower is better. Rounded, so that the order does not rest on the last bits of a sum."""
        keys = (-self["score"], -self["best"], -self["proved"], self["time_to_target"])
        return tuple(round(key, 6) for key in keys)


Ranking = list[tuple[int, Standing]]


def ranking(contests: Sequence[Contest], solvers: Sequence[str]) -> Ranking:
    """Places and standings of the solvers that took any of these instances. Equals share a place."""
    entrants = [solver for solver in solvers if any(solver in contest.runs for contest in contests)]
    standings = sorted((_standing(contests, solver) for solver in entrants), key=lambda s: s.merit)
    merits = [standing.merit for standing in standings]
    return [(merits.index(merit) + 1, standing) for merit, standing in zip(merits, standings, strict=True)]


def _standing(contests: Sequence[Contest], solver: str) -> Standing:
    taken = [contest for contest in contests if solver in contest.runs]
    means, margins = mean_and_margin([contest.values[solver] for contest in taken])
    estimates = {}
    for measure, mean, margin in zip(MEASURES, means.tolist(), margins.tolist(), strict=True):
        ends = np.array([mean, mean - margin, mean + margin])
        ends = np.exp(ends).clip(SHORTEST) if measure in TIMES else ends.clip(0.0, _CEILINGS[measure])
        estimates[measure] = Estimate(*ends.tolist())
    estimates["score_where_taken"] = estimates["score"]
    estimates |= {measure: estimates[measure].times(len(taken) / len(contests)) for measure in SCORES}
    estimates |= {measure: estimates[measure].times(len(taken)) for measure in COUNTS}
    runs = [run for contest in taken for run in contest.runs[solver]]
    return Standing(
        solver, len(taken), sum(run.refuted or not has_result(run.record) for run in runs), estimates
    )


def mean_and_margin(samples: Sequence[Floats]) -> tuple[Floats, Floats]:
    """The mean of the samples' means, column by column, and half the width of its confidence interval.

    The instances are fixed and only the seeds are random, so with n_i seeds of variance s_i² on each of
    N instances the variance is Σ v_i / N², where v_i = s_i² / n_i. The quantile is Student's, with
    Welch and Satterthwaite's degrees of freedom (Σ v_i)² / Σ (v_i² / (n_i - 1)).
    """
    sizes = np.array([len(sample) for sample in samples])
    starts, values, seeds = np.cumsum(sizes) - sizes, np.concatenate(samples), sizes[:, None]
    means = np.add.reduceat(values, starts) / seeds
    mean = means.mean(axis=0)
    if sizes.min() < 2:
        return mean, np.full_like(mean, math.nan)
    from scipy.special import stdtrit

    variances = np.add.reduceat((values - np.repeat(means, sizes, axis=0)) ** 2, starts) / seeds / (seeds - 1)
    total, spread = variances.sum(axis=0), (variances**2 / (seeds - 1)).sum(axis=0)
    freedom = np.divide(total**2, spread, out=np.ones_like(total), where=spread > 0)
    return mean, stdtrit(freedom, (1 + CONFIDENCE) / 2) * np.sqrt(total) / len(samples)
