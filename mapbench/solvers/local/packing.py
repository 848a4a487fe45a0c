"""Search for packing models: weighted independent sets, the hardcore model, selection with conflicts."""

from collections.abc import Generator, Iterator
from itertools import count

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.labels import ejection
from mapbench.kernels.labels.conflicts import as_packing
from mapbench.model.arrays import Ints
from mapbench.runtime.memory import bytes_needed, require_room
from mapbench.solvers.local.rounds import Meter, contribute
from mapbench.solvers.run import Run

_HOT, _COLD = 0.2, 0.08
"""Temperatures, as shares of a heavy and of a light chosen item's weight."""
_GROWTH = 1.08
_DEPTH, _REACH = 16, 0.75
"""The most items that a chain chooses, and how far it may fall behind, as a share of its first."""
_MOST_SWEEPS = 1 << 16
_BYTES_PER_MEMBER = 24


def applies(graph: FactorGraph) -> bool:
    return as_packing(graph) is not None


def rounds(run: Run) -> Generator[None, None, None]:
    """Ever longer anneals, each from the best labels and spliced back into them. Needs `applies`."""
    graph, packing = run.graph, as_packing(run.graph)
    assert packing is not None
    siblings = np.square(graph.cardinalities - 1.0).sum()
    members = 2 * packing.counts[0] + packing.counts[2] + siblings
    require_room("packing", graph, needed=bytes_needed("packing", graph) + _BYTES_PER_MEMBER * members)
    packer, meter = ejection.packer_for(graph, packing, run.rng), Meter(run)
    run.offer(packing.idle)
    sweeps = 1.0
    for attempt in count():
        if run.out_of_time:
            return
        wanted = run.initial_labels()[packer.owner] == packer.label
        weights = packer.weights[wanted] if wanted.any() else packer.weights
        light, heavy = np.quantile(weights, [0.2, 0.95]) if len(weights) else (1.0, 1.0)
        hot, cold = _HOT * heavy, _COLD * light
        if attempt % 2:
            # A mild reheat changes separate patches, and works on the light items among heavy ones.
            hot *= (2 * cold / hot) ** run.rng.random()
        else:
            hot *= 2 ** run.rng.random()
        try:
            yield from _anneal(meter, packer, wanted, hot, cold, int(sweeps), min(_DEPTH, 1 + 3 * attempt))
        finally:
            # The end can be lighter than the record, and still be heavier in places.
            for items in (packer.record, packer.chosen) if packer.lead[1] else (packer.record,):
                labels = packing.idle.copy()
                labels[packer.owner[items]] = packer.label[items]
                contribute(run, labels)
        yield from meter.charge(meter.round // 4)
        sweeps = min(sweeps * _GROWTH, _MOST_SWEEPS)


def _anneal(
    meter: Meter, packer: ejection.Packer, wanted: Ints, hot: float, cold: float, sweeps: int, depth: int
) -> Iterator[None]:
    # Far-reaching chains cross tight constraints, and short ones are cheap.
    step, reach = 0, _REACH * 2 ** -meter.run.rng.random()

    def advance(budget: int) -> tuple[int, bool]:
        nonlocal step
        step, work = ejection.anneal(packer, wanted, hot, cold, sweeps, depth, reach, step, budget)
        return work, step == (sweeps + 2) * len(wanted)

    ejection.clear(packer)
    return meter.drive(advance)
