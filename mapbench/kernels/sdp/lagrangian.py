"""The augmented Lagrangian of a dense matrix with inequalities, minimised over unit vectors by L-BFGS.

An inequality is a row of terms, padded with -1: 2i for vector i, and 2i + 1 for its opposite.
It says that their sum is at least 1 long.
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.sdp.vectors import (
    Reals,
    add,
    add_products,
    aligned,
    get,
    inner,
    put,
    scaled,
    sum_of,
    unit,
    zero,
)
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import unsigned
from mapbench.model.arrays import Ints

WIDTH = 7
_MEMORY = 3
_SIGNS = np.array([1, -1], np.float32)


class Lagrangian(NamedTuple):
    """The arrays of numbers are float32."""

    costs: Reals
    terms: Ints
    multipliers: Reals
    penalty: float
    next_multipliers: Reals
    diagonal: Reals
    """The multipliers of the unit lengths. Like the last, it is an output."""


class Space(NamedTuple):
    vectors: Reals
    """(3, n, RANK): the gradient, and a trial with its gradient."""
    moves: Reals
    changes: Reals
    """Of the gradient, in those moves."""
    numbers: Reals


def space_for(count: int) -> Space:
    vectors, moves, changes = np.split(aligned(3 + 2 * (_MEMORY + 1), count), [3, 4 + _MEMORY])
    return Space(vectors, moves, changes, np.empty((2, _MEMORY + 1), np.float32))


@kernel
def _evaluate(problem: Lagrangian, vectors: Reals, gradient: Reals) -> float:
    """The value, and half of its gradient along the spheres."""
    costs, terms, count, value = problem.costs, problem.terms, len(vectors), 0.0
    penalty, half_inverse = np.float32(problem.penalty), np.float32(0.5 / problem.penalty)
    # Two rows at once share their loads, and hide one another's latency.
    for first in range(0, count, 2):
        a, b, at_a, at_b = unsigned(first), unsigned(min(first + 1, count - 1)), zero(), zero()
        for other in range(unsigned(count)):
            vector = get(vectors, other)
            at_a, at_b = add(at_a, costs[a, other], vector), add(at_b, costs[b, other], vector)
        put(gradient, a, at_a)
        put(gradient, b, at_b)
    for spin in range(count):
        value += inner(get(vectors, spin), get(gradient, spin))
    for row in range(unsigned(len(terms))):
        total = zero()
        for slot in range(WIDTH):
            term = terms[row, slot]
            if term < 0:
                break
            total = add(total, _SIGNS[term & 1], get(vectors, term >> 1))
        old = problem.multipliers[row]
        new = max(old + penalty * (np.float32(1) - inner(total, total)), np.float32(0))
        problem.next_multipliers[row] = new
        value += (new - old) * (new + old) * half_inverse
        total = scaled(-new, total)
        for slot in range(WIDTH):
            term = terms[row, slot]
            if term < 0:
                break
            put(gradient, term >> 1, add(get(gradient, term >> 1), _SIGNS[term & 1], total))
    for spin in range(count):
        vector, pull = get(vectors, spin), get(gradient, spin)
        along = inner(vector, pull)
        problem.diagonal[spin] = along
        put(gradient, spin, add(pull, -along, vector))
    return value


@inlined
def _inner(first: Reals, second: Reals) -> float:
    total = zero()
    for spin in range(len(first)):
        total = add_products(total, get(first, spin), get(second, spin))
    return sum_of(total)


@inlined
def _combine(result: Reals, first: Reals, factor: float, second: Reals) -> None:
    for spin in range(len(result)):
        put(result, spin, add(get(first, spin), factor, get(second, spin)))


@kernel
def minimise(problem: Lagrangian, vectors: Reals, softness: Reals, space: Space, steps: int) -> float:
    """Improve `vectors`, and return the value. `softness` is about 1 over each one's curvature."""
    gradient, trial, trial_gradient = space.vectors[0], space.vectors[1], space.vectors[2]
    moves, changes, curvatures, shares = space.moves, space.changes, space.numbers[0], space.numbers[1]
    value, made, known, scale, is_current = _evaluate(problem, vectors, gradient), 0, 0, 1.0, True
    for _ in range(steps):
        slot = made % (_MEMORY + 1)
        move = moves[slot]
        _combine(move, gradient, -2.0, gradient)
        for age in range(known):
            past = (made - 1 - age) % (_MEMORY + 1)
            shares[past] = _inner(moves[past], move) / curvatures[past]
            _combine(move, move, -shares[past], changes[past])
        for spin in range(len(vectors)):
            put(move, spin, scaled(scale * softness[spin], get(move, spin)))
        for age in range(known - 1, -1, -1):
            past = (made - 1 - age) % (_MEMORY + 1)
            _combine(move, move, shares[past] - _inner(changes[past], move) / curvatures[past], moves[past])
        for spin in range(len(vectors)):
            put(trial, spin, unit(add(get(vectors, spin), 1.0, get(move, spin))))
        tried = _evaluate(problem, trial, trial_gradient)
        # A rise within the rounding is no reason to stop: the bound needs a small gradient.
        is_current = tried <= value + 1e-7 * abs(value)
        if not is_current:
            known, scale = 0, scale / 2
            continue
        size = zero()
        for spin in range(len(vectors)):
            change = add(get(trial_gradient, spin), -1.0, get(gradient, spin))
            size = add_products(size, scaled(softness[spin], change), change)
            put(changes[slot], spin, change)
            put(move, spin, add(get(trial, spin), -1.0, get(vectors, spin)))
            put(vectors, spin, get(trial, spin))
        gradient, trial_gradient, value = trial_gradient, gradient, tried
        curvatures[slot] = _inner(move, changes[slot])
        if curvatures[slot] > 1e-20 and sum_of(size) > 0:
            made, known, scale = made + 1, min(known + 1, _MEMORY), curvatures[slot] / sum_of(size)
    return value if is_current else _evaluate(problem, vectors, gradient)
