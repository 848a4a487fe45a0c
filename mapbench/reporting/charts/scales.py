"""Axes: where a value goes, and which values are labelled."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from mapbench.model.arrays import Floats

Namer = Callable[[float], str]
Stretch = Callable[[Floats], Floats]

_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_MOST_DECADES = 7
"""Of a scale that includes 0. Anything nearer to 0 is in its linear part."""


class Scale:
    def __init__(
        self, label: str, stretch: Stretch, ends: Sequence[float], ticks: Sequence[float], name: Namer
    ) -> None:
        self.label, self.low, self.high, self._stretch = label, min(ends), max(ends), stretch
        self.ticks = dict(zip(self.shares(ticks).tolist(), map(name, ticks), strict=True))
        """The name of each share that has one."""
        self.rule: float | None = None
        """A share whose grid line stands out."""

    def shares(self, values: Floats | Sequence[float]) -> Floats:
        """From 0 at `low` to 1 at `high`. Values beyond are drawn at the edge."""
        low, high = self._stretch(np.array([self.low, self.high], float))
        return (self._stretch(np.clip(values, self.low, self.high)) - low) / (high - low)


def linear(label: str, high: float, name: Namer) -> Scale:
    """From 0 to `high`, in quarters."""
    return Scale(label, np.asarray, (0, high), [high * k / 4 for k in range(5)], name)


def logarithmic(label: str, low: float, high: float, name: Namer) -> Scale:
    high = max(high, 5 * low)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 2, 5) if high / low < 50 else (1, 3) if high / low < 800 else (1,)
    values = [step * 10.0**power for power in powers for step in steps]
    values = [value for value in values if low * 0.999 <= value <= high * 1.001]
    return Scale(label, np.log, (low, high), values[:: math.ceil(len(values) / 6)], name)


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
    scale = Scale(label, stretch, ticks, ticks, name)
    scale.rule = float(side < 0)
    return scale


def short(value: float) -> str:
    """A round number in few characters, such as 0.01, 200 or 5×10⁶."""
    if value == 0 or 1e-3 <= abs(value) < 1e5:
        return f"{value:,g}".replace("-", "−")
    digit, power = f"{abs(value):.0e}".split("e")
    factor = "−" * (value < 0) + f"{digit}×" * (digit != "1")
    return f"{factor}10{str(int(power)).translate(_SUPERSCRIPTS)}"
