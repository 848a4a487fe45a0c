"""When each node of a factor graph or a cluster graph updates its messages.

A node *receives* the latest messages at some of its ports, then *publishes* what it sends on. Messages
are normalised to a minimum of 0, and capped so that infinities never meet.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload

from mapbench.kernels.elimination.queue import KEYS, KeyQueue, dequeue, enqueue, first_item
from mapbench.kernels.messages.cluster_network import ClusterNetwork, fetch_from_cluster, publish_cluster
from mapbench.kernels.messages.factor_network import FactorNetwork, fetch_from_factor, publish_variable
from mapbench.kernels.messages.rows import HUGE, mixed, negated_change, relaxed, scaled
from mapbench.kernels.messages.wiring import BOTH, Wiring
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats, Ints

Network = FactorNetwork | ClusterNetwork


class Update(NamedTuple):
    damping: float
    cap: float
    """More than any feasible labels cost."""
    scale: float
    """A typical cost. The residual of an entry is |new - old| / (scale + new), before damping."""
    tolerance: float


class Agenda(NamedTuple):
    """The nodes whose inputs have changed by more than the tolerance, largest change first."""

    queue: KeyQueue
    pending: Floats
    """(nodes,): the sum of the changes that each has not seen."""
    counts: Ints
    """The queue's length, and a key that none in it is below."""


def _by_network(for_factors: Any, for_clusters: Any) -> Any:
    """One function for kernels, chosen by the type of its first argument when they compile."""

    def chosen(network: Network, wiring: Wiring, index: int, detail: int) -> int:
        raise TypeError("only kernels call this")

    options = {"forceinline": True, "_nrt": False, "error_model": "numpy"}
    overload(chosen, jit_options=options, strict=False)(
        lambda network, *_: for_factors if network.instance_class is FactorNetwork else for_clusters
    )
    return chosen


_fetch = _by_network(fetch_from_factor, fetch_from_cluster)
_publish = _by_network(publish_variable, publish_cluster)


@inlined
def _receive(network: Network, wiring: Wiring, update: Update, port: int) -> tuple[float, int]:
    count = wiring.starts[port + 1] - wiring.starts[port]
    new, old = (wiring.fetched, 0), (wiring.received, wiring.starts[port])
    work = _fetch(network, wiring, port, count)
    lowest = scaled(count, None, 1.0, new)
    relaxed(count, new, update.cap, -lowest if lowest < HUGE else 0.0, 1.0, new)
    residual = -negated_change(count, None, old, new, update.scale)
    mixed(count, old, update.damping, old, new)
    return residual, work + count


@kernel
def visit_in_order(
    network: Network,
    wiring: Wiring,
    update: Update,
    step: tuple[int, int, int],
    done: int,
    work: int,
) -> tuple[int, float]:
    """Go on with a pass from `done` nodes. Returns the nodes done and the largest residual met.

    `step` is the direction (1 or -1), the sides to receive from, and those to publish towards (-1 for
    not publishing at all).
    """
    direction, receive_from, towards = step
    largest = 0.0
    while done < len(wiring.order) and work > 0:
        node = signed(wiring.order[done if direction > 0 else len(wiring.order) - 1 - done])
        for index in range(wiring.port_start[node], wiring.port_start[node + 1]):
            if wiring.sides[wiring.ports[index]] & receive_from:
                residual, spent = _receive(network, wiring, update, wiring.ports[index])
                largest, work = max(largest, residual), work - spent
        if towards >= 0:
            work -= _publish(network, wiring, node, towards)
        done, work = done + 1, work - 8
    return done, largest


@inlined
def _key(change: float) -> int:
    return int(min(max(64 - 8 * np.log2(change), 0), KEYS - 1))


@inlined
def _alert(agenda: Agenda, node: int, change: float, tolerance: float) -> None:
    before = agenda.pending[node]
    after = agenda.pending[node] = before + change
    if after <= tolerance or (before > tolerance and _key(before) == _key(after)):
        return
    if before > tolerance:
        dequeue(agenda.queue, node)
    else:
        agenda.counts[0] += 1
    agenda.counts[1] = enqueue(agenda.queue, node, _key(after), agenda.counts[1])


@kernel
def alert_all(agenda: Agenda, order: Ints) -> None:
    for position in range(len(order) - 1, -1, -1):
        _alert(agenda, order[position], np.inf, 0.0)


@kernel
def visit_by_residual(
    network: Network, wiring: Wiring, update: Update, agenda: Agenda, visits: int, work: int
) -> int:
    """Make up to `visits` visits, each to the node whose inputs changed most. Returns how many are left.

    Elidan, McGraw and Koller, "Residual belief propagation", 2006, with the change in a node's
    neighbours standing in for its residual, so that no message is computed only to be thrown away.
    """
    while visits and work > 0 and agenda.counts[0]:
        node, agenda.counts[1] = first_item(agenda.queue, agenda.counts[1])
        dequeue(agenda.queue, node)
        agenda.pending[node] = 0.0
        agenda.counts[0] -= 1
        largest, second, loudest = 0.0, 0.0, -1
        for index in range(wiring.port_start[node], wiring.port_start[node + 1]):
            residual, spent = _receive(network, wiring, update, wiring.ports[index])
            if residual > largest:
                largest, second, loudest = residual, largest, index
            else:
                second = max(second, residual)
            work -= spent
        work -= 8 + _publish(network, wiring, node, signed(BOTH))
        for index in range(wiring.port_start[node], wiring.port_start[node + 1]):
            # What a node sends through a port does not depend on what came in through it.
            change = (1 - update.damping) * (second if index == loudest else largest)
            connector = wiring.connectors[index]
            for port in range(wiring.connector_start[connector], wiring.connector_start[connector + 1]):
                if wiring.node_of[port] != node:
                    _alert(agenda, wiring.node_of[port], change, update.tolerance)
        _alert(agenda, node, update.damping * largest, update.tolerance)
        visits -= 1
    return visits
