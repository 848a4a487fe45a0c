"""What the benchmark scripts share: the annealing peer, timing and tables."""

import argparse
import math
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import mapbench as mb
from mapbench.kernels.normal_form import normal_form
from mapbench.kernels.spins import spin_graph
from mapbench.reporting.tables import markdown_table

Row = dict[str, object]


class Annealed(NamedTuple):
    energy: float
    seconds: float
    """Of sampling alone: the peer's set-up is not counted, while ours always is."""
    schedule: str


def as_bqm(model: mb.Model) -> Any:
    import dimod

    spins = spin_graph(normal_form(model).graph)
    rows = np.repeat(np.arange(model.num_variables), np.diff(spins.start))
    once = rows < spins.neighbours
    couplings = rows[once], spins.neighbours[once].astype(np.int64), spins.coupling[once]
    return dimod.BinaryQuadraticModel.from_numpy_vectors(spins.field, couplings, 0.0, "SPIN")


def labels_in(samples: Any) -> np.ndarray:
    return samples.record.sample[0][np.argsort(list(samples.variables))] > 0


def dwave_annealing(model: mb.Model, sweeps: int) -> Annealed:
    """The better of dwave-samplers' default schedule and one tuned to the couplings."""
    from dwave.samplers import SimulatedAnnealingSampler

    bqm, runs = as_bqm(model), []
    size = np.sqrt(np.mean(bqm.to_numpy_vectors().quadratic.biases ** 2))
    for schedule, betas in (("default", None), ("tuned", (0.4 / size, 6 / size))):
        samples = SimulatedAnnealingSampler().sample(
            bqm, num_reads=1, num_sweeps=sweeps, beta_range=betas, seed=1
        )
        runs.append(
            Annealed(model.energy(labels_in(samples)), samples.info["timing"]["sampling_ns"] / 1e9, schedule)
        )
    return min(runs)


def seconds_to(result: mb.Result, energy: float) -> float:
    return next((row.seconds for row in result.trace if row.energy <= energy), math.inf)


def best_seconds(action: Callable[[], object], repeats: int = 3) -> float:
    """The shortest of some runs, after one that is not timed."""
    action()
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        seconds.append(time.perf_counter() - began)
    return min(seconds)


def print_table(title: str, rows: Iterable[Row]) -> None:
    def text(cell: object) -> object:
        return f"{cell:.3g}" if isinstance(cell, float) else cell

    frame = pd.DataFrame([{name: text(cell) for name, cell in row.items()} for row in rows])
    print(f"\n{title}\n\n{markdown_table(frame.fillna('-'))}", flush=True)


def run_chosen(description: str | None, comparisons: Mapping[str, Callable[[], Iterable[Row]]]) -> None:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=list(comparisons), action="append", help="repeatable; default: all")
    for name in parser.parse_args().only or comparisons:
        print_table(comparisons[name].__doc__ or name, comparisons[name]())
