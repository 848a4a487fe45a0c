"""Two-sided confidence intervals."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

CONFIDENCE = 0.95
"""Of every interval that a report shows."""
ALARM_CONFIDENCE = 1 - 1e-5
"""Of an interval that can fail a check. With under 100 such checks, false alarms stay below 0.1%."""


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
