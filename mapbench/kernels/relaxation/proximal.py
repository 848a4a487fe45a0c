"""The proximal method of multipliers for an LP over a box, by coordinate ascent (Rockafellar 1976).

With r the reduced costs, x = clip(centre - r) minimises the Lagrangian plus |x - centre|² / 2. A sweep moves
each multiplier towards the best for that problem, and the centre then moves to x.
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints

_SWEEPS = 2


class FlatRows(NamedTuple):
    start: Ints
    """int64."""
    columns: Ints
    """uint32."""
    values: Floats
    lower: Floats
    upper: Floats


@inlined
def _step(multiplier: float, total: float, lower: float, upper: float, curvature: float) -> float:
    """A multiplier is positive on its row's upper side, and negative on the lower."""
    return min(max(-multiplier, (total - upper) / curvature), (total - lower) / curvature)


@kernel
def ascend(rows: FlatRows, multipliers: Floats, shifted: Floats, centre: Floats, steps: int) -> None:
    """`shifted` holds centre - r, and every column lies in [0, 1]."""
    for _ in range(steps):
        for _ in range(_SWEEPS):
            for row in range(len(multipliers)):
                terms = range(np.uint64(rows.start[row]), np.uint64(rows.start[row + 1]))
                total, curvature, largest = 0.0, 0.0, 0.0
                for term in terms:
                    value, place = rows.values[term], shifted[rows.columns[term]]
                    total += value * min(max(place, 0.0), 1.0)
                    curvature += value * value * ((place > 0) & (place < 1))
                    largest = max(largest, value * value)
                sides, least = (
                    (rows.lower[row], rows.upper[row]),
                    max(curvature, largest) or 1.0,
                )
                step = _step(multipliers[row], total, sides[0], sides[1], least)
                if step == 0:
                    continue
                # Only the columns that the step takes through the box can make it too long.
                curvature = 0.0
                for term in terms:
                    value, place = rows.values[term], shifted[rows.columns[term]]
                    moved = place - step * value
                    curvature += value * value * ((max(place, moved) > 0) & (min(place, moved) < 1))
                step = _step(multipliers[row], total, sides[0], sides[1], max(least, curvature))
                multipliers[row] += step
                for term in terms:
                    shifted[rows.columns[term]] -= step * rows.values[term]
        for column in range(len(centre)):
            moved = min(max(shifted[column], 0.0), 1.0)
            shifted[column] += moved - centre[column]
            centre[column] = moved
