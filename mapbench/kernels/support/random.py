"""Random numbers inside kernels: SplitMix64 (Steele, Lea and Flood, 2014), whose state is one integer."""

import numpy as np

from mapbench.kernels.support.jit import inlined
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Ints


def random_state(rng: np.random.Generator) -> Ints:
    return rng.integers(2**64, size=1, dtype=np.uint64)


@inlined
def random_bits(state: Ints) -> np.uint64:
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    bits = state[0]
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(state: Ints) -> float:
    """In [0, 1)."""
    return float(signed(random_bits(state) >> np.uint64(11))) * 2.0**-53


@inlined
def below(state: Ints, limit: int) -> int:
    """A whole number from 0 to `limit` - 1, for limits below 2^31."""
    return int(signed(random_bits(state) >> np.uint64(32)) * limit >> 32)
