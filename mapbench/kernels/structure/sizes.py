"""Sizes of a graph, in one call each: on a small one, numpy's several calls would take far longer."""

from mapbench.kernels.factor_graph import FactorGraph, table_size
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Ints


@kernel
def count_entries(graph: FactorGraph) -> float:
    """Of all factors, however they share tables."""
    count = 0.0
    for factor in range(len(graph.weight)):
        count += table_size(graph, factor)
    return count


@kernel
def largest_step(starts: Ints) -> int:
    largest = 0
    for index in range(1, len(starts)):
        largest = max(largest, starts[index] - starts[index - 1])
    return largest


@kernel
def measure_from_leaves(graph: FactorGraph, parents: Ints) -> tuple[float, float, float]:
    """The entries of the largest bucket, all messages and all buckets, if the last variable goes first.

    All are 0 unless each variable of the pairwise graph has at most one earlier neighbour.
    """
    parents[:] = -1
    for edge in range(len(graph.weight)):
        first, second = graph.scope[2 * edge], graph.scope[2 * edge + 1]
        parent, child = min(first, second), max(first, second)
        if parents[child] >= 0 and parents[child] != parent:
            return 0.0, 0.0, 0.0
        parents[child] = parent
    largest = messages = operations = 0.0
    for child in range(len(parents)):
        message = float(graph.cardinalities[parents[child]]) if parents[child] >= 0 else 1.0
        bucket = message * graph.cardinalities[child]
        largest, messages, operations = max(largest, bucket), messages + message, operations + bucket
    return largest, messages, operations
