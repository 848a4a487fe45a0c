"""The inequalities in use at a node, with their multipliers."""

from typing import NamedTuple

import numpy as np

from mapbench.certificates.quadratic import FINE_ROWS
from mapbench.kernels.sdp.lagrangian import WIDTH
from mapbench.kernels.sdp.separation import find_triangles, search_among, vary
from mapbench.kernels.sdp.vectors import Reals
from mapbench.kernels.support.random import random_state
from mapbench.model.arrays import Ints

_NEW_PER_SPIN, _TRIES_PER_SPIN, _LEAST_VIOLATION = 5, 8, 0.02
"""At each refill. The tries are at inequalities beyond triangles."""
_KEYS = np.append(np.outer(np.random.default_rng(0).integers(1 << 56, size=FINE_ROWS), [1, -1]), 0)
"""Of each term, and of padding. An inequality is known by the size of their sum."""


class Pool(NamedTuple):
    terms: Ints = np.empty((0, WIDTH), np.int16)
    multipliers: Reals = np.empty(0, np.float32)

    def active(self) -> "Pool":
        return Pool(self.terms[is_active := self.multipliers > 0], self.multipliers[is_active])

    def renamed(self, new_terms: Ints) -> "Pool":
        """After two spins are joined. A triangle with both says nothing any more."""
        terms = np.append(new_terms, -1).astype(np.int16)[self.terms]
        spins = terms[:, :3] >> 1
        stays = (terms[:, 3] >= 0) | (spins != spins[:, [1, 2, 0]]).all(axis=1)
        return Pool(terms[stays], self.multipliers[stays])

    def refilled(self, vectors: Reals, largest: int, rng: np.random.Generator) -> "Pool":
        """With the most violated inequalities that can be found, of up to `largest` terms."""
        count, search = len(vectors), search_among(vectors)
        tries = _TRIES_PER_SPIN * count if largest >= 5 and count > 2 * largest and len(self.terms) else 0
        found = np.full((tries + count * count // 2 + 1, WIDTH), -1, np.int16)
        violations = np.empty(len(found), np.float32)
        found[:tries] = self.terms[rng.integers(len(self.terms) or 1, size=tries)]
        vary(search, found[:tries], violations, largest, random_state(rng))
        end = tries + find_triangles(search, found[tries:], violations[tries:])
        order = np.flatnonzero(violations[:end] > _LEAST_VIOLATION)
        order = order[np.argsort(-violations[order])[: 4 * _NEW_PER_SPIN * count]]
        terms = np.concatenate([self.terms, found[order]])
        _, firsts, places = np.unique(abs(_KEYS[terms].sum(axis=1)), return_index=True, return_inverse=True)
        multipliers = np.bincount(places[: len(self.terms)], self.multipliers, len(firsts))
        kept = np.argsort(firsts)[: len(self.terms) + _NEW_PER_SPIN * count]
        # Rows of one length together spare the kernel its wrong guesses.
        kept = kept[np.argsort((terms[firsts[kept], 3::2] >= 0).sum(axis=1, dtype=np.int8), kind="stable")]
        return Pool(terms[firsts[kept]], multipliers[kept].astype(np.float32))
