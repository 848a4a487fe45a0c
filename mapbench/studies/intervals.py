"""Confidence intervals, and fits."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize, special

CONFIDENCE = 0.95
"""Of every interval that a report shows."""
ALARM_CONFIDENCE = 1 - 1e-5
"""Of an interval that can fail a check. With under 1,000 such checks, false alarms stay below 1%."""


class Interval(NamedTuple):
    mean: float
    low: float
    high: float


def mean_interval(sample: ArrayLike, confidence: float = CONFIDENCE) -> Interval:
    """Student's t interval for the mean. One value gives no limits."""
    values = np.asarray(sample, float)
    mean, count = float(values.mean()), len(values)
    if count < 2:
        return Interval(mean, -math.inf, math.inf)
    half = float(special.stdtrit(count - 1, (1 + confidence) / 2) * values.std(ddof=1)) / math.sqrt(count)
    return Interval(mean, mean - half, mean + half)


def rate_interval(events: ArrayLike, confidence: float = CONFIDENCE) -> Interval:
    """Clopper and Pearson's exact interval for the probability of True."""
    flags = np.asarray(events, bool)
    hits, misses, tail = int(flags.sum()), int((~flags).sum()), (1 - confidence) / 2
    low = special.betaincinv(hits, misses + 1, tail) if hits else 0.0
    high = special.betaincinv(hits + 1, misses, 1 - tail) if misses else 1.0
    return Interval(hits / len(flags), float(low), float(high))


def share_ceiling(sample: ArrayLike) -> float:
    """The upper end of an interval for the mean of values in [0, 1], whatever their law (Hoeffding, 1963).

    Unlike Student's, it stays above 0 when every value is 0.
    """
    values = np.asarray(sample, float)
    mean, allowed = float(values.mean()), -math.log((1 - CONFIDENCE) / 2) / len(values)

    def surplus(top: float) -> float:
        return float(special.rel_entr(mean, top) + special.rel_entr(1 - mean, 1 - top)) - allowed

    return float(optimize.bisect(surplus, mean, 1)) if mean < 1 else 1.0


def refutes_mean(sample: ArrayLike, bound: float) -> bool:
    """Whether these values, none negative, rule out a mean of at most `bound`, whatever their law.

    Under that mean each product below has expectation at most 1, so Markov's inequality limits false alarms.
    """
    values = np.asarray(sample, float)
    if bound == 0:
        return bool(values.any())
    stakes = np.array([[0.25], [0.5], [1.0]])
    with np.errstate(divide="ignore"):
        products = np.log(1 - stakes + stakes * values / bound).sum(axis=1)
    return bool(special.logsumexp(products, b=1 / len(stakes)) > -math.log1p(-ALARM_CONFIDENCE))


def exponents(y: ArrayLike, *factors: ArrayLike) -> list[Interval]:
    """The powers in y ∝ Π factor^power, by least squares on logarithms over the points with y > 0.

    Student's intervals come from the scatter about the fit. All is NaN if the points are too few to show any.
    """
    values = np.asarray(y, float)
    kept = values > 0
    logs = np.log(values[kept])
    design = np.column_stack([np.ones(len(logs)), *(np.log(np.asarray(x, float)[kept]) for x in factors)])
    spare = len(logs) - design.shape[1]
    if spare < 1 or np.linalg.matrix_rank(design) < design.shape[1]:
        return [Interval(math.nan, math.nan, math.nan)] * len(factors)
    powers, (squares,), *_ = np.linalg.lstsq(design, logs)
    errors = np.sqrt(squares / spare * np.diag(np.linalg.inv(design.T @ design)))
    halves = special.stdtrit(spare, (1 + CONFIDENCE) / 2) * errors
    return [Interval(power, power - half, power + half) for power, half in zip(powers, halves, strict=True)][
        1:
    ]
