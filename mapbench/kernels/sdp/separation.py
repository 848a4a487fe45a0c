"""Violated inequalities: triangles from every pair, and larger ones by local search from those in use."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.sdp.lagrangian import WIDTH
from mapbench.kernels.sdp.vectors import Reals
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.random import below
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Ints

_INDEX_BITS = 10
"""The lowest bits of a product are left for its column, so that a plain maximum finds both."""
_ONE = 1 << 24


class Search(NamedTuple):
    products: Ints
    """int32: of each two vectors, with rows padded to a whole number of the processor's vectors."""
    sums: Ints
    """Of the rows of the terms in hand."""
    free: Ints
    """All bits set for each spin that is not in hand."""


def search_among(vectors: Reals) -> Search:
    count = len(vectors)
    table = np.zeros((count + 2, count + -count % 32), np.int32)
    table[:count, :count] = vectors @ vectors.T * (_ONE >> _INDEX_BITS)
    table <<= _INDEX_BITS
    table[-1, :count] = -1
    return Search(table[:count], table[-2], table[-1])


@inlined
def _add(search: Search, term: int) -> int:
    """Take a term in hand, or with its opposite put it back. Returns the change in the squared length."""
    spin, sign, sums = unsigned(term >> 1), np.int32(1 - 2 * (term & 1)), search.sums
    change = 2 * sign * sums[spin] + search.products[spin, spin]
    for other in range(unsigned(len(sums))):
        sums[other] += sign * search.products[spin, other]
    search.free[spin] = ~search.free[spin]
    return change


@inlined
def _best_term(search: Search) -> int:
    """The one that shortens the sum most."""
    best = np.int32(0)
    for spin in range(unsigned(len(search.sums))):
        size = np.int32(max(search.sums[spin], np.int32(-search.sums[spin])))
        best = max(best, np.int32((size | np.int32(spin)) & search.free[spin]))
    spin = signed(best) & ((1 << _INDEX_BITS) - 1)
    return 2 * spin + (search.sums[spin] > 0)


@kernel
def find_triangles(search: Search, found: Ints, violations: Reals) -> int:
    """The best for each pair, if violated. Returns their number."""
    count = 0
    for first in range(len(search.products)):
        alone = _add(search, 2 * first)
        for second in range(first):
            # A violated triangle has such a pair.
            if 3 * abs(search.products[first, second]) > _ONE:
                term = 2 * second + (search.products[first, second] > 0)
                length = alone + _add(search, term)
                third = _best_term(search)
                length += _ONE - 2 * abs(search.sums[third >> 1])
                _add(search, term ^ 1)
                found[count, 0], found[count, 1], found[count, 2] = 2 * first, term, third
                violations[count] = 1 - length / _ONE
                count += length < _ONE
        _add(search, 2 * first + 1)
    return count


@kernel
def vary(search: Search, rows: Ints, violations: Reals, largest: int, random: Ints) -> None:
    """Grow each row by two terms or replace one, and then swap single terms for as long as that gains."""
    for row in range(len(rows)):
        terms, size = rows[row], 0
        while size < WIDTH and terms[size] >= 0:
            size += 1
        grows = size + 2 <= largest and (size == 3 or below(random, 2) == 0)
        size += 2 * grows
        slot = size - 2 if grows else below(random, size)
        terms[slot], length = below(random, 2 * len(search.products)), 0
        for held in range(size - grows):
            length += _add(search, signed(terms[held]))
        if grows:
            terms[size - 1] = _best_term(search)
            length += _add(search, signed(terms[size - 1]))
        quiet = 0
        for _ in range(3 * size):
            slot = slot + 1 if slot + 1 < size else 0
            length += _add(search, terms[slot] ^ 1)
            term = _best_term(search)
            length += _add(search, term)
            terms[slot], quiet = term, quiet + 1 if term == terms[slot] else 1
            if quiet == size:
                break
        violations[row] = 1 - length / _ONE
        for held in range(size):
            _add(search, terms[held] ^ 1)
