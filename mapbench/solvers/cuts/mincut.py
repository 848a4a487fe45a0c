"""Exact minimisation of binary submodular models."""

import math
from dataclasses import dataclass

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.result import BoundSource, StopReason
from mapbench.runtime.memory import require_room
from mapbench.solvers.base import Solver
from mapbench.solvers.cuts.binary import Submodular, non_binary_factor, submodular_form
from mapbench.solvers.cuts.cut import CHECKING_BYTES, Cut, dual_proof
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits


@dataclass(frozen=True, kw_only=True)
class MinCut(Solver):
    """One minimum cut, exact on binary models that are submodular, if need be after flipping variables.

    An edge is submodular when T(0, 0) + T(1, 1) ≤ T(0, 1) + T(1, 0) (Kolmogorov and Zabih, "What
    Energy Functions Can Be Minimized via Graph Cuts?", 2004).
    """

    name = "mincut"

    def search(self, run: Run) -> StopReason:
        require_binary(run, self.name)
        require_room(self.name, run.graph)
        form = submodular_form(run.graph)
        if isinstance(form, int):
            raise UnsupportedModelError(
                f"mincut takes submodular models, but {run.model.describe_factor(form)} closes a frustrated "
                "cycle, which no flipping of variables makes submodular; qpbo, loc and milp take such models"
            )
        return solve_form(run, form)


def solve_form(run: Run, form: Submodular) -> StopReason:
    cut, finished = Cut(form), False
    try:
        finished = cut.maximise(run.slices())
    finally:
        if not finished:
            run.offer(run.initial_labels())
        run.offer(cut.labels())
        run.raise_bound(cut.bound(run.integer_costs), BoundSource.EXACT_METHOD, rounding=0.0)
    if finished and run.wants_proof:
        _write_proof(run, cut)
    return StopReason.COMPLETED if finished else StopReason.TIME_LIMIT


def _write_proof(run: Run, cut: Cut) -> None:
    """What the flow cannot show, such as infeasibility or a sum of repeated edges, is left to the prover."""
    if (
        cut.graph is run.graph
        and cut.network.flow < math.inf
        and fits(CHECKING_BYTES * run.graph.num_factors)
    ):
        nodes, bound = dual_proof(run.graph, cut.messages(run.slices()))
        if run.closes_gap(bound := run.safe_bound(bound, 0.0)):
            run.proof = nodes, bound


def mincut_applies(graph: FactorGraph) -> bool:
    return non_binary_factor(graph) is None and isinstance(submodular_form(graph), Submodular)


def require_binary(run: Run, solver: str) -> None:
    run.require_pairwise(solver)
    if (factor := non_binary_factor(run.graph)) is not None:
        raise UnsupportedModelError(
            f"{solver} takes binary models, but {run.model.describe_factor(run.graph.origin[factor])} has a "
            "variable with more than two labels; trws, loc and milp take any number"
        )
