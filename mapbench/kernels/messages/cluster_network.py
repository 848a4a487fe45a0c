"""Max-product on a cluster graph, in costs. Sepset e joins the clusters at ports 2e and 2e + 1.

δ[c→d](s) = min over x that agree with s of  table_c(x) + Σ_{b ≠ d} δ[b→c](x)
"""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.rows import added, added_rounding_down, scaled
from mapbench.kernels.messages.wiring import LATER, Wiring
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.model.arrays import Floats, Ints


class ClusterNetwork(NamedTuple):
    clusters: FactorGraph
    """One factor for each cluster, with a table of its own, in order."""
    table_start: Ints
    beliefs: Floats
    """Laid out like the clusters' tables."""
    sepset_start: Ints
    sepsets: Ints
    strides: Ints
    """(n,): zeros between calls."""
    projection: Ints
    """uint32: room for one cluster's."""


@kernel
def _project(network: ClusterNetwork, cluster: int, variables: Ints) -> None:
    """For each entry of a cluster's table, find the entry of a table over `variables` that it agrees with."""
    graph, projection, stride = network.clusters, network.projection, 1
    for index in range(len(variables) - 1, -1, -1):
        network.strides[variables[index]] = stride
        stride *= graph.cardinalities[variables[index]]
    projection[0], filled = 0, 1
    for slot in range(graph.scope_start[cluster + 1] - 1, graph.scope_start[cluster] - 1, -1):
        variable = graph.scope[slot]
        for label in range(1, graph.cardinalities[variable]):
            block, step = projection[label * filled :], np.uint32(label * network.strides[variable])
            for entry in range(filled):
                block[entry] = projection[entry] + step
        filled *= graph.cardinalities[variable]
        network.strides[variable] = 0


@inlined
def _add_to(table: Floats, weight: float, part: Floats, projection: Ints) -> None:
    for entry in range(len(table)):
        table[entry] += weight * part[projection[entry]]


@inlined
def _project_on_sepset(network: ClusterNetwork, cluster: int, port: int) -> None:
    first, last = network.sepset_start[port // 2], network.sepset_start[port // 2 + 1]
    _project(network, cluster, network.sepsets[first:last])


@kernel
def absorb(network: ClusterNetwork, graph: FactorGraph, homes: Ints, done: int, work: int) -> int:
    """Add the factors, and then the unary costs, to their `homes`; -1 is none. Returns how many are done."""
    factors = len(graph.weight)
    while done < len(homes) and work > 0:
        home = homes[done]
        if home >= 0:
            table = network.clusters.tables[network.table_start[home] : network.table_start[home + 1]]
            if done < factors:
                _project(network, home, graph.scope[graph.scope_start[done] : graph.scope_start[done + 1]])
                _add_to(
                    table, graph.weight[done], graph.tables[graph.table_offset[done] :], network.projection
                )
            else:
                slot = network.clusters.scope_start[home]
                while network.clusters.scope[slot] != done - factors:
                    slot += 1
                _project(network, home, network.clusters.scope[slot : slot + 1])
                _add_to(table, 1.0, graph.unary[graph.unary_start[done - factors] :], network.projection)
            work -= len(table)
        done += 1
    return done


def fetch_from_cluster(network: ClusterNetwork, wiring: Wiring, port: int, count: int) -> int:
    scaled(count, (wiring.fetched, 0), 1.0, (wiring.sent, wiring.starts[port ^ 1]))
    return count


def publish_cluster(network: ClusterNetwork, wiring: Wiring, node: int, towards: int) -> int:
    first, last = network.table_start[node], network.table_start[node + 1]
    belief, projection = network.beliefs[first:last], network.projection
    ports = wiring.ports[wiring.port_start[node] : wiring.port_start[node + 1]]
    scaled(len(belief), (belief, 0), 1.0, (network.clusters.tables, first))
    for port in ports:
        _project_on_sepset(network, node, port)
        _add_to(belief, 1.0, wiring.received[wiring.starts[port] :], projection)
    for port in ports:
        if wiring.sides[port] & towards:
            _project_on_sepset(network, node, port)
            message = wiring.sent[wiring.starts[port] : wiring.starts[port + 1]]
            scaled(len(message), (message, 0), 1.0, np.inf)
            for entry in range(len(belief)):
                message[projection[entry]] = min(message[projection[entry]], belief[entry])
            added(len(message), (message, 0), (message, 0), -1.0, (wiring.received, wiring.starts[port]))
    return len(belief) * (1 + 2 * len(ports))


@kernel
def write_shifts(wiring: Wiring, slack: float, shifts: Floats) -> None:
    """Move each message that goes to an earlier cluster from its sender to its receiver.

    The clusters' tables then have the same sum, or by `slack` times the messages a lower one.
    """
    for port in range(len(wiring.node_of)):
        at, count = wiring.starts[port], wiring.starts[port + 1] - wiring.starts[port]
        sign, receiver = (1.0, port) if wiring.sides[port] & LATER else (-1.0, port ^ 1)
        scaled(count, (shifts, at), sign, (wiring.received, wiring.starts[receiver]))
        added_rounding_down(count, (shifts, at), 0.0, slack, (shifts, at))
