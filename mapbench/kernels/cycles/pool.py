"""The inequalities in use, and coordinate ascent on their multipliers."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

_SWEEPS = 2
_OVERSHOOT = 1.5
"""Any factor below 2 converges."""


class Pool(NamedTuple):
    start: Ints
    """int64: cycle c has the terms `terms[start[c] : start[c + 1]]`."""
    terms: Ints
    """uint32."""
    multipliers: Floats
    hashes: Ints
    """uint64: an open-addressed set of the cycles' hashes, 0 where empty. Its length is a power of 2."""


def pool_for(cycles: int, terms: int) -> Pool:
    hashes = np.zeros(1 << (2 * cycles).bit_length(), np.uint64)
    return Pool(np.zeros(cycles + 1, np.int64), np.empty(terms, np.uint32), np.zeros(cycles), hashes)


@inlined
def admit(pool: Pool, cycle: int) -> bool:
    """Note the cycle's hash, and say whether it is new."""
    total = np.uint64(0)
    for term in pool.terms[pool.start[cycle] : pool.start[cycle + 1]]:
        mixed = (np.uint64(term) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
        total += (mixed ^ (mixed >> np.uint64(29))) * np.uint64(0xBF58476D1CE4E5B9)
    total |= np.uint64(1)
    mask = np.uint64(len(pool.hashes) - 1)
    slot = (total >> np.uint64(24)) & mask
    while pool.hashes[slot] != 0:
        if pool.hashes[slot] == total:
            return False
        slot = (slot + np.uint64(1)) & mask
    pool.hashes[slot] = total
    return True


@kernel
def drop_unused(pool: Pool, count: int) -> int:
    """Remove the cycles whose multiplier is 0, and return how many are left."""
    pool.hashes[:] = 0
    kept, end = 0, 0
    for cycle in range(count):
        first, end = end, pool.start[cycle + 1]
        if pool.multipliers[cycle] > 0:
            for index in range(end - first):
                pool.terms[pool.start[kept] + index] = pool.terms[first + index]
            pool.start[kept + 1] = pool.start[kept] + end - first
            pool.multipliers[kept] = pool.multipliers[cycle]
            admit(pool, kept)
            kept += 1
    return kept


@kernel
def ascend(pool: Pool, count: int, shifted: Floats, centre: Floats) -> None:
    """One step of the proximal method of multipliers for the LP, in units where the step is 1.

    With r the links' costs less the multipliers' share, z = clip(centre - r, 0, 1) minimises the
    Lagrangian plus |z - centre|² / 2; `shifted` holds centre - 1/2 - r. Each sweep moves every
    multiplier towards making its inequality tight, and then the centre moves to z.
    """
    for _ in range(_SWEEPS):
        for cycle in range(np.uint64(count)):
            terms = pool.terms[pool.start[cycle] : pool.start[cycle + np.uint64(1)]]
            shortfall = 1 - 0.5 * len(terms)
            for term in terms:
                value = shifted[term >> np.uint32(1)]
                clipped = value if value < 0.5 else 0.5
                clipped = clipped if clipped > -0.5 else -0.5
                shortfall -= clipped * (1.0 - 2.0 * (term & np.uint32(1)))
            step = max(_OVERSHOOT * shortfall / len(terms), -pool.multipliers[cycle])
            if step != 0:
                pool.multipliers[cycle] += step
                for term in terms:
                    shifted[term >> np.uint32(1)] += step * (1.0 - 2.0 * (term & np.uint32(1)))
    for link in range(len(centre)):
        moved = min(max(shifted[link], -0.5), 0.5) + 0.5
        shifted[link] += moved - centre[link]
        centre[link] = moved
