"""The semidefinite relaxation: its bound, its roundings, and for small models its branch and bound."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from mapbench.certificates.quadratic import FINE_ROWS, Watch
from mapbench.errors import UnsupportedModelError
from mapbench.kernels.sdp.mixing import mix
from mapbench.kernels.sdp.vectors import RANK, Reals, normalised
from mapbench.options import option
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.blas import serial_blas
from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.local.icm import descend
from mapbench.solvers.run import Run
from mapbench.solvers.sdp.form import Form
from mapbench.solvers.sdp.leaves import needed_shift, proved
from mapbench.solvers.sdp.pool import Pool
from mapbench.solvers.sdp.tree import Tree
from mapbench.spare_memory import fits, refusal

_FIRST_SWEEPS, _GROWTH = 40, 3
"""Before the first bound, and from each to the next. A bound costs far more than a sweep."""
_CHEAP_SWEEP = 60
"""Work for each spin. With less, the first bound is not worth its factor."""
_CLOSE_ENOUGH = 1e-4
"""Of the diagonal. A shift this small leaves further sweeps nothing to gain."""


@dataclass(frozen=True, kw_only=True)
class Sdp(Solver):
    """Relax each spin to a unit vector, for a bound, and round by hyperplanes (Goemans and Williamson, 1995).

    With up to 511 variables, it adds inequalities and branches until it has a proof.
    """

    name = "sdp"

    max_sweeps: int = option(1000, help="Of the basic relaxation.", minimum=1, maximum=1e8)
    inequalities: int = option(
        7, help="Their most spins: 3 (triangles), 5, 7, or 1 for none.", minimum=1, maximum=7
    )
    max_nodes: int | None = option(
        None, help="0 leaves the basic relaxation; 1 adds inequalities.", minimum=0
    )

    def search(self, run: Run) -> StopReason:
        if run.graph.num_factors == 0:
            return run.solve_without_factors()
        run.require_pairwise(self.name)
        if run.graph.cardinalities.max() > 2:
            raise UnsupportedModelError("sdp takes binary models; trws and lp take any number of labels")
        require_room(self.name, run.graph)
        descend(run, run.initial_labels())
        try:
            with serial_blas():
                for _ in self.rounds(run, lambda: min(run.target, run.cutoff)):
                    pass
        except OutOfTime:
            return StopReason.TIME_LIMIT
        except MemoryError as error:
            run.details["left_out"] = {"bound": str(error) or "an allocation failed"}
        descend(run, run.initial_labels())
        if run.gap_closed:
            return StopReason.COMPLETED
        is_cut_short = (
            run.details.get("nodes", -1) == self.max_nodes or run.details.get("sweeps") == self.max_sweeps
        )
        return StopReason.ITERATION_LIMIT if is_cut_short else StopReason.CONVERGED

    def rounds(self, run: Run, target: Callable[[], float]) -> Iterator[float]:
        """Until the bound reaches `target`. Yields the share of the remaining proof that each has done."""

        def watch(needed: int) -> None:
            run.pause()
            if run.out_of_time:
                raise OutOfTime
            if not fits(needed):
                raise refusal(self.name, needed, "trws gives a bound in less", why=" for a Cholesky factor")

        form = None
        while form is None or form.is_outdated:
            if (form := Form(run, watch)).floor == math.inf:
                return run.raise_bound(math.inf, BoundSource.TABLE_MINIMA)
            vectors = normalised(run.rng.standard_normal((form.count, RANK), np.float32))
            branches = form.count <= FINE_ROWS and self.max_nodes != 0
            stages = _relax(
                form, vectors, min(self.max_sweeps, _FIRST_SWEEPS) if branches else self.max_sweeps, watch
            )
            if branches:
                nodes = Tree(form, self.inequalities, target, watch).search(vectors)
                stages = itertools.chain(stages, itertools.islice(nodes, self.max_nodes))
            for share in stages:
                yield share
                if run.gap_closed:
                    return
                if form.is_outdated:
                    break


def _relax(form: Form, vectors: Reals, most_sweeps: int, watch: Watch) -> Iterator[float]:
    """The basic relaxation, with a bound after each of some ever longer runs of sweeps."""
    run, lengths, done = form.run, np.zeros(form.count), 0
    work_a_sweep = len(form.rows.entries) + 10 * form.count
    first = _FIRST_SWEEPS * (_GROWTH if work_a_sweep < _CHEAP_SWEEP * form.count else 1)
    while done < most_sweeps:
        goal = min(_GROWTH * done or first, most_sweeps)
        for work in run.slices(1 << 18):
            mix(form.rows, vectors, lengths, sweeps := min(goal - done, 1 + work // work_a_sweep))
            if (done := done + sweeps) == goal:
                break
        run.details["sweeps"], diagonal = done, form.scale * lengths
        form.round(vectors)
        watch(0)
        shift = needed_shift(form.matrix, diagonal, vectors)
        if leaf := proved(form.matrix, diagonal, shift, Pool(), watch):
            form.report(leaf.value, [leaf.step])
        yield 0.0
        if shift <= _CLOSE_ENOUGH * abs(diagonal).mean():
            return
