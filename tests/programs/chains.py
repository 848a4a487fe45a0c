"""Frustrated strips that need branching or cuts, with their optimum in exact arithmetic."""

import itertools
import math
from fractions import Fraction

import numpy as np

import mapbench as mb

REACH = 3

COSTS = {
    "ordinary": lambda rng, shape: rng.normal(size=shape),
    "tiny": lambda rng, shape: 1e-9 * rng.normal(size=shape),
    "huge": lambda rng, shape: 1e12 * rng.random(shape) + 0.5,
    "big-M beside tiny": lambda rng, shape: np.where(rng.random(shape) < 0.1, 1e12, 1e-9 * rng.random(shape)),
    "every scale": lambda rng, shape: 10 ** rng.uniform(-9, 12, shape),
    "near ties": lambda rng, shape: rng.integers(3, size=shape) + 1e-7 * rng.random(shape),
    "forbidden": lambda rng, shape: np.where(rng.random(shape) < 0.08, np.inf, rng.random(shape)),
    "whole": lambda rng, shape: rng.integers(5, size=shape),
    "whole multiples": lambda rng, shape: 10**12 * rng.integers(5, size=shape),
    "whole near ties": lambda rng, shape: 10**7 * rng.integers(3, size=shape) + rng.integers(3, size=shape),
    "whole to 2^53": lambda rng, shape: 2**46 * rng.integers(3, size=shape) + rng.integers(3, size=shape),
}


def chain(kind, seed, length=16, labels=2):
    """Every variable is tied to the next `REACH`."""
    rng = np.random.default_rng(seed)
    edges = [(v - step, v) for v in range(length) for step in range(1, min(v, REACH) + 1)]
    pairwise = COSTS[kind](rng, (len(edges), labels, labels))
    return mb.Model.from_costs(COSTS[kind](rng, (length, labels)), edges, pairwise)


def exact_optimum(model):
    """By dynamic programming over the last `REACH` labels, rounded once at the end."""
    ending_at = [[] for _ in range(model.num_variables)]
    for factor in range(model.num_factors):
        ending_at[model.scope(factor).max()].append((model.scope(factor).tolist(), model.table(factor)))
    best = {(): Fraction(0)}
    for v, factors in enumerate(ending_at):
        extended = {}
        for (window, cost), label in itertools.product(best.items(), range(model.cardinalities[v])):
            labels = (*window, label)
            terms = [table[tuple(labels[u - v - 1] for u in scope)] for scope, table in factors]
            if math.inf not in terms:
                total = cost + sum(map(Fraction, terms))
                extended[labels[-REACH:]] = min(total, extended.get(labels[-REACH:], total))
        best = extended
    return float(min(best.values(), default=math.inf))
