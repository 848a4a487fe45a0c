"""Factors in groups of one arity, so that numpy can work on a flat model."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mapbench.model.arrays import Ints

# Small enough that a block's temporaries stay in the processor's cache.
BLOCK_FACTORS = 1 << 14


class Block(NamedTuple):
    factors: slice | Ints
    """Selects the block's k factors from any per-factor array."""
    scopes: Ints
    """(k, arity)."""


def factor_blocks(scope_start: Ints, scope_variables: Ints) -> Iterator[Block]:
    for first in range(0, len(scope_start) - 1, BLOCK_FACTORS):
        starts = scope_start[first : first + BLOCK_FACTORS + 1]
        arities = starts[1:] - starts[:-1]
        if (arities == arities[0]).all():
            scopes = scope_variables[starts[0] : starts[-1]].reshape(len(arities), arities[0])
            yield Block(slice(first, first + len(arities)), scopes)
            continue
        for arity in np.flatnonzero(np.bincount(arities)):
            chosen = np.flatnonzero(arities == arity)
            yield Block(first + chosen, scope_variables[starts[chosen, None] + np.arange(arity)])
