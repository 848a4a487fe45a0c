"""The `sdp` step: binary pairwise costs as a quadratic form in spins, and a tree of bounds on that form.

A *term* 2i stands for spin i, and 2i + 1 for its opposite.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy

from mapbench.certificates.certificate import Step
from mapbench.certificates.problem import Problem, by_table
from mapbench.certificates.quadratic import FINE_ROWS, Matrix, NoFactor, TooDense, Watch, least_value
from mapbench.certificates.units import FORBIDDEN, InvalidProof, Table, indices, numbers, require
from mapbench.model.arrays import Ints

MOST_TERMS = 7
COST_BITS, MOST_MULTIPLIERS, MOST_DIAGONAL = 56, 2.0**56, 2.0**61
"""Limits on sums, which count up to 12, 49 and 1 times in the sum of a matrix. That stays below 2⁶³."""


def spin_form(unary: Ints, ends: Ints, tables: Ints, has_fields: bool) -> tuple[Matrix, int]:
    """C and c with 8 · cost ≥ c + sᵀCs, where s = 2 · label - 1, for int64 costs (n, 2) and (m, 4).

    The fields are couplings to a last spin, which is +1. Without it, each is taken at its lowest.
    """
    count, (a, b, c, d) = len(unary), tables.T
    fields, constant = 2 * (unary[:, 1] - unary[:, 0]), 4 * int(unary.sum()) + 2 * int(tables.sum())
    np.add.at(fields, ends[:, 0], c + d - a - b)
    np.add.at(fields, ends[:, 1], b + d - a - c)
    rows, columns = np.append(ends[:, 0], np.arange(count)), np.append(ends[:, 1], np.full(count, count))
    half = scipy.sparse.csr_array((np.append(a + d - b - c, fields), (rows, columns)), (count + 1, count + 1))
    matrix = half + half.T
    if not has_fields:
        matrix, constant = matrix[:count, :count], constant - 2 * int(abs(fields).sum())
    return matrix.toarray() if matrix.shape[0] <= FINE_ROWS else matrix, constant


def joined(count: int, spin: int, term: int) -> Ints:
    """What each term becomes when `spin` is set to the `term` of an earlier one, and goes."""
    terms = np.arange(2 * count)
    terms[2 * spin : 2 * spin + 2] = term, term ^ 1
    terms[2 * spin + 2 :] -= 2
    return terms


def _sums(terms: Ints, count: int, weights: Ints | int = 1) -> Matrix:
    """B, for which Bs holds the sum of each row's terms, times its weight. Negative terms are padding."""
    is_term = terms >= 0
    signs, starts = (
        (1 - 2 * (terms & 1).astype(np.int64)) * weights,
        np.append(0, is_term.sum(axis=1).cumsum()),
    )
    return scipy.sparse.csr_array((signs[is_term], terms[is_term] >> 1, starts), (len(terms), count))


def contracted(matrix: Matrix, terms: Ints) -> Matrix:
    """The form when each spin is replaced by its term."""
    gather = _sums(terms[:, None], int(terms.max()) // 2 + 1).T
    return gather @ (gather @ matrix).T


def relaxed(matrix: Matrix, terms: Ints, multipliers: Ints) -> Matrix:
    """Less each multiplier times the square of its row's sum. An odd number of spins square to at least 1."""
    if not len(terms):
        return matrix
    count = matrix.shape[0]
    return matrix - _sums(terms, count).T @ _sums(terms, count, multipliers[:, None])


def dual_bound(matrix: Matrix, diagonal: Ints, watch: Watch = lambda _: None) -> int:
    """On the form, since each spin's square is 1."""
    squares = (
        scipy.sparse.diags_array(diagonal, dtype=np.int64)
        if scipy.sparse.issparse(matrix)
        else np.diag(diagonal)
    )
    return sum(diagonal.tolist()) + least_value(matrix - squares, watch)


def bound(problem: Problem, step: Step) -> int:
    """Each entry's rise above its table's minimum is rounded down to units of 2^exponent, and capped."""
    require((problem.sizes == 2).all() and (problem.arities == 2).all(), "sdp needs binary pairwise tables")
    exponent, (cap,) = step["exponent"], _whole([step["cap"]], 1, 2.0**COST_BITS)
    require(type(exponent) is int and abs(exponent) < 2000 and cap >= 0, "an sdp unit or cap is out of range")
    if problem.sum_of_minima == FORBIDDEN:
        return FORBIDDEN
    shift, ends = exponent + problem.units.bits, problem.scope.reshape(-1, 2)
    unary, tables = _rises(problem.unary.reshape(-1, 2), shift, cap), np.zeros((len(ends), 4), np.int64)
    for block in problem.blocks():
        tables[block.factors] = _rises(by_table(block.tables), shift, cap)
    require(unary.sum(dtype=float) + tables.sum(dtype=float) <= 2.0**COST_BITS, "an sdp unit is too small")
    matrix, constant = spin_form(unary, ends, tables, bool(step["fields"]))
    value = (constant + _tree_bound(matrix, iter(step["tree"]))) // 8
    return problem.sum_of_minima + (value << shift if shift > 0 else value >> -shift)


def _rises(tables: Table, shift: int, cap: int) -> Ints:
    is_allowed = tables < np.inf
    rises = np.where(is_allowed, tables - tables.min(axis=1, keepdims=True), 0)
    if rises.dtype == object:
        rises = rises >> shift if shift > 0 else rises << -shift
    else:
        rises = np.ldexp(rises, min(-shift, COST_BITS))
    return np.where(is_allowed, np.minimum(rises, int(cap)), int(cap)).astype(np.int64)


def _tree_bound(matrix: Matrix, nodes: Iterator[Step]) -> int:
    """Each node is a leaf, or sets one spin first equal and then opposite to an earlier one."""
    waiting, bounds = [np.arange(0, 2 * matrix.shape[0], 2)], []
    while waiting:
        terms, node = waiting.pop(), next(nodes, None)
        if node is None:
            raise InvalidProof("a node of an sdp tree is missing")
        if "pair" in node:
            earlier, spin = indices(node["pair"], count := int(terms.max()) // 2 + 1)
            require(earlier < spin and count <= FINE_ROWS, "an sdp tree joins spins that it may not")
            waiting += [joined(count, spin, 2 * earlier + side)[terms] for side in (1, 0)]
        else:
            bounds.append(_leaf_bound(contracted(matrix, terms), node))
    return min(bounds)


def _whole(values: Any, count: int, most: float) -> Ints:
    found = numbers(values, count)
    require((abs(found) <= most).all() and abs(found).sum() <= most, "an sdp step's numbers are too large")
    return found.astype(np.int64)


def _leaf_bound(matrix: Matrix, leaf: Step) -> int:
    count = matrix.shape[0]
    terms = indices(np.asarray(leaf["terms"]) + np.int64(1), 2 * count + 1).reshape(-1, MOST_TERMS) - 1
    require(((terms >= 0).sum(axis=1) % 2 == 1).all(), "an inequality has an even number of terms")
    multipliers = _whole(leaf["multipliers"], len(terms), MOST_MULTIPLIERS)
    require((multipliers >= 0).all(), "an inequality's multiplier is negative")
    matrix, diagonal = relaxed(matrix, terms, multipliers), _whole(leaf["diagonal"], count, MOST_DIAGONAL)
    largest = int(abs(matrix).max())
    # The solver's costs were rounded, so its diagonal may fall just short here.
    for bits in (64, *range(44, 20, -2)):
        try:
            return int(multipliers.sum()) + dual_bound(matrix, diagonal - (largest >> bits))
        except NoFactor:
            continue
        except TooDense:
            raise InvalidProof("an sdp step is too dense to check") from None
    return int(multipliers.sum()) - int(abs(matrix).sum())
