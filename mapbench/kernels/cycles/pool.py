"""The inequalities in use, and coordinate ascent on their multipliers."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

_SWEEPS = 2
_STRETCH, _SORTED_LENGTHS = 1024, 7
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
def wake(pool: Pool, count: int, has_moved: Ints, awake: Ints) -> int:
    """List the cycles that are new or have a link that has moved, and return how many.

    Within each stretch of the pool they go by length, so that the sweeps' loops are predictable.
    """
    found = 0
    for first in range(0, count, _STRETCH):
        for length in range(3, _SORTED_LENGTHS + 1):
            for cycle in range(first, min(first + _STRETCH, count)):
                begin, end = pool.start[cycle], pool.start[cycle + 1]
                if min(max(end - begin, 3), _SORTED_LENGTHS) == length:
                    is_awake = pool.multipliers[cycle] == 0
                    for index in range(np.uint64(begin), np.uint64(end)):
                        is_awake |= has_moved[pool.terms[index] >> np.uint32(1)]
                    awake[found] = cycle
                    found += is_awake
    return found


@inlined
def _signed(value: float, term: int) -> float:
    return -value if term & np.uint32(1) else value


@inlined
def _pull(shifted: Floats, term: int) -> float:
    value = shifted[term >> np.uint32(1)]
    value = value if value < 0.5 else 0.5
    return _signed(value if value > -0.5 else -0.5, term)


@inlined
def _tighten(pool: Pool, cycle: int, length: int, shifted: Floats) -> None:
    first, shortfall = np.uint64(pool.start[cycle]), 1 - 0.5 * length
    for index in range(np.uint64(length)):
        shortfall -= _pull(shifted, pool.terms[first + index])
    step, least = shortfall * (_OVERSHOOT / length), -pool.multipliers[cycle]
    step = step if step > least else least
    pool.multipliers[cycle] += step
    for index in range(np.uint64(length)):
        term = pool.terms[first + index]
        shifted[term >> np.uint32(1)] += _signed(step, term)


@kernel
def ascend(pool: Pool, awake: Ints, shifted: Floats, centre: Floats) -> None:
    """One step of the proximal method of multipliers for the LP, in units where the step is 1.

    With r the links' costs less the multipliers' share, z = clip(centre - r, 0, 1) minimises the
    Lagrangian plus |z - centre|² / 2; `shifted` holds centre - 1/2 - r. Each sweep moves every
    multiplier towards making its inequality tight, and then the centre moves to z.
    """
    for _ in range(_SWEEPS):
        for cycle in awake:
            length = pool.start[cycle + np.uint32(1)] - pool.start[cycle]
            # Constant lengths unroll.
            if length == 3:
                _tighten(pool, cycle, 3, shifted)
            elif length == 4:
                _tighten(pool, cycle, 4, shifted)
            else:
                _tighten(pool, cycle, length, shifted)
    for link in range(len(centre)):
        moved = min(max(shifted[link], -0.5), 0.5) + 0.5
        shifted[link] += moved - centre[link]
        centre[link] = moved
