"""Max-product on a factor graph, in costs. The nodes are the variables, with one port for each factor.

μ[f→v](a) = min over x with x_v = a of  cost_f(x) + Σ_{u ≠ v} ν[u→f](x_u)
ν[v→f]    = unary_v + Σ_{g ≠ f} μ[g→v]
"""

from typing import Any, NamedTuple

import numpy as np

from mapbench.kernels.messages.min_sum import LINK, FactorViews, fill_link, send
from mapbench.kernels.messages.rows import HUGE, added, drained, relaxed, scaled
from mapbench.kernels.messages.wiring import EARLIER, Wiring
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed
from mapbench.model.arrays import Floats


class FactorNetwork(NamedTuple):
    factors: FactorViews
    links: Any
    """One for each slot of the graph's scopes."""
    belief: Floats
    """Room for one variable's."""


def factor_network(factors: FactorViews) -> FactorNetwork:
    network = FactorNetwork(factors, np.empty(len(factors.graph.scope), LINK), factors.scratch.row.copy())
    _fill_links(network)
    return network


@kernel
def _fill_links(network: FactorNetwork) -> None:
    scope_start = network.factors.graph.scope_start
    for factor in range(len(scope_start) - 1):
        for slot in range(scope_start[factor], scope_start[factor + 1]):
            fill_link(network.factors, network.links[slot], factor, slot)


@inlined
def _collect_belief(network: FactorNetwork, wiring: Wiring, variable: int) -> tuple[int, float]:
    graph, belief = network.factors.graph, (network.belief, 0)
    count = graph.cardinalities[variable]
    lowest = scaled(count, belief, 1.0, (graph.unary, graph.unary_start[variable]))
    for index in range(wiring.port_start[variable], wiring.port_start[variable + 1]):
        lowest = added(count, belief, belief, 1.0, (wiring.received, wiring.starts[wiring.ports[index]]))
    return count, lowest


def fetch_from_factor(network: FactorNetwork, wiring: Wiring, port: int, count: int) -> int:
    return send(network.factors, network.links[port], count, wiring.sent, 1.0, wiring.fetched, signed(0))


def publish_variable(network: FactorNetwork, wiring: Wiring, node: int, towards: int) -> int:
    """All of ν is refreshed, whatever `towards` says, since decoding reads it."""
    count, _ = _collect_belief(network, wiring, node)
    for index in range(wiring.port_start[node], wiring.port_start[node + 1]):
        at = wiring.starts[wiring.ports[index]]
        relaxed(count, (wiring.sent, at), HUGE, (network.belief, 0), -1.0, (wiring.received, at))
    return count * (wiring.port_start[node + 1] - wiring.port_start[node])


@kernel
def write_multipliers(network: FactorNetwork, wiring: Wiring, multipliers: Floats) -> None:
    """λ = μ, less each belief shared out among the factors with an earlier variable.

    On a forest that makes λ the messages of dynamic programming, whose dual bound is the optimum.
    """
    for variable in range(len(wiring.order)):
        count, lowest = _collect_belief(network, wiring, variable)
        ports = wiring.ports[wiring.port_start[variable] : wiring.port_start[variable + 1]]
        sharing = 0
        for port in ports:
            sharing += wiring.sides[port] & EARLIER
        for port in ports:
            at = wiring.starts[port]
            if wiring.sides[port] & EARLIER:
                belief = (network.belief, 0)
                drained(count, (multipliers, at), (wiring.received, at), 1 / sharing, belief, lowest, -HUGE)
            else:
                scaled(count, (multipliers, at), 1.0, (wiring.received, at))
