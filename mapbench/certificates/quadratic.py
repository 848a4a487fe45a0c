"""An exact lower bound on sᵀMs over spins s = ±1, for a symmetric int64 M that is nearly semidefinite.

For any L, sᵀMs = |Lᵀs|² + sᵀRs ≥ trace(R) - Σ|R's other entries|, where R = M - LLᵀ. A floating Cholesky
factor is only the hint for L, which is rounded to whole numbers. While its rows' squares sum to less than
2⁵¹, so does any partial sum of LLᵀ (Cauchy-Schwarz), and float64 multiplies exactly.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy  # Its `sparse` loads on first use, which other proofs are spared.

from mapbench.certificates.units import QuickUnits

Matrix = Any
"""A numpy array or a scipy sparse array."""
Watch = Callable[[int], None]
"""Called between short steps with the bytes about to be taken. It may raise."""

MAX_DENSE_ROWS, MAX_SPARSE_ENTRIES = 12_000, 1 << 24
FINE_ROWS = 512
"""So many last rows get a factor with 20 more bits."""
_BLOCK, _BITS = 128, 50
_FLOPS_PER_ENTRY = 1000
"""Dense arithmetic that takes as long as a sparse round does for each entry."""


class NoFactor(Exception):
    """The hint failed: M is not positive definite."""


class TooDense(MemoryError):
    pass


def least_value(matrix: Matrix, watch: Watch = lambda _: None) -> int:
    shift = int(abs(matrix).max()).bit_length() - _BITS
    matrix, total = matrix.tocsr(copy=True) if scipy.sparse.issparse(matrix) else matrix.copy(), 0
    entries = matrix.data if scipy.sparse.issparse(matrix) else matrix
    entries[...] = entries >> shift if shift > 0 else entries << -shift
    if shift > 0:
        total -= entries.size
    if scipy.sparse.issparse(matrix):
        matrix, charged = _without_sparse_rows(matrix, watch)
        if matrix.shape[0] > MAX_DENSE_ROWS:
            raise TooDense(f"the dense part of a Cholesky factor has more than {MAX_DENSE_ROWS:,} rows")
        watch(8 * matrix.shape[0] * (matrix.shape[0] + 5 * FINE_ROWS))
        matrix, total = matrix.astype(np.float64).toarray(), total + charged
    _require_exact(abs(matrix.diagonal()))
    try:
        total += _dense_value(matrix.astype(np.float64, copy=False), watch)
    except np.linalg.LinAlgError:
        raise NoFactor from None
    return total << shift if shift > 0 else total >> -shift


def _require_exact(sizes: Any) -> None:
    if not (sizes < 2.0**51).all():
        raise NoFactor


def _charge(diagonal: Any, square: Any, below: Any) -> int:
    """For some columns of R: their square on the diagonal, and the entries below it, which count twice."""
    total = QuickUnits(0).total
    return total(diagonal) + total(abs(diagonal)) - total(abs(square)) - 2 * total(abs(below))


def _without_sparse_rows(matrix: Matrix, watch: Watch) -> tuple[Matrix, int]:
    """In rounds, take out short rows that share no entry. Returns what is left of M, and R's charge."""
    total = 0
    while (count := matrix.shape[0]) > FINE_ROWS:
        if not (matrix.diagonal() > 0).all():
            raise NoFactor
        lengths = np.diff(matrix.indptr).astype(np.int64)
        rank = lengths * count + np.random.default_rng(0).permutation(count)
        is_first = rank == np.minimum.reduceat(rank[matrix.indices], matrix.indptr[:-1])
        taken = is_first & (lengths <= np.median(lengths))
        if int(taken.sum()) * min(count, MAX_DENSE_ROWS) ** 2 < _FLOPS_PER_ENTRY * matrix.nnz:
            break
        if (room := matrix.nnz + int(lengths[taken] @ lengths[taken])) > MAX_SPARSE_ENTRIES:
            break
        watch(64 * room)
        factor = matrix[taken].astype(np.float64)
        factor.data = np.rint(factor.data / np.repeat(np.sqrt(matrix.diagonal()[taken]), lengths[taken]))
        _require_exact(np.bincount(factor.indices, factor.data**2))
        matrix = matrix - (factor.T @ factor).astype(np.int64).tocsr()
        _require_exact(abs(matrix.data))
        rows = matrix[taken]
        total += _charge(matrix.diagonal()[taken], rows[:, taken].data, rows[:, ~taken].data)
        matrix = matrix[~taken][:, ~taken]
    return matrix, total


def _dense_value(matrix: Any, watch: Watch) -> int:
    """Block by block, L takes the place of the matrix's columns. A row of small entries gets a finer grid."""
    grid = 2.0 ** np.maximum((_BITS - np.frexp(matrix.diagonal())[1][:, None]) // 2, 0)
    # The products are exact. Five subtractions and a rounding each move an entry of R by at most 1/2.
    total, done, squares = -3 * matrix.size, 0, np.zeros(len(matrix))
    while done < len(matrix):
        watch(0)
        left = len(matrix) - done
        width, factor, steps = left if left <= FINE_ROWS else _BLOCK, matrix[done:, :done], grid[done:]
        columns = matrix[done:, done : done + width] - factor @ factor[:width].T
        hint = np.linalg.cholesky(columns[:width])
        hint = steps * (hint if width == left else columns @ np.linalg.inv(hint).T)
        whole = np.rint(hint)
        squares[done:] += (whole * whole).sum(axis=1)
        _require_exact(squares)
        matrix[done:, done : done + width] = coarse = whole / steps
        columns -= coarse @ coarse[:width].T
        if width == left:
            fine = np.rint((hint - whole) * 2.0**20) / 2.0**20 / steps
            mixed = coarse @ fine.T
            columns = columns - mixed - mixed.T - fine @ fine.T
        columns = np.rint(columns)
        total += _charge(columns.diagonal(), columns[:width], columns[width:])
        done += width
    return total
