"""A spin's vector as one value inside kernels: a pair of lanes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mapbench.kernels.support.jit import inlined
from mapbench.kernels.support.lanes import LANES, dot, loaded, plus, plus_product, spread, store, times
from mapbench.kernels.support.scalars import unsigned

RANK = 2 * LANES
"""With inequalities, the solution for 100 dense spins has a rank near 40. Too few weaken the bound."""

Reals = NDArray[np.floating[Any]]
Vector = tuple[Any, Any]


def aligned(copies: int, count: int) -> Reals:
    """Sets of vectors that straddle no cache line, which would double each load."""
    room = np.zeros(copies * count * RANK + 16, np.float32)
    first = -room.ctypes.data % 64 // 4
    return room[first : first + copies * count * RANK].reshape(copies, count, RANK)


def normalised(rows: Reals) -> Reals:
    return np.divide(rows, np.linalg.norm(rows, axis=1, keepdims=True), out=aligned(1, len(rows))[0])


@inlined
def zero() -> Vector:
    return spread(np.float32(0)), spread(np.float32(0))


@inlined
def get(vectors: Reals, spin: int) -> Vector:
    first = unsigned(spin) * unsigned(RANK)
    return loaded(vectors, first), loaded(vectors, first + unsigned(LANES))


@inlined
def put(vectors: Reals, spin: int, vector: Vector) -> None:
    first = unsigned(spin) * unsigned(RANK)
    store(vectors, first, vector[0])
    store(vectors, first + unsigned(LANES), vector[1])


@inlined
def scaled(factor: Any, vector: Vector) -> Vector:
    factors = spread(np.float32(factor))
    return times(factors, vector[0]), times(factors, vector[1])


@inlined
def add(total: Vector, factor: float, vector: Vector) -> Vector:
    factors = spread(np.float32(factor))
    return plus_product(total[0], factors, vector[0]), plus_product(total[1], factors, vector[1])


@inlined
def add_products(total: Vector, first: Vector, second: Vector) -> Vector:
    return plus_product(total[0], first[0], second[0]), plus_product(total[1], first[1], second[1])


@inlined
def sum_of(vector: Vector) -> float:
    return dot(plus(vector[0], vector[1]), spread(np.float32(1)))


@inlined
def inner(first: Vector, second: Vector) -> float:
    return sum_of(add_products(zero(), first, second))


@inlined
def unit(vector: Vector) -> Vector:
    return scaled(np.float32(1) / np.sqrt(inner(vector, vector)), vector)
