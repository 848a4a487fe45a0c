"""From a cluster graph to the arrays that max-product runs on."""

import itertools
import sys
from collections.abc import Collection, Iterable

import numpy as np

from mapbench.kernels.dual_bound import message_starts, sum_rounded_down
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.cluster_network import ClusterNetwork, absorb, write_shifts
from mapbench.kernels.messages.decoding import Guide
from mapbench.kernels.messages.min_sum import scratch_for
from mapbench.kernels.messages.order import sweep_order
from mapbench.kernels.messages.schedules import Update
from mapbench.kernels.messages.wiring import EARLIER, Wiring, wiring_of
from mapbench.kernels.structure.adjacency import incidence_of
from mapbench.model.arrays import Ints, starts_of
from mapbench.result import BoundSource
from mapbench.runtime.clock import heed_interrupt
from mapbench.solvers.messages.cluster_graphs import ClusterGraph
from mapbench.solvers.messages.max_product import Setup
from mapbench.solvers.messages.passing import BELIEFS_ONLY, INWARD, make_pass
from mapbench.solvers.messages.rounder import Rounder
from mapbench.solvers.run import Run


def cluster_setup(run: Run, graph: FactorGraph, plan: ClusterGraph, update: Update) -> Setup | None:
    """None if the time ran out."""
    scope_start, scope, sizes = _flattened(graph, plan.clusters)
    sepset_start, sepsets, sepset_sizes = _flattened(graph, plan.sepsets.values())
    count, table_start = len(sizes), starts_of(sizes)

    ends = np.array(list(plan.sepsets), np.int32).ravel()
    end_start = np.arange(0, len(ends) + 1, 2)
    incidence = incidence_of(count, end_start, ends)
    order, is_forest = sweep_order(end_start, ends, incidence)
    wiring = wiring_of(end_start, ends, incidence, order, starts_of(np.repeat(sepset_sizes, 2)))

    # A variable's unary costs go to its first cluster, and variables are decoded in that order.
    owners = np.repeat(np.arange(count), np.diff(scope_start))
    slots = np.argsort(np.argsort(order)[owners], kind="stable")
    slots = slots[np.sort(np.unique(scope[slots], return_index=True)[1])]
    unary_homes = np.full(graph.num_variables, -1)
    unary_homes[scope[slots]] = owners[slots]
    variables = np.concatenate([scope[slots], np.flatnonzero(unary_homes < 0)], dtype=np.int32)
    absorbed = np.repeat(unary_homes >= 0, graph.cardinalities) & (graph.unary < np.inf)

    clusters = graph._replace(
        unary=np.where(absorbed, 0.0, graph.unary),
        scope_start=scope_start,
        scope=scope,
        table_offset=table_start[:-1],
        weight=np.ones(count),
        tables=np.zeros(table_start[-1]),
        origin=np.zeros(count, np.int32),
    )
    network = ClusterNetwork(
        clusters,
        table_start,
        beliefs=np.empty(table_start[-1]),
        sepset_start=sepset_start,
        sepsets=sepsets,
        strides=np.zeros(graph.num_variables, np.int64),
        projection=np.empty(sizes.max(initial=0), np.uint32),
    )
    homes = np.concatenate(
        [np.array([plan.homes[f] for f in range(graph.num_factors)], np.int64), unary_homes]
    )
    done = 0
    for work in run.slices():
        if (done := absorb(network, graph, homes, done, work)) == len(homes):
            break
    else:
        return None

    starts = message_starts(clusters)
    guide = Guide(
        clusters._replace(tables=network.beliefs),
        incidence_of(graph.num_variables, scope_start, scope),
        starts,
        to_factors=np.zeros(starts[-1]),
        sign=1.0,
        to_variables=np.empty(0),
        scratch=scratch_for(graph),
    )
    rounder = Rounder(graph._replace(unary=clusters.unary), run.incidence, variables, guide)
    most_terms = int(np.bincount(np.concatenate([homes[homes >= 0], ends])).max(initial=0))

    def decode(_: bool) -> None:
        # Beliefs guide best near convergence, and the tables of the bound far from it.
        if make_pass(network, wiring, update, BELIEFS_ONLY, run.slices()) is None:
            return
        rounder.offer_to(run)
        _report_bound(run, network, wiring, update, most_terms)
        if not run.gap_closed:
            rounder.offer_to(run)

    if not is_forest:
        # Messages round a cycle count costs twice, which spoils the bound, so the first ones avoid cycles.
        make_pass(network, _spanning_forest(wiring), update, INWARD, run.slices())
        decode(False)
    return Setup(network, wiring, is_forest, decode)


def _spanning_forest(wiring: Wiring) -> Wiring:
    """Each cluster sends inward only over its largest sepset. On a join graph these are mini-buckets."""
    inward = np.flatnonzero(wiring.sides == EARLIER)
    inward = inward[np.argsort(-np.diff(wiring.starts)[inward], kind="stable")]
    sides = wiring.sides.copy()
    sides[np.delete(inward, np.unique(wiring.node_of[inward], return_index=True)[1])] = 0
    return wiring._replace(sides=sides)


def _flattened(graph: FactorGraph, sets: Collection[Iterable[int]]) -> tuple[Ints, Ints, Ints]:
    """The starts of `sets`, their variables, and the sizes of tables over them."""
    heed_interrupt()
    lists = [sorted(variables) for variables in sets]
    heed_interrupt()
    starts = starts_of(np.array([len(variables) for variables in lists], np.int64))
    flat = np.fromiter(itertools.chain.from_iterable(lists), np.int32)
    return starts, flat, np.multiply.reduceat(graph.cardinalities[flat], starts[:-1], dtype=np.int64)


def _report_bound(run: Run, network: ClusterNetwork, wiring: Wiring, update: Update, most_terms: int) -> None:
    """The sum of the clusters' minima once the messages are moved; the optimum on a calibrated tree.

    Those tables, whose sum is still the cost, are left in `network.beliefs` for decoding.
    """
    slack = 2 * (most_terms + 2) * sys.float_info.epsilon
    shifted = wiring._replace(received=np.empty_like(wiring.received))
    write_shifts(wiring, slack, shifted.received)
    if make_pass(network, shifted, update, BELIEFS_ONLY, run.slices()) is None:
        return
    clusters = network.clusters
    minima = np.concatenate(
        [
            np.minimum.reduceat(network.beliefs, clusters.table_offset),
            np.minimum.reduceat(clusters.unary, clusters.unary_start[:-1]),
        ]
    )
    run.raise_bound(sum_rounded_down(minima * (1 - slack * np.sign(minima))), BoundSource.DUAL)
