"""The factor graph of a region, given the labels around it."""

import numpy as np

from mapbench.kernels.adjacency import Incidence
from mapbench.kernels.elimination.buckets import bucket_workspace
from mapbench.kernels.elimination.gathering import gather
from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.model.arrays import Ints


def conditioned(graph: FactorGraph, incidence: Incidence, region: Ints, labels: Ints) -> FactorGraph:
    """Variable i of the result is `region[i]`. Factors that do not touch the region are left out.

    The result's factors have no origin in the model, which is marked by -1.
    """
    count = len(region)
    entries = len(graph.unary) + int(table_sizes(graph).sum())
    buckets = bucket_workspace(graph, count, entries, message_axes=0)
    tables, _ = gather(graph, incidence, labels, np.array(region, np.int32), buckets, False)
    entry_start, scope_start = buckets.entry_start[: tables + 1], buckets.scope_start[count : tables + 1]
    return FactorGraph(
        cardinalities=buckets.cardinalities,
        unary_start=entry_start[: count + 1],
        unary=buckets.entries[: entry_start[count]],
        scope_start=scope_start - count,
        scope=buckets.scope[count : scope_start[-1]].astype(np.int32),
        table_offset=entry_start[count:-1] - entry_start[count],
        weight=np.ones(tables - count),
        tables=buckets.entries[entry_start[count] : entry_start[-1]],
        origin=np.full(tables - count, -1, np.int32),
    )
