"""The one form in which a model stores constraints: whole numbers, so that floats decide them exactly."""

import math
import sys
from typing import Any

import numpy as np

from mapbench.errors import ModelError
from mapbench.factors import Constraints
from mapbench.model.arrays import Floats, Ints, as_floats, as_integers, first_true, starts_of
from mapbench.model.validation import MAX_TOTAL_COST, flat, offsets

MAX_TERMS = 1_000_000_000
_EXACT_SUMS = 2.0**53
_DIGITS = 14
"""Of a constraint with fractions, counted from the sum of its coefficients' sizes."""


def shaped(given: Constraints) -> Constraints:
    variables, labels = (flat(as_integers(getattr(given, k), k), k) for k in ("variables", "labels"))
    numbers = ("coefficients", "lower", "upper", "penalty")
    coefficients, *sides = (flat(as_floats(getattr(given, k), k), k) for k in numbers)
    start = offsets(given.start, "the constraints' start", len(variables))
    if {len(labels), len(coefficients)} != {len(variables)} or {*map(len, sides)} != {len(start) - 1}:
        raise ModelError("the constraints' arrays disagree on the number of terms or of constraints")
    return Constraints(start, variables, labels, coefficients, *sides)


def checked(given: Any, cardinalities: Ints) -> Constraints | None:
    """A private copy in the stored form, which this leaves as it is. None if there is no constraint."""
    if not isinstance(given, Constraints):
        raise ModelError("the field constraints holds arrays; subject_to takes Linear and AllDifferent")
    rows = shaped(given)
    if max(len(rows.variables), rows.num_rows) > MAX_TERMS:
        raise ModelError(f"the constraints have more than the limit of {MAX_TERMS:,} terms")
    row = rows.row_of_terms()
    is_outside = (rows.variables < 0) | (rows.variables >= len(cardinalities))
    if (i := first_true(is_outside)) is None:
        i = first_true((rows.labels < 0) | (rows.labels >= cardinalities[rows.variables]))
    if i is not None:
        term = f"label {rows.labels[i]} of variable {rows.variables[i]}"
        raise ModelError(f"constraint {row[i]} names {term}, which the model lacks")
    if (i := first_true(~(np.abs(rows.coefficients) <= MAX_TOTAL_COST))) is not None:
        raise ModelError(f"constraint {row[i]} has the coefficient {rows.coefficients[i]}")
    if (r := first_true(np.isnan(rows.lower) | np.isnan(rows.upper))) is not None:
        raise ModelError(f"constraint {r} has the bound nan")
    if (r := first_true(~(rows.penalty >= 0))) is not None:
        raise ModelError(f"constraint {r} has the penalty {rows.penalty[r]}; a penalty is 0 or more")
    if (rows.penalty[rows.penalty < math.inf] > MAX_TOTAL_COST / max(1, rows.num_rows)).any():
        raise ModelError(f"penalties this large could sum to more than {MAX_TOTAL_COST:g}; leave them out")
    return _reduced(_whole(rows, row), row, cardinalities) if rows.num_rows else None


def _whole(rows: Constraints, row: Ints) -> Constraints:
    """Scaled by a power of ten and rounded. The bounds give way by what the rounding moved."""

    def total(values: Floats) -> Floats:
        return np.bincount(row, values, rows.num_rows).astype(np.float64)

    size, has_fractions = total(np.abs(rows.coefficients)), total(rows.coefficients % 1 != 0) > 0
    scale = np.ones(rows.num_rows)
    scale[has_fractions] = 10.0 ** np.minimum(_DIGITS - np.ceil(np.log10(size[has_fractions])), 300)
    scaled = rows.coefficients * scale[row]
    coefficients = np.round(scaled)
    is_lost = total((coefficients == 0) & (rows.coefficients != 0)) > 0
    if (r := first_true(is_lost | (size * scale >= _EXACT_SUMS))) is not None:
        raise ModelError(
            f"the coefficients of constraint {r} span more digits than can be summed exactly; "
            f"the limit is {_DIGITS}, or a sum of 2^53 for whole numbers"
        )
    slack = total(np.abs(scaled - coefficients)) + 0.25 * has_fractions

    def highest(bound: Floats) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            bound = bound * scale + slack
            is_whole = np.abs(bound - np.round(bound)) <= np.minimum(
                4 * sys.float_info.epsilon * np.abs(bound), 0.125
            )
        return np.where(is_whole, np.round(bound), np.floor(bound))

    return rows._replace(coefficients=coefficients, lower=-highest(-rows.lower), upper=highest(rows.upper))


def _reduced(rows: Constraints, row: Ints, cardinalities: Ints) -> Constraints:
    """Terms in order, repeats summed, zeros dropped, and each row divided by its common divisor."""
    label_start = starts_of(cardinalities)
    keys = row * label_start[-1] + label_start[rows.variables] + rows.labels
    _, first, place = np.unique(keys, return_index=True, return_inverse=True)
    sums = np.bincount(place, rows.coefficients, len(first)).astype(np.int64)
    kept, sums = first[sums != 0], sums[sums != 0]
    row, divisor = row[kept], np.zeros(rows.num_rows, np.int64)
    np.gcd.at(divisor, row, sums)
    np.maximum(divisor, 1, out=divisor)
    coefficients = (sums // divisor[row]).astype(np.float64)
    size = np.bincount(row, np.abs(coefficients), rows.num_rows)

    def highest(bound: Floats) -> Floats:
        """Out of reach on either side, a bound is +inf or just past every sum."""
        whole = np.clip(bound, -_EXACT_SUMS, _EXACT_SUMS).astype(np.int64) // divisor
        return np.where(whole > size, math.inf, np.maximum(whole, -size - 1))

    return Constraints(
        starts_of(np.bincount(row, minlength=rows.num_rows)),
        rows.variables[kept].astype(np.int32),
        rows.labels[kept].astype(np.int32),
        coefficients,
        0.0 - highest(-rows.lower),
        highest(rows.upper),
        rows.penalty + 0.0,
    )
