"""Turning what callers pass into numpy arrays, or into an error that names the argument."""

import math
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from mapbench.errors import InputError, ModelError
from mapbench.factors import Floats, Ints

Kind = Literal["costs", "potentials", "log_potentials"]

_SUMMED_AT_ONCE = 1 << 14


def as_numbers(values: ArrayLike, name: str, error: type[InputError]) -> NDArray[Any]:
    # Only a masked array has a mask, and importing their module is slow.
    if hasattr(values, "_mask") and np.ma.is_masked(values):
        raise error(f"{name} has masked entries; fill them first")
    try:
        array = np.asarray(values)
        if array.dtype == object:
            array = array.astype(np.float64)
    except (TypeError, ValueError, OverflowError):
        raise error(f"{name} must be a rectangular array of numbers") from None
    if array.dtype.kind not in "biuf":
        raise error(f"{name} must hold real numbers, not {array.dtype.name}")
    return array


def as_floats(values: ArrayLike, name: str) -> Floats:
    array = as_numbers(values, name, ModelError)
    if array.dtype.kind in "iu" and array.size and max(int(array.max()), -int(array.min())) > 2**53:
        for value in np.unique(array[np.abs(array.astype(np.float64)) >= 2**53]).tolist():
            if float(value) != value:
                raise ModelError(
                    f"{name} holds {value}, which float64 would round; scale down, or forbid with inf"
                )
    return array.astype(np.float64, copy=False)


def as_finite(values: ArrayLike, name: str) -> Floats:
    array = as_floats(values, name)
    if not np.isfinite(array).all():
        raise ModelError(f"{name} holds {array[~np.isfinite(array)].flat[0]}, but must be finite")
    return array


def as_float(value: float, name: str) -> float:
    array = as_floats(value, name)
    if array.ndim or np.isnan(array):
        raise ModelError(f"{name} must be one number, not {value!r}")
    return float(array)


def as_integers(values: ArrayLike, name: str, error: type[InputError] = ModelError) -> Ints:
    """Signed integers. Floats are taken when they are whole, as those from `np.loadtxt` are."""
    array = as_numbers(values, name, error)
    if array.dtype.kind == "i":
        return array
    if array.dtype.kind != "b":
        whole = (array == np.floor(array)) & (np.abs(array) < np.float64(2**62))
        if not whole.all():
            raise error(f"{name} must hold whole numbers, not {array[~whole].flat[0]}")
    return array.astype(np.int64)


def as_edges(edges: ArrayLike) -> Ints:
    array = as_integers(edges, "edges")
    if array.size == 0:
        return array.reshape(0, 2)
    if array.ndim != 2 or array.shape[1] != 2:
        raise ModelError(f"edges must have shape (m, 2), not {array.shape}")
    return array


def as_costs(values: ArrayLike, kind: Kind, name: str) -> Floats:
    """Costs from costs, from potentials (-ln) or from log-potentials (negated)."""
    if kind not in ("costs", "potentials", "log_potentials"):
        raise ModelError(f"kind must be 'costs', 'potentials' or 'log_potentials', not {kind!r}")
    array = as_floats(values, name)
    if kind == "costs":
        return array
    valid = (array < np.inf) & (array >= (0 if kind == "potentials" else -np.inf))
    if not valid.all():
        rule = "finite and not negative" if kind == "potentials" else "below +inf"
        raise ModelError(f"{name} holds {array[~valid].flat[0]}, but {kind} must be {rule}")
    with np.errstate(divide="ignore"):
        return np.asarray(0.0 - (np.log(array) if kind == "potentials" else array))


def starts_of(sizes: ArrayLike) -> Ints:
    """Offsets of consecutive runs with these sizes: one more entry, starting at 0."""
    sizes = np.asarray(sizes)
    starts = np.zeros(sizes.size + 1, np.int64)
    sizes.cumsum(out=starts[1:], dtype=np.int64)
    return starts


def ranges_of(firsts: Ints | int, lengths: Ints) -> Ints:
    """`range(first, first + length)` for each pair, end to end."""
    starts = starts_of(lengths)
    indices = np.repeat(firsts - starts[:-1], lengths)
    indices += np.arange(starts[-1])
    return indices


def first_true(mask: NDArray[np.bool_]) -> int | None:
    return int(mask.argmax()) if mask.any() else None


def partial_sums(terms: Floats) -> list[float]:
    """A short list with exactly the sum of `terms`, however they cancel.

    Adding and subtracting a large power of two splits off the terms' leading bits, which then sum
    without rounding (Rump, Ogita and Oishi, "Accurate Floating-Point Summation Part I", 2008).
    """
    sums: list[float] = []
    for first in range(0, len(terms), _SUMMED_AT_ONCE):
        rest = terms[first : first + _SUMMED_AT_ONCE]
        while len(rest) > 256 and (largest := max(rest.max(), -rest.min())) < math.inf:
            pivot = math.ldexp(4.0 * _SUMMED_AT_ONCE, math.frexp(largest)[1])
            leading = rest + pivot
            leading -= pivot
            sums.append(float(leading.sum()))
            rest = np.subtract(rest, leading, out=leading)
            if np.count_nonzero(is_left := rest != 0) < len(rest) // 4:
                rest = rest[is_left]
        sums += rest.tolist()
    return sums


def exact_sum(terms: list[float]) -> Fraction | float:
    """Without rounding, unless it is infinite."""
    terms, numerator, denominator = terms.copy(), 0, 1
    while part := math.fsum(terms):
        if math.isinf(part):
            return part
        terms.append(-part)
        top, bottom = part.as_integer_ratio()
        common = max(bottom, denominator)
        numerator, denominator = numerator * (common // denominator) + top * (common // bottom), common
    return Fraction(numerator, denominator)
