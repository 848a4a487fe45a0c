"""Max-product belief propagation on a clique tree."""

import itertools
from dataclasses import dataclass

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.model import Model
from mapbench.model.arrays import Floats
from mapbench.model.assignment_layout import Layout, Marginals
from mapbench.result import StopReason
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.exact.bucket_tree import MINIMISE
from mapbench.solvers.exact.elimination import Elimination
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class CliqueTree(Elimination):
    """Max-product on a clique tree: exact, and calibrated, so it gives every max-marginal too.

    The cliques are the buckets of an elimination order. `details["max_marginals"][v][a]` is the lowest
    energy of any assignment that gives variable v the label a.
    """

    name = "clique-tree"

    def search(self, run: Run) -> StopReason:
        try:
            tree = self.solve_tree(run, calibrated=True)
            unit = max(1.0, abs(run.floor + tree.value()))
            tree = self.precise(tree, MINIMISE, calibrated=True, unit=unit)
            feasible = run.best is not None
            above_best = tree.calibrate(MINIMISE) if feasible else np.zeros(len(run.graph.unary))
        except OutOfTime:
            return StopReason.TIME_LIMIT
        energies = tree.run.floor + tree.value() + above_best
        energies[energies >= run.model.cutoff] = np.inf
        run.details["max_marginals"] = per_variable(run.source, run.graph, energies, np.inf)
        return StopReason.COMPLETED


def per_variable(model: Model, graph: FactorGraph, values: Floats, unobserved: float) -> Marginals:
    """`values`, laid out as the graph's unary costs, as one array for each variable of the model.

    The labels that the evidence rules out get `unobserved`.
    """
    starts = graph.unary_start[: model.num_variables + 1].tolist()
    arrays = [values[first:end] for first, end in itertools.pairwise(starts)]
    for variable in np.flatnonzero(model.observed >= 0):
        full = np.full(model.cardinalities[variable], unobserved)
        full[model.observed[variable]] = arrays[variable][0]
        arrays[variable] = full
    return Marginals(arrays, Layout.of(model))
