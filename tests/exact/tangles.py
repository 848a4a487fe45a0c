import numpy as np

import mapbench as mb


def tangle(rng, sizes, count, forbidden=0.0, whole=True, arities=(1, 2, 2, 2, 2, 3, 4), scale=1):
    """Random tables on random scopes, which may repeat."""
    sizes, factors = np.asarray(sizes), []
    for arity in rng.choice(arities, count):
        scope = rng.choice(len(sizes), arity, replace=False)
        table = rng.integers(0, 9, sizes[scope]).astype(float) if whole else rng.random(sizes[scope])
        table[rng.random(table.shape) < forbidden] = np.inf
        table.flat[rng.integers(table.size)] = 0
        factors.append((scope.tolist(), scale * table))
    return mb.Model.from_factors(sizes, factors, "costs")
