"""The LP with cliques and the model's constraints, whose multipliers are a proof."""

from collections.abc import Callable, Generator, Iterator
from functools import partial

import numpy as np

from mapbench.kernels.factor_graph import table_sizes
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.programs.sizes import only_forbids
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits

_MOST_ENTRIES, _MOST_COSTLY_ENTRIES = 16_000_000, 200_000
"""Of all tables, which are read whole; and of those with costs, where each takes a column."""
_QUICK_SIMPLEX, _LARGEST_SIMPLEX = 40_000, 1_000_000
"""Nonzeros: where it ends about as soon as the first-order method; and where it still takes its turns."""
_SIMPLEX_BYTES = 600


def share(problem: Subproblem) -> float:
    graph = problem.graph
    if problem.size > _MOST_ENTRIES or not (graph.tables == np.inf).any():
        return 0
    return float(table_sizes(graph)[~only_forbids(graph)].sum() <= _MOST_COSTLY_ENTRIES)


def rounds(run: Run) -> Generator[None, None, None]:
    """A first-order method has nearly the bound early. The simplex method ends on it, and on a vertex."""
    with run.clock.paused():
        from mapbench.solvers.programs.proximal import proximal_rounds
        from mapbench.solvers.programs.relaxation import Relaxation
        from mapbench.solvers.programs.simplex import simplex_rounds
        from mapbench.solvers.programs.supervision import take_turns

    relaxation = Relaxation(run, "cliques", partial(take_turns, run), compact=True)
    if not (run.rows or relaxation.has_triangle):
        return
    nonzeros = relaxation.polytope().matrix.nnz
    # Without tables the LP is the model's only bound, and often its solution.
    is_quick = nonzeros <= _QUICK_SIMPLEX * (1 if run.graph.num_factors else 10)
    methods: list[Callable[[Relaxation], Iterator[None]]] = [] if is_quick else [proximal_rounds]
    if nonzeros <= _LARGEST_SIMPLEX and fits(_SIMPLEX_BYTES * nonzeros):
        methods.append(partial(simplex_rounds, pivots_per_row=1.5) if is_quick else simplex_rounds)
    for method in methods:
        for _ in method(relaxation):
            run.pause()
            yield
        run.pause()
