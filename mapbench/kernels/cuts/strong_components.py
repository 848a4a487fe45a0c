"""Strong components of a residual network, which tell apart the minimum cuts that tie."""

import numpy as np

from mapbench.kernels.cuts.network import Network
from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Ints

_UNSEEN, _OPEN = -1, -2


def strong_components(network: Network, inside: Ints) -> Ints:
    """Number the components among the nodes of a boolean mask, so that no arc with room leads upwards.

    The other nodes get 0. Tarjan's algorithm, without recursion.
    """
    component = np.where(inside, np.int32(_UNSEEN), np.int32(0))
    path, stack, place, low = np.empty((4, len(inside)), np.int32)
    _number_components(network, component, network.nodes["first"].copy(), path, stack, place, low)
    return component


@kernel
def _number_components(
    network: Network, component: Ints, next_arc: Ints, path: Ints, stack: Ints, place: Ints, low: Ints
) -> None:
    count, height = 0, 0
    for root in range(len(component)):
        path[0] = root
        depth = 0 if component[root] == _UNSEEN else -1
        while depth >= 0:
            node = path[depth]
            if component[node] == _UNSEEN:
                component[node], place[node], low[node], stack[height] = _OPEN, height, height, node
                height += 1
            if next_arc[node] < network.nodes[node + 1].first:
                arc = network.arcs[next_arc[node]]
                if arc.residual > 0 and component[arc.head] == _UNSEEN:
                    # The arc is looked at again on the way back.
                    depth += 1
                    path[depth] = arc.head
                    continue
                if arc.residual > 0 and component[arc.head] == _OPEN:
                    low[node] = min(low[node], low[arc.head])
                next_arc[node] += 1
                continue
            depth -= 1
            if low[node] == place[node]:
                count += 1
                while height > place[node]:
                    height -= 1
                    component[stack[height]] = count
