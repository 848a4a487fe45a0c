"""The few labels of each variable that are worth a closer look."""

import numpy as np

from mapbench.kernels.messages.rows import added, scaled
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Floats, Ints

_LONGEST, _SAMPLE = 16, 50_000


def shortlisted(unary_start: Ints, beliefs: Floats, mean_length: float) -> Ints:
    """A mask of the labels within one margin of their variable's best, so doubt gets the longer lists.

    `beliefs` is overwritten. Each variable keeps at least one label if it has a finite belief.
    """
    _take_out_minima(unary_start, beliefs)
    sample = beliefs[np.random.default_rng(0).integers(len(beliefs), size=min(_SAMPLE, 4 * len(beliefs)))]
    share = min(1.0, mean_length * (len(unary_start) - 1) / len(beliefs))
    margin = float(np.quantile(sample, share, method="lower"))
    alive = np.zeros(len(beliefs), np.bool_)
    _mark_lowest(unary_start, beliefs, margin, np.empty(_LONGEST + 1, np.int64), alive)
    return alive


@kernel
def _take_out_minima(unary_start: Ints, beliefs: Floats) -> None:
    for variable in range(len(unary_start) - 1):
        row, count = (beliefs, unary_start[variable]), unary_start[variable + 1] - unary_start[variable]
        lowest = scaled(count, None, 1.0, row)
        if lowest < np.inf:
            added(count, row, -lowest, 1.0, row)


@kernel
def _mark_lowest(unary_start: Ints, beliefs: Floats, margin: float, ranked: Ints, alive: Ints) -> None:
    """`ranked` has room for the longest list and one more."""
    for variable in range(len(unary_start) - 1):
        length = 0
        for entry in range(unary_start[variable], unary_start[variable + 1]):
            if beliefs[entry] <= margin and beliefs[entry] < np.inf:
                place = length
                while place > 0 and beliefs[ranked[place - 1]] > beliefs[entry]:
                    ranked[place] = ranked[place - 1]
                    place -= 1
                ranked[place], length = entry, min(length + 1, len(ranked) - 1)
        for place in range(length):
            alive[ranked[place]] = True
