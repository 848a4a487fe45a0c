"""Greedy descent of spins."""

from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.random import below
from mapbench.model.arrays import Floats, Ints

_MOST_SWEEPS = 1000
"""Rounding in the fields could otherwise keep two spins flipping for ever."""


@kernel
def quench(graph: SpinGraph, spins: Ints, fields: Floats, random: Ints) -> None:
    """Flip spins until no flip gains. In the first sweep, one that nothing holds takes a random value."""
    for sweep in range(_MOST_SWEEPS):
        flipped = False
        for node in range(len(spins)):
            gain = spins[node] * fields[node]
            if gain > 0 or (gain == 0 and sweep == 0 and below(random, 2) == 1):
                spins[node], flipped = -spins[node], True
                for arc in range(graph.start[node], graph.start[node + 1]):
                    fields[graph.neighbours[arc]] += 2.0 * spins[node] * graph.coupling[arc]
        if not flipped:
            return
