"""The factor graph that is left once some variables have been eliminated."""

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.model.arrays import Ints, ranges_of, starts_of
from mapbench.solvers.exact.bucket_tree import BucketTree


def remainder(tree: BucketTree, stays: Ints) -> tuple[FactorGraph, float]:
    """The graph's untouched factors, then the messages that no eliminated variable took in."""
    graph, buckets, gone = tree.run.graph, tree.buckets, tree.positions
    messages = tree.first_message + np.arange(gone)
    first, arity = buckets.scope_start[messages], np.diff(buckets.scope_start[messages[0] : messages[-1] + 2])
    receiver = np.where(arity > 0, buckets.scope[first].astype(np.int64) - gone, -1)
    cardinalities, unary = graph.cardinalities[stays], graph.unary[np.repeat(stays, graph.cardinalities)]
    unary_start = starts_of(cardinalities)

    single = (receiver >= 0) & (arity == 1)
    sizes = cardinalities[receiver[single]]
    np.add.at(
        unary,
        ranges_of(unary_start[receiver[single]], sizes),
        buckets.entries[ranges_of(buckets.entry_start[messages[single]], sizes)],
    )

    joint = (receiver >= 0) & (arity > 1)
    starts = buckets.entry_start[messages[joint]]
    sizes = buckets.entry_start[messages[joint] + 1] - starts
    untouched = np.logical_and.reduceat(stays[graph.scope], graph.scope_start[:-1])
    old_arity = np.diff(graph.scope_start)
    old_scope = (np.cumsum(stays) - 1)[graph.scope[np.repeat(untouched, old_arity)]]
    new_scope = buckets.scope[ranges_of(first[joint], arity[joint])].astype(np.int64) - gone
    smaller = FactorGraph(
        cardinalities=cardinalities,
        unary_start=unary_start,
        unary=unary,
        scope_start=starts_of(np.concatenate([old_arity[untouched], arity[joint]])),
        scope=np.concatenate([old_scope, new_scope]).astype(np.int32),
        table_offset=np.concatenate(
            [graph.table_offset[untouched], len(graph.tables) + starts_of(sizes)[:-1]]
        ),
        weight=np.concatenate([graph.weight[untouched], np.ones(len(sizes))]),
        tables=np.concatenate([graph.tables, buckets.entries[ranges_of(starts, sizes)]]),
        origin=np.concatenate([graph.origin[untouched], np.full(len(sizes), -1, np.int32)]),
    )
    return smaller, tree.value()
