"""From multipliers that are nearly feasible to a bound, by the checker's own exact arithmetic."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from mapbench.certificates.certificate import Step
from mapbench.certificates.quadratic import Matrix, NoFactor, Watch
from mapbench.certificates.semidefinite import MOST_DIAGONAL, dual_bound
from mapbench.kernels.sdp.vectors import Reals
from mapbench.solvers.sdp.pool import Pool

_MARGIN, _LEAST_SHIFT = 2.5, 2e-5
"""For a sparse matrix: times an estimate that is always too small, and times the mean diagonal entry."""


class Leaf(NamedTuple):
    value: int
    step: Step


def needed_shift(matrix: Matrix, diagonal: Reals, vectors: Reals) -> float:
    """How far to lower `diagonal` so that the matrix less it is safely positive definite."""
    if not sparse.issparse(matrix):
        lowest = np.linalg.eigvalsh(matrix - np.diag(diagonal))[0]
        return 2.0**-46 * len(diagonal) * abs(diagonal).max() + 2 - lowest
    # Rayleigh-Ritz: the lowest eigenvectors lie close to the span of the vectors' coordinates.
    basis = vectors.astype(np.float64)
    squares, axes = np.linalg.eigh(basis.T @ basis)
    spanned = squares > 1e-10 * squares[-1]
    basis = basis @ (axes[:, spanned] / np.sqrt(squares[spanned]))
    lowest = np.linalg.eigvalsh(basis.T @ (matrix @ basis - diagonal[:, None] * basis))[0]
    return _LEAST_SHIFT * abs(diagonal).mean() + 2 + _MARGIN * max(0.0, -lowest)


def proved(matrix: Matrix, diagonal: Reals, shift: float, pool: Pool, watch: Watch) -> Leaf | None:
    """For a matrix that is already `relaxed` by the pool, whose multipliers are whole units."""
    while abs(lowered := np.floor(diagonal - shift)).sum() <= MOST_DIAGONAL:
        whole = lowered.astype(np.int64)
        try:
            value = dual_bound(matrix, whole, watch)
        except NoFactor:
            shift += 3 * max(abs(shift), 2.0**-44 * abs(diagonal).max(), 1)
            continue
        # Another platform's hint leaves another remainder, so this one is paid twice.
        value += int(pool.multipliers.astype(np.int64).sum()) - abs(value - int(whole.sum()))
        return Leaf(
            value, {"diagonal": lowered, "terms": pool.terms.ravel(), "multipliers": pool.multipliers}
        )
    return None
