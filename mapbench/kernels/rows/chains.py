"""Annealing by ejection chains: one random move, then the best repairs of the rows that it breaks.

Under "exactly k" or "all different" a chain of two is a swap. Every chain that is kept ends feasible.
"""

import math

import numpy as np

from mapbench.kernels.rows.state import (
    AWAY,
    COST,
    DEAREST,
    HARD,
    RISES,
    STEP,
    WORK,
    State,
    best_repair,
    change,
    excess,
    keep_record,
    move,
    other_label,
)
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.random import below, uniform
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

LONGEST = 32
_LONGEST_SOFT = 2
"""A longer chain mends only hard rows."""


@kernel
def anneal(
    state: State,
    hot: float,
    cold: float,
    candidates: int,
    first: int,
    steps: int,
    trail: Ints,
    rises: Floats,
    until: int,
) -> None:
    """The `steps` after step `first`, or until the work is `until`. No hard row may be broken.

    `trail` is (LONGEST, 2). `rises` keeps the latest uphill costs, which tell the temperatures that matter.
    """
    counts, levels, random = state.counts, state.levels, state.random
    while counts[WORK] < until and counts[STEP] < first + steps:
        counts[STEP] += 1
        counts[WORK] += 16
        temperature = hot * (cold / hot) ** ((counts[STEP] - first) / steps)
        before, allowed = levels[COST], -temperature * math.log(1 - uniform(random))
        # A high urge prefers a cheap move to one that ends the chain.
        urge, longest = 2.0 ** (5 * uniform(random) - 4), LONGEST >> below(random, 4)
        if counts[AWAY] and below(random, 3) == 0:
            variable = state.away[below(random, counts[AWAY])]
        else:
            variable = state.movable[below(random, len(state.movable))]
        label = other_label(state, variable)
        length, is_kept = 0, False
        while variable >= 0:
            rise, _, more, hurts = change(state, variable, label)
            rise += levels[COST] - before
            is_feasible = counts[HARD] + more == 0
            if is_feasible and 0 < rise < np.inf:
                rises[counts[RISES] % len(rises)] = rise
                counts[RISES] += 1
            is_kept = is_feasible and rise <= allowed
            goes_on = hurts and length + 1 < _LONGEST_SOFT if is_feasible else length + 1 < longest
            if not (is_kept or (goes_on and rise < np.inf)):
                break
            trail[length, 0], trail[length, 1] = variable, state.labels[variable]
            state.free_at[variable], length = counts[STEP] + 1, length + 1
            move(state, variable, label)
            row = signed(state.broken[HARD, counts[HARD] - 1]) if counts[HARD] else counts[DEAREST]
            if is_kept or excess(state.rows, row, state.sums[row]) == 0:
                break
            variable, label, _ = best_repair(state, row, urge, candidates)
        if is_kept:
            keep_record(state)
        else:
            for link in range(length - 1, -1, -1):
                move(state, trail[link, 0], trail[link, 1])
            levels[COST] = before
