"""Constraint weighting (Morris, 1993): a row that no move can mend for a gain grows heavier."""

import numpy as np

from mapbench.kernels.rows.state import (
    AWAY,
    BASE,
    HARD,
    SOFT,
    STEP,
    URGE,
    WORK,
    State,
    best_repair,
    change,
    keep_record,
    move,
    other_label,
)
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.random import below
from mapbench.kernels.support.scalars import signed

_SIDEWAYS = 6
"""One in so many moves that change nothing is made."""


@kernel
def walk(
    state: State,
    ageing: float,
    tenure: int,
    narrow: int,
    wide: int,
    candidates: int,
    until_feasible: bool,
    until: int,
) -> None:
    """Until the work is `until`. Old weights fade as the base grows, by the share `ageing` at each rise.

    The cost gains weight whenever all hard rows hold, so the walk keeps to the edge of what is feasible.
    """
    counts, levels, random = state.counts, state.levels, state.random
    while counts[WORK] < until and not (until_feasible and counts[HARD] == 0):
        counts[STEP] += 1
        counts[WORK] += 8
        variable, label, lowest, row = -1, -1, np.inf, -1
        kind = int(counts[HARD] == 0)
        if counts[kind]:
            row = signed(state.broken[kind, below(random, counts[kind])])
            variable, label, lowest = best_repair(state, row, levels[URGE], candidates)
        is_away = counts[AWAY] > 0 and below(random, 4) > 0
        pool, size = (state.away, counts[AWAY]) if is_away else (state.movable, len(state.movable))
        place = below(random, size)
        for _ in range(min(size, wide if kind == SOFT else narrow)):
            place = place + 1 if place + 1 < size else 0
            other = pool[place]
            if state.free_at[other] > counts[STEP]:
                continue
            its_label = other_label(state, other)
            rise, strain = change(state, other, its_label)[:2]
            score = levels[URGE] * rise + strain
            if score < lowest and (rise < 0 or variable < 0):
                variable, label, lowest = other, its_label, score
        if kind == SOFT:
            levels[URGE] = min(levels[URGE] * (1 + max(2 * ageing, 1e-3)), 1e6 * levels[BASE])
        elif lowest > 0 or (lowest == 0 and below(random, _SIDEWAYS)):
            state.weights[row] += levels[BASE]
            levels[BASE] *= 1 + ageing
            variable = -1
        if variable >= 0:
            move(state, variable, label)
            state.free_at[variable] = counts[STEP] + 2 + below(random, tenure)
            keep_record(state)
        if levels[BASE] > 1e100:
            for row in range(len(state.weights)):
                state.weights[row] /= levels[BASE]
            levels[BASE], levels[URGE] = 1.0, max(levels[URGE] / levels[BASE], 1e-12)
