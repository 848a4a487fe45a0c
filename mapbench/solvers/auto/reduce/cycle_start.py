"""The state of a cycle relaxation, carried over to a problem in which some variables are fixed."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.model.arrays import Floats, Ints, starts_of


class CycleStart(NamedTuple):
    """Links and terms are as in `kernels.cycles`."""

    z: Floats
    cycle_start: Ints
    terms: Ints
    multipliers: Floats
    reach: int

    def keeping(self, graph: FactorGraph, alive: Ints) -> "CycleStart":
        """A factor with one end fixed becomes the other end's link, flipped if the fixed label is 1."""
        is_free, is_one = alive[0::2] & alive[1::2], ~alive[0::2]
        first, second = graph.scope[0::2], graph.scope[1::2]
        stays = is_free[first] & is_free[second]
        of_variable = np.where(is_free, np.count_nonzero(stays) + np.cumsum(is_free) - 1, -1)
        of_factor = np.where(stays, np.cumsum(stays) - 1, np.maximum(of_variable[first], of_variable[second]))
        links = np.concatenate([of_factor, of_variable])[self.terms >> 1]
        odd = (self.terms & 1) ^ np.concatenate([is_one[first] ^ is_one[second], is_one])[self.terms >> 1]
        # A term that is now always 1 satisfies its cycle, and one that is always 0 adds nothing to it.
        is_open = ~np.logical_or.reduceat((links < 0) & (odd == 1), self.cycle_start[:-1])
        kept = (links >= 0) & np.repeat(is_open, np.diff(self.cycle_start))
        lengths = np.add.reduceat(kept, self.cycle_start[:-1], dtype=np.int64)[is_open]
        z, terms = self.z[np.concatenate([stays, is_free])], (2 * links + odd)[kept].astype(np.uint32)
        return CycleStart(z, starts_of(lengths), terms, self.multipliers[is_open], self.reach)
