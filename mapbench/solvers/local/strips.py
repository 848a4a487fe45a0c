"""Passes of exact strips over a spin graph."""

import numpy as np

from mapbench.kernels.spins.spin_graph import SpinGraph
from mapbench.kernels.spins.strips.planning import find_layers, layers_for, plan_strips, strips_for
from mapbench.kernels.spins.strips.viterbi import solve_strips, trellis_for
from mapbench.kernels.support.random import random_state
from mapbench.model.arrays import Ints
from mapbench.solvers.run import Run

_WIDTH = 8
"""256 states, at which the dynamic program costs about as much as planning the strips."""
_NOISE = 1e-4


class StripSweeper:
    def __init__(self, run: Run, graph: SpinGraph) -> None:
        count = len(graph.field)
        self.run, self.graph, self.random = run, graph, random_state(run.rng)
        self.layers = layers_for(count)
        self.strips = strips_for(count)
        self.blocked = np.empty(count, np.uint32)
        self.trellis = trellis_for(graph, _WIDTH, _NOISE)
        self.thickness, self.sweeps, self.most_layers, self.longest = float(_WIDTH), 0, 0, 0.0
        """The last is the largest mean length of a sweep's strips."""

    def sweep(self, spins: Ints) -> None:
        """Re-solve every spin once, in strips that run a new way each time. Unset spins are 0."""
        run, graph, count = self.run, self.graph, len(spins)
        if run.out_of_time:
            return
        layers = find_layers(graph, int(run.rng.integers(count)), self.layers, np.zeros(count, bool))
        strips, self.thickness = plan_strips(
            graph, self.layers, layers, run.rng.random(), self.thickness, _WIDTH, self.strips, self.blocked
        )
        self.sweeps, self.most_layers = self.sweeps + 1, max(self.most_layers, layers)
        self.longest, strip = max(self.longest, count / strips), 0
        for work in run.slices(1 << 25):
            strip = solve_strips(graph, self.strips, strip, strips, self.trellis, spins, self.random, work)
            if strip == strips:
                break
        run.pause()
