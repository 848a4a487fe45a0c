"""Random models that the cuts take, as plain functions of a generator."""

import numpy as np

import mapbench as mb
from mapbench.kernels.normal_form import normal_form

POTTS = 1 - np.eye(2)


def graph_of(model):
    return normal_form(model).graph


def random_edges(rng, count, edges):
    tails = rng.integers(count, size=edges)
    return np.stack([tails, (tails + rng.integers(1, count, edges)) % count], axis=1)


def flipped_submodular(rng, scales, forbidden):
    """Each table is a sum of non-negative terms, any of which may be infinite, behind hidden flips."""

    def terms(*shape):
        costs = rng.random(shape) * rng.choice(scales, shape) * (rng.random(shape) < 0.7)
        return np.where(rng.random(shape) < forbidden, np.inf, costs)

    count = rng.integers(2, 8)
    flips = rng.integers(2, size=count)
    factors = [((v,), terms(2)) for v in range(count)]
    for u, v in random_edges(rng, count, rng.integers(3 * count)):
        table = np.where(POTTS, terms(2, 2), 0) + terms(2, 1) + terms(1, 2)
        factors.append(((u, v), table[:: 1 - 2 * flips[u], :: 1 - 2 * flips[v]]))
    return mb.Model.from_factors([2] * count, factors)


def random_pairwise(rng, count, max_labels, forbidden=0.0):
    """Small whole costs, so that ties are common. Edges may repeat."""

    def table(*shape):
        return np.where(rng.random(shape) < forbidden, np.inf, rng.integers(4, size=shape))

    sizes = rng.integers(2, max_labels + 1, count)
    factors = [((v,), table(sizes[v])) for v in range(count) if rng.random() < 0.5]
    factors += [((u, v), table(sizes[u], sizes[v])) for u, v in random_edges(rng, count, 2 * count)]
    return mb.Model.from_factors(sizes, factors)


def truncated(labels, limit, power=1):
    return np.minimum(abs(np.subtract.outer(range(labels), range(labels))) ** power, limit)


def noisy_grid(rng, side, table, smoothness=1.0):
    weights = [smoothness * rng.random(shape) for shape in ((side - 1, side), (side, side - 1))]
    return mb.Model.from_grid(rng.random((side, side, len(table))), table, weights)


def montage(forbidding, height=12, width=60):
    """Three overlapping photographs. A seam costs their squared difference, and must lie inside both."""
    shades = np.random.default_rng(0).integers(6, size=(height * width, 3))
    columns = np.arange(height * width) % width
    outside = abs(columns[:, None] - width * np.array([0.15, 0.5, 0.85])) > 0.3 * width
    apart = (shades[:, :, None] - shades[:, None]) ** 2.0
    apart[(outside[:, :, None] | outside[:, None]) & ~np.eye(3, dtype=bool)] = forbidding
    pixels = np.arange(height * width)
    edges = [(p, p + 1) for p in pixels[columns < width - 1]] + [(p, p + width) for p in pixels[:-width]]
    return mb.Model.from_costs(np.where(outside, forbidding, 0), edges, apart[edges].sum(axis=1))


def slope(seed, side=24, labels=24):
    """A noisy ramp with a hole, under a truncated quadratic."""
    rng = np.random.default_rng(seed)
    seen = np.add.outer(range(side), range(side)) * labels / (2 * side) + rng.normal(0, 2, (side, side))
    unary = ((seen[..., None] - np.arange(labels)) ** 2).round()
    unary[6:-6, 6:-6] = 0
    return mb.Model.from_grid(unary, truncated(labels, 30, power=2), 8)
