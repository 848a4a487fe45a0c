"""Who sends messages to whom, in a factor graph and in a cluster graph alike."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.structure.adjacency import Incidence
from mapbench.model.arrays import Floats, Ints

EARLIER, LATER, BOTH, NEITHER = 1, 2, 3, 0


class Wiring(NamedTuple):
    """Nodes joined by connectors: variables by factors, or clusters by sepsets.

    A *port* is one node's end of one connector, numbered like the slots of a factor graph's scopes.
    """

    connector_start: Ints
    """int64: connector c has the ports from `connector_start[c]` up to `connector_start[c + 1]`."""
    node_of: Ints
    """int32, for each port."""
    port_start: Ints
    """int64: node v has the ports `ports[port_start[v] : port_start[v + 1]]`."""
    ports: Ints
    connectors: Ints
    """int32: the connector of each entry of `ports`."""
    order: Ints
    sides: Ints
    """uint8, for each port: whether its connector has EARLIER nodes, LATER nodes or BOTH."""
    starts: Ints
    """int64: where each port's entries lie in the next two."""
    received: Floats
    sent: Floats
    fetched: Floats
    """Room for one message, before it is normalised and damped."""


def wiring_of(
    connector_start: Ints, node_of: Ints, incidence: Incidence, order: Ints, starts: Ints
) -> Wiring:
    position = np.empty(len(order), np.int32)
    position[order] = np.arange(len(order))
    own, firsts, sizes = position[node_of], connector_start[:-1], np.diff(connector_start)
    earliest, latest = (np.repeat(end.reduceat(own, firsts), sizes) for end in (np.minimum, np.maximum))
    return Wiring(
        connector_start,
        node_of,
        port_start=incidence.start,
        ports=np.argsort(node_of, kind="stable"),
        connectors=incidence.factors,
        order=order,
        sides=(EARLIER * (earliest < own) + LATER * (latest > own)).astype(np.uint8),
        starts=starts,
        received=np.zeros(starts[-1]),
        sent=np.zeros(starts[-1]),
        fetched=np.empty(np.diff(starts).max(initial=0)),
    )
