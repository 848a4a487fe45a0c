"""On a large binary graph the cycle relaxation settles nearly everywhere. The rest is proved by regions."""

import numpy as np

from mapbench.kernels.dual_bound import dual_bound
from mapbench.model.arrays import Floats, Ints, starts_of
from mapbench.solvers.auto.prove import regions
from mapbench.solvers.auto.prove.cycle_relaxation import CycleRelaxation
from mapbench.solvers.auto.prove.duals import Dual
from mapbench.solvers.auto.prove.regions import Narrowed
from mapbench.solvers.auto.reduce.subproblem import Subproblem


class CycleDual:
    """The relaxation's dual as it is now."""

    def __init__(self, problem: Subproblem, relaxation: CycleRelaxation) -> None:
        self._problem, self._relaxation, self._dual = problem, relaxation, relaxation.dual()
        self._lengths = np.diff(self._dual.cycle_start)

    def slacks(self, labels: Ints) -> Floats:
        return self._relaxation.slacks(labels)

    def narrowed(self, inside: Ints, fresh: Ints) -> Narrowed:
        """Cycles that leave the regions are charged to the tables. A region finds its own again."""
        dual, graph = self._dual, self._problem.graph
        is_inner = regions.inner_slots(graph, inside)
        is_outer_link = ~np.append(is_inner[::2], inside)
        leaves = np.logical_or.reduceat(is_outer_link[dual.terms >> 1], dual.cycle_start[:-1])
        terms = dual.terms[np.repeat(leaves, self._lengths)]
        outer = Dual(dual.messages, starts_of(self._lengths[leaves]), terms, dual.multipliers[leaves])
        charged, taken, rounding = outer.charged(graph)
        small, _, error = regions.with_inflow(charged, inside, dual.messages.take)
        kept = np.flatnonzero(~is_inner[::2])
        rest = charged._replace(
            scope_start=charged.scope_start[: len(kept) + 1],
            scope=charged.scope[~is_inner],
            table_offset=charged.table_offset[kept],
            weight=charged.weight[kept],
        )
        bound = dual_bound(rest, dual.messages[np.repeat(~is_inner, 2)]) - 2 * error
        return Narrowed(
            small,
            bound - taken - rounding * (abs(bound) + 2 * taken),
            lambda: [
                {"step": "charge", **outer.cycle_fields()},
                regions.narrowing_step(self._problem, inside, dual.messages.__getitem__),
            ],
        )
