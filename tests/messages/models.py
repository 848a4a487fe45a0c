"""Seeded models for the message-passing tests."""

import numpy as np

import mapbench as mb
from mapbench.kernels.normal_form import normal_form

MAX_PRODUCT = ["bp", "cluster-bp"]
SOLVERS = ["trws", *MAX_PRODUCT]
SCHEDULES = ["sequential", "parallel", "residual"]


def graph_of(model):
    return normal_form(model).graph


def truncated(labels, power, cap):
    return np.minimum(abs(np.subtract.outer(range(labels), range(labels))) ** power, cap).astype(float)


def image(table, seed=0, shape=(4, 5)):
    rng = np.random.default_rng(seed)
    weights = [rng.random((shape[0] - 1, shape[1])), rng.random((shape[0], shape[1] - 1))]
    return mb.Model.from_grid(table.max() * rng.random((*shape, len(table))), table, weights)


def pairwise(seed, count, labels, density=0.5):
    rng = np.random.default_rng(seed)
    edges = np.argwhere(np.triu(rng.random((count, count)) < density, 1))
    tables = rng.normal(size=(len(edges), labels, labels))
    return mb.Model.from_costs(rng.normal(size=(count, labels)), rng.permutation(count)[edges], tables)


def forest(seed, count=7):
    """Factors of two and three variables, randomly numbered; with ties or zeros, depending on the seed."""
    rng = np.random.default_rng(seed)
    sizes, names = rng.integers(2, 4, count), rng.permutation(count)
    scopes, used = [[v] for v in names[::2]], 1
    while used < count:
        new = names[used : used + rng.integers(1, 3)]
        if rng.random() < 0.9:
            scopes.append(rng.permutation([names[rng.integers(used)], *new]))
        used += len(new)

    def table(shape):
        costs = rng.integers(2, size=shape) if seed % 2 else rng.normal(size=shape)
        return np.where(rng.random(shape) < 0.3 * (seed % 3 == 0), np.inf, costs)

    return mb.Model.from_factors(sizes, [(scope, table(tuple(sizes[scope]))) for scope in scopes])


def colouring(edges, colours, seed=0):
    unary = np.random.default_rng(seed).random((np.max(edges) + 1, colours))
    return mb.Model.from_costs(unary, edges, np.where(np.eye(colours), np.inf, 0))
