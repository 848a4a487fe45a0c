"""The relaxation at one node of the tree, by an augmented Lagrangian whose inequalities come and go."""

from typing import NamedTuple

import numpy as np

from mapbench.certificates.quadratic import Watch
from mapbench.certificates.semidefinite import MOST_MULTIPLIERS, contracted, joined, relaxed
from mapbench.kernels.sdp.lagrangian import Lagrangian, minimise, space_for
from mapbench.kernels.sdp.vectors import Reals, normalised
from mapbench.model.arrays import Ints
from mapbench.solvers.sdp.leaves import Leaf, needed_shift, proved
from mapbench.solvers.sdp.pool import Pool

_PENALTY, _STIFFENING = 0.5, 0.05
"""In typical couplings; and what each inequality adds to the curvature of its spins."""
_UPDATES, _STEPS, _MOST_STEPS = 2, 12, 48
"""Of the multipliers in a turn; and of L-BFGS for each, which double when a bound fails."""
_NOISE = 0.005
"""Without it the vectors lose dimensions that later inequalities need."""
_ESCAPES = 8
"""The most eigenvectors that a failed bound hands to the vectors."""
_DECIDED = 0.95
"""Vectors whose products are all so large stand for one assignment."""


class Start(NamedTuple):
    terms: Ints
    """What each of the form's spins has become."""
    vectors: Reals
    pool: Pool
    depth: int = 0


class Node:
    def __init__(self, root: Ints, scale: float, start: Start, rng: np.random.Generator) -> None:
        """`scale` is a typical coupling, which is the unit of the multipliers and the kernels."""
        self._terms, vectors, self.pool, self.depth = start
        self._matrix, self._scale, self._rng = contracted(root, self._terms), scale, rng
        self._costs = ((self._matrix - np.diag(self._matrix.diagonal())) / scale).astype(np.float32)
        self.count, self._space = len(vectors), space_for(len(vectors))
        self._vectors, self._steps = self._shaken(vectors), _STEPS

    def _shaken(self, vectors: Reals) -> Reals:
        return normalised(vectors + _NOISE * self._rng.standard_normal(vectors.shape, np.float32))

    def refill(self, largest: int) -> None:
        self.pool = self.pool.refilled(self._vectors, largest, self._rng)
        self._vectors = self._shaken(self._vectors)

    def take_turn(self) -> float:
        """Returns the Lagrangian's value, which is close to a bound and need not be one."""
        (terms, multipliers), diagonal = self.pool, np.empty(self.count, np.float32)
        load = np.bincount(terms.ravel() + 2 >> 1, minlength=self.count + 1)[1:]
        curvature = 2 * np.linalg.norm(self._costs, axis=1) + _STIFFENING * load + 1e-3
        for _ in range(_UPDATES):
            problem = Lagrangian(self._costs, terms, multipliers, _PENALTY, multipliers.copy(), diagonal)
            minimise(problem, self._vectors, 1 / curvature, self._space, self._steps)
            multipliers = problem.next_multipliers
        self.pool = Pool(terms, multipliers).active()
        return self._matrix.trace() + self._scale * (diagonal.sum(dtype=float) + multipliers.sum(dtype=float))

    @property
    def is_decided(self) -> bool:
        return bool(abs(self._vectors @ self._vectors[0]).min() > _DECIDED)

    @property
    def root_vectors(self) -> Reals:
        return self._vectors[self._terms >> 1] * (1 - 2 * (self._terms[:, None] & 1)).astype(np.float32)

    def leaf(self, enough: float, watch: Watch) -> Leaf | None:
        """A proved bound, if it is `enough`. Else the vectors are moved to where it showed a way down."""
        pool = self.pool._replace(multipliers=np.floor(self.pool.multipliers * np.float32(self._scale)))
        if (constant := pool.multipliers.sum(dtype=float)) > MOST_MULTIPLIERS:
            return None
        matrix, own = (
            relaxed(self._matrix, pool.terms, pool.multipliers.astype(np.int64)),
            self._vectors.astype(np.float64),
        )
        # An assignment's multipliers are exact, which can close the gap to its last digits.
        for vectors in [np.sign(own @ own[:1].T)] * self.is_decided + [own]:
            diagonal = (matrix @ vectors * vectors).sum(axis=1)
            shift = needed_shift(matrix, diagonal, vectors)
            if constant + (diagonal - shift).sum() >= enough:
                leaf = proved(matrix, diagonal, shift, pool, watch)
                return leaf if leaf and leaf.value >= enough else None
        self._escape(matrix, diagonal)
        self._steps = min(2 * self._steps, _MOST_STEPS)
        return None

    def _escape(self, matrix: Ints, diagonal: Reals) -> None:
        """Negative eigenvectors go into the coordinates that the vectors use least."""
        values, ways = np.linalg.eigh((matrix - np.diag(diagonal)) / self._scale)
        moves = (ways * np.sqrt(np.clip(-values, 0, 1)))[:, :_ESCAPES]
        unused = np.linalg.eigh(self._vectors.T @ self._vectors)[1][:, : moves.shape[1]]
        self._vectors = normalised(self._vectors + moves @ unused.T)

    def split(self) -> tuple[list[int], list[Start]]:
        """Two spins that carry much of the cost and are far from parallel; as equal, and as opposite."""
        products = self._vectors @ self._vectors.T
        weights = abs((self._costs * products).sum(axis=1, dtype=float)) + 1e-9
        scores = (1.001 - abs(products)) * np.outer(weights, weights)
        np.fill_diagonal(scores, -1)
        earlier, spin = sorted(divmod(int(scores.argmax()), self.count))
        sides = []
        for side, pull in enumerate((0.99, -0.99)):
            terms, vectors = joined(self.count, spin, 2 * earlier + side), np.delete(self._vectors, spin, 0)
            vectors[earlier] += pull * self._vectors[spin]
            sides.append(Start(terms[self._terms], vectors, self.pool.renamed(terms), self.depth + 1))
        return [earlier, spin], sides
