"""The local polytope with the model's constraints, and the cuts found so far."""

import sys
from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy import sparse

from mapbench.kernels.cycles.pool import pool_for
from mapbench.kernels.cycles.separation import paths_for, separate
from mapbench.kernels.dual_bound import message_starts
from mapbench.model.arrays import Floats, Ints
from mapbench.polytope import Polytope, Rows, local_polytope, owners_of
from mapbench.result import BoundSource
from mapbench.solvers.auto.prove.cycle_relaxation import takes_cycles
from mapbench.solvers.auto.prove.duals import Dual
from mapbench.solvers.programs.cliques import Cliques
from mapbench.solvers.programs.compact import compact_rows
from mapbench.solvers.programs.entries import Entries, with_factors
from mapbench.solvers.programs.rounded_labels import offer_rounded_labels
from mapbench.solvers.programs.row_dual import RowDual
from mapbench.solvers.run import Run

Cuts = Literal["none", "cliques", "cycles", "all"]

_REACHES = (4, 16, 64, 256, 1 << 16)
"""The longest cycles, tried in turn: short ones make the LP sparse."""


class Relaxation:
    """A multiplier is positive on its row's upper side, and negative on the lower. `check` may raise to stop.

    A cut is a sum of *terms*: first the labels, and then the negated terms of `kernels.cycles`.
    """

    def __init__(self, run: Run, cuts: Cuts, check: Callable[[], None], compact: bool = False) -> None:
        """With `compact`, which cannot go with cycles, tables take that form where they have one."""
        self.run, graph = run, run.graph
        self._has_cycles = cuts in ("cycles", "all") and takes_cycles(graph)
        kept, pairs = np.ones(graph.num_factors, bool), np.empty((0, 2), np.int64)
        tables, parts = Rows.none(message_starts(graph)[-1]), []
        if cuts in ("cliques", "all"):
            entries = Entries(graph, sys.float_info.max)
            pairs = entries.forbidden_pairs(kept)
            # Cliques imply the polytope of a table that only forbids, but cycles need its entries.
            kept = ~(entries.is_prohibition & entries.is_pair) | self._has_cycles
            if compact:
                tables, is_compact = compact_rows(entries)
                kept, parts = ~is_compact, [entries.over_labels(tables)]
        self._to_messages = tables.matrix
        self._is_local = np.repeat(
            np.repeat(kept, np.diff(graph.scope_start)), graph.cardinalities[graph.scope]
        )
        local = local_polytope(with_factors(graph, kept), check)
        # No one multiplier speaks of both sides of a row, so crossed sides are left out.
        is_crossed = run.rows.lower > run.rows.upper if run.rows else False
        self._rows = Rows.of_constraints(run.rows, graph).without(is_crossed)
        self._scales = self._rows.scales(1)
        rows = Rows.stacked([self._rows.scaled(self._scales), *parts])
        self._base, self._origin = local.with_rows(rows, graph.cardinalities)
        self._terms = self._term_columns(local)
        self._keys = run.rng.integers(1 << 40, size=self._terms.shape[0])
        self._cliques = Cliques(graph, pairs)
        self._cuts = self._widened(self._cliques.covering(check).matrix)

    @property
    def costs(self) -> Floats:
        return self._base.costs

    @property
    def first_cut(self) -> int:
        return len(self._base.lower)

    @property
    def has_triangle(self) -> bool:
        """Whether a clique spans three variables. Else the cliques are no tighter than the local polytope."""
        graph, cliques = self.run.graph, self._cuts[np.flatnonzero(self._is_clique())]
        owners, firsts = owners_of(graph.cardinalities)[cliques.indices], cliques.indptr[:-1]
        low, high = (
            np.repeat(e.reduceat(owners, firsts), np.diff(cliques.indptr)) for e in (np.minimum, np.maximum)
        )
        return bool(((low < owners) & (owners < high)).any())

    def polytope(self) -> Polytope:
        base, cuts = self._base, self.cut_rows(0)
        matrix = sparse.vstack([base.matrix.tocsr(), cuts.matrix], format="csr")
        return base._replace(
            matrix=matrix, lower=np.append(base.lower, cuts.lower), upper=np.append(base.upper, cuts.upper)
        )

    def cut_rows(self, first: int) -> Rows:
        matrix, upper = self._cuts[first:] @ self._terms, np.where(self._is_clique()[first:], 1, -1)
        return Rows.of(matrix.indptr, matrix.indices, matrix.data, len(self.costs), -np.inf, upper, np.inf)

    def tighten(self, point: Floats, by: float, check: Callable[[], None]) -> Rows:
        """Add cuts that `point` violates by more than `by`, and return them."""
        mass, count = point[: len(self.run.graph.unary)], self._cuts.shape[0]
        self._add(self._cliques.violated(mass, by, self.run.rng, check).matrix)
        for reach in _REACHES if self._has_cycles else ():
            if self._add(self._violated_cycles(point, by, reach, check)):
                break
        return self.cut_rows(count)

    def keep_cuts(self, kept: Ints) -> None:
        self._cuts = self._cuts[np.flatnonzero(kept)]

    def dual(self, multipliers: Floats) -> RowDual:
        of_cuts, first_row = multipliers[self.first_cut :], self.first_cut - len(self._origin)
        graph, is_clique = self.run.graph, self._is_clique()
        labels, count = len(graph.unary), len(self._scales)
        of_rows = np.zeros(count + self._to_messages.shape[0])
        np.add.at(of_rows, self._origin, multipliers[first_row : self.first_cut])
        messages = of_rows[count:] @ self._to_messages
        messages[self._is_local] = -multipliers[graph.num_variables : first_row]
        cliques, cycles = (np.flatnonzero((of_cuts > 0) & kind) for kind in (is_clique, ~is_clique))
        terms = self._cuts[cycles]
        return RowDual(
            Dual(messages, terms.indptr, terms.indices - labels, of_cuts[cycles]),
            self._cuts[cliques][:, :labels],
            of_cuts[cliques],
            self._rows,
            of_rows[:count] * self._scales,
        )

    def report(self, multipliers: Floats, point: Floats | None = None) -> float:
        """Give the run the multipliers' bound, which is returned, and labels rounded from `point`."""
        run, dual = self.run, self.dual(multipliers)
        bound = dual.bound(run.graph)
        if run.wants_proof and run.safe_bound(bound) > (run.proof[1] if run.proof else 0):
            run.proof = [dual.steps(run.graph)], run.safe_bound(bound)
        run.raise_bound(bound, BoundSource.DUAL)
        if point is not None and bound > -np.inf and not run.gap_closed:
            offer_rounded_labels(run, point[: len(run.graph.unary)].clip(0, 1), dual.tables.messages)
        return bound

    def _is_clique(self) -> Ints:
        return self._cuts.indices[self._cuts.indptr[:-1]] < len(self.run.graph.unary)

    def _widened(self, cuts: sparse.csr_array) -> sparse.csr_array:
        return sparse.csr_array((cuts.data, cuts.indices, cuts.indptr), (cuts.shape[0], len(self._keys)))

    def _add(self, cuts: sparse.csr_array) -> int:
        """Those that are new, and return how many."""
        cuts = self._widened(cuts)
        known, keys = (np.add.reduceat(self._keys[c.indices], c.indptr[:-1]) for c in (self._cuts, cuts))
        keys, firsts = np.unique(keys, return_index=True)
        new = firsts[~np.isin(keys, known)]
        self._cuts = sparse.vstack([self._cuts, cuts[new]], format="csr")
        return len(new)

    def _term_columns(self, local: Polytope) -> sparse.csr_array:
        """(terms, columns)."""
        graph, width = self.run.graph, len(self.costs)
        labels = sparse.eye_array(len(graph.unary), width, format="csr")
        if not self._has_cycles:
            return labels
        # An entry's two rows tell its factor and its labels.
        first, second = (local.matrix[:, len(graph.unary) :].indices - graph.num_variables).reshape(-1, 2).T
        ends = first // 4 * 2 + ((first ^ second ^ 1) & 1), len(graph.unary) + np.arange(len(first))
        links = sparse.csr_array((np.ones(len(first)), ends), (2 * graph.num_factors, width))
        return sparse.vstack([labels, -links, -labels[np.arange(len(graph.unary)) ^ 1]], format="csr")

    def _violated_cycles(
        self, point: Floats, by: float, reach: int, check: Callable[[], None]
    ) -> sparse.csr_array:
        graph, factors = self.run.graph, self.run.graph.num_factors
        z = (-(self._terms @ point)[len(graph.unary) :: 2]).clip(0, 1)
        pool, paths = pool_for(2 * factors, 16 * factors + reach + 1), paths_for(graph.num_variables, factors)
        labels, reaches = (z[factors:] > 0.5).astype(np.int32), np.full(factors, reach)
        fixed, count, factor = (graph.scope, self.run.incidence, z, labels, reaches, by, paths, pool), 0, 0
        while factor < factors:
            check()
            count, factor, _ = separate(*fixed, count, factor, 1 << 21)
        start = pool.start[: count + 1]
        terms = pool.terms[: start[-1]].astype(np.int64) + len(graph.unary)
        return sparse.csr_array((np.ones(len(terms)), terms, start), (count, len(self._keys)))
