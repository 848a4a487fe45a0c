"""The probability of each entry of a model's own tables, read from the beliefs of the downward pass."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.elimination.buckets import Buckets, entries_of, scope_of
from mapbench.kernels.elimination.calibration import calibrate
from mapbench.kernels.elimination.contraction import ContractionScratch
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints


class FactorChances(NamedTuple):
    bucket_start: Ints
    factors: Ints
    """Those that lie in each position's bucket."""
    scope_start: Ints
    positions: Ints
    """Of each variable of each scope; -1 if it has no choice."""
    strides: Ints
    first_entry: Ints
    """Per factor: its place in `chances`, with the evidence and otherwise label 0."""
    chances: Floats


@kernel
def calibrate_factors(
    buckets: Buckets,
    scratch: ContractionScratch,
    first_message: int,
    positions: int,
    position: int,
    temperature: float,
    marginals: Floats,
    work: int,
    wanted: FactorChances,
) -> int:
    """`calibrate`, which also adds to `wanted.chances`."""
    while position >= 0 and work > 0:
        calibrate(buckets, scratch, first_message, positions, position, temperature, marginals, signed(1))
        belief, axes = (
            entries_of(buckets, first_message + positions),
            scope_of(buckets, first_message + positions),
        )
        lowest, total = np.inf, 0.0
        for cost in belief:
            lowest = min(lowest, cost)
        for index in range(len(belief)):
            belief[index] = np.exp(lowest - belief[index])
            total += belief[index]
        for factor in wanted.factors[wanted.bucket_start[position] : wanted.bucket_start[position + 1]]:
            for slot in range(wanted.scope_start[factor], wanted.scope_start[factor + 1]):
                if wanted.positions[slot] >= 0:
                    scratch.stride_of[wanted.positions[slot]] = wanted.strides[slot]
            entry = wanted.first_entry[factor]
            for weight in belief:
                wanted.chances[entry] += weight / total
                for axis in axes[::-1]:
                    scratch.label_of[axis] += 1
                    entry += scratch.stride_of[axis]
                    if scratch.label_of[axis] < buckets.cardinalities[axis]:
                        break
                    entry -= scratch.label_of[axis] * scratch.stride_of[axis]
                    scratch.label_of[axis] = 0
            for axis in axes:
                scratch.stride_of[axis] = 0
            work -= 4 * len(belief)
        work -= 64 + 8 * len(belief)
        position -= 1
    return position
