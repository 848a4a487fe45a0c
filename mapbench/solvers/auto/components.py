"""Proving the connected components of a problem one at a time."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from mapbench.kernels.adjacency import adjacency_of
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.regions import swept
from mapbench.model.arrays import Ints, starts_of
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.auto.proof_tree import ProofNode
from mapbench.solvers.auto.subproblem import Subproblem

if TYPE_CHECKING:
    from mapbench.solvers.auto.prover import Prover


def without_small_parts(prover: "Prover", node: ProofNode, problem: Subproblem) -> Subproblem | None:
    """Prove each component but the largest on its own, since joint branching would multiply."""
    _, component = swept(adjacency_of(problem.graph.scope_start, problem.graph.scope, problem.incidence))
    sizes = np.bincount(component)
    if len(sizes) < 2:
        return None
    labels, constant = prover.reference(problem), 0.0
    for small in np.argsort(sizes)[:-1]:
        variables = np.flatnonzero(component == small)
        part = prover.run.part(
            _separated(problem.graph, component == small), integer_costs=prover.root.integer_costs
        )
        part.offer(labels[variables])
        child = prover.for_part(part, problem.names[variables])
        child.prove()
        prover.nodes += child.nodes
        if not child.is_done:
            raise OutOfTime
        node.parts.append(child.tree)
        node.record(partial(dict, step="part", variables=child.names))
        if part.best is None:
            node.settle(math.inf)
            raise OutOfTime
        labels[variables], constant = (
            part.best,
            constant + max(child.tree.bound, part.safe_bound(child.tree.bound)),
        )
    stays = component == np.argsort(sizes)[-1]

    def lift(inner: Ints) -> Ints:
        lifted = labels.copy()
        lifted[stays] = inner
        return lifted

    kept = np.repeat(stays, problem.graph.cardinalities)
    rest = problem.reduced_to(
        _separated(problem.graph, stays), constant, np.flatnonzero(stays), kept, lift, None
    )
    prover.offer(problem, labels, "components")
    prover.ledger.shrank("components", problem, rest)
    return rest


def _separated(graph: FactorGraph, chosen: Ints) -> FactorGraph:
    """The graph of the `chosen` variables, which must be whole components."""
    inside, arities = chosen[graph.scope[graph.scope_start[:-1]]], np.diff(graph.scope_start)
    return FactorGraph(
        cardinalities=graph.cardinalities[chosen],
        unary_start=starts_of(graph.cardinalities[chosen]),
        unary=graph.unary[np.repeat(chosen, graph.cardinalities)],
        scope_start=starts_of(arities[inside]),
        scope=(np.cumsum(chosen, dtype=np.int32) - 1)[graph.scope[np.repeat(inside, arities)]],
        table_offset=graph.table_offset[inside],
        weight=graph.weight[inside],
        tables=graph.tables,
        origin=graph.origin[inside],
    )
