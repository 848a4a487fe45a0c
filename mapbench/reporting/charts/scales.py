"""Axes: where a value goes, and which values are labelled."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mapbench.model.arrays import Floats

Namer = Callable[[float], str]

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_DECADES = 7
"""Of a scale that includes 0. Anything nearer to 0 is in its linear part."""


class Scale(NamedTuple):
    label: str
    stretch: Callable[[Floats], Floats]
    low: float
    high: float
    ticks: Sequence[tuple[float, str]]
    rule: float | None = None
    """A value whose grid line stands out."""

    def shares(self, values: Floats | Sequence[float]) -> Floats:
        """From 0 at `low` to 1 at `high`. Values beyond are drawn at the edge."""
        low, high = self.stretch(np.array([self.low, self.high], float))
        return (self.stretch(np.clip(values, self.low, self.high)) - low) / (high - low)


def linear(label: str, high: float, name: Namer) -> Scale:
    """From 0 to `high`, in quarters."""
    return Scale(label, np.asarray, 0, high, [(high * k / 4, name(high * k / 4)) for k in range(5)])


def logarithmic(label: str, low: float, high: float, name: Namer) -> Scale:
    high = max(high, 5 * low)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if high / low < 50 else (1, 3) if high / low < 800 else (1,)
    values = [step * 10.0**power for power in powers for step in steps]
    values = [value for value in values if low * 0.999 <= value <= high * 1.001]
    return Scale(label, np.log, low, high, [(v, name(v)) for v in values[:: math.ceil(len(values) / 6)]])


def about_zero(label: str, values: Floats, name: Namer, side: int = 1) -> Scale:
    """From 0 up, or with `side` -1 down: linear next to 0 and logarithmic beyond."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    least, most = (sizes.min(), sizes.max()) if sizes.size else (1.0, 1.0)
    last = math.ceil(math.log10(most))
    first = min(max(math.floor(math.log10(least)), last - _MOST_DECADES + 1), last - 1)
    near = 10.0**first

    def stretch(v: Floats) -> Floats:
        return side * (np.minimum(side * v / near, 1) + np.log10(np.maximum(side * v / near, 1)))

    ticks = [0.0, *(side * 10.0**power for power in range(first, last + 1))]
    return Scale(label, stretch, min(ticks), max(ticks), [(tick, name(tick)) for tick in ticks], rule=0.0)


def short(value: float) -> str:
    """A round number in few characters, such as 0.01, 200 or 5×10⁶."""
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:,g}".replace("-", "−")
    digit, power = f"{abs(value):.0e}".split("e")
    factor = "−" * (value < 0) + f"{digit}×" * (digit != "1")
    return f"{factor}10{str(int(power)).translate(_SUPERSCRIPTS)}"
