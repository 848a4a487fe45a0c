"""mincut beside PyMaxflow on segmentations, and expansion beside GCO on stereo.

    pip install '.[peers]' && python benchmarks/cuts.py

Each side starts from its own input, ready in memory, and is timed up to its labels: a `Model` for
mapbench, arrays for the peers. All energies are recomputed on the model.
"""

import argparse
import functools
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from rich.console import Console
from rich.table import Table
from skimage import color, data, filters, transform

import mapbench as mb

# (image, noise, smoothness)
SEGMENTATIONS = [
    ("camera", 0.0, 1.0),
    ("camera", 0.1, 1.0),
    ("camera", 0.3, 2.0),
    ("astronaut", 0.05, 2.0),
    ("astronaut", 0.2, 5.0),
    ("gravel", 0.1, 1.0),
    ("moon", 0.05, 2.0),
]
# (truncation, smoothness); a truncation of 1 is the Potts model.
STEREO = [(1, 10), (1, 30), (2, 10), (4, 5), (4, 20)]


class Grid(NamedTuple):
    """Costs on a four-connected grid."""

    unary: np.ndarray
    table: np.ndarray
    down: np.ndarray
    across: np.ndarray

    def model(self) -> mb.Model:
        return mb.Model.from_grid(self.unary, self.table, [self.down, self.across])


def segmentation(image: str = "camera", noise: float = 0.1, smoothness: float = 1.0, side: int = 512) -> Grid:
    """Dark against light in a noisy scikit-image photograph, with contrast-sensitive Potts edges."""
    pixels = getattr(data, image)()
    grey = transform.resize(color.rgb2gray(pixels) if pixels.ndim == 3 else pixels, (side, side))
    light = grey > filters.threshold_otsu(grey)
    means = np.array([grey[~light].mean(), grey[light].mean()])
    grey = grey + noise * np.random.default_rng(0).normal(size=grey.shape)
    unary = 4 * ((grey[..., None] - means) / (means[1] - means[0])) ** 2
    steps = [np.diff(grey, axis=axis) ** 2 for axis in range(2)]
    down, across = (smoothness * np.exp(-step / (2 * step.mean())) for step in steps)
    return Grid(unary, 1 - np.eye(2), down, across)


def stereo(truncation: int = 2, smoothness: int = 10, pixels: int = 100_000, labels: int = 16) -> Grid:
    """Disparities of scikit-image's motorcycle pair, with the whole-number costs that GCO needs."""
    left, right, truth = data.stereo_motorcycle()
    scale = (pixels / truth.size) ** 0.5
    left, right = (255 * transform.rescale(view, scale, channel_axis=2) for view in (left, right))
    known = scale * truth[np.isfinite(truth)]
    shifts = np.linspace(known.min(), known.max(), labels).round().astype(int)
    columns = np.arange(left.shape[1])
    errors = [np.abs(left - right[:, np.maximum(columns - shift, 0)]).mean(axis=2) for shift in shifts]
    unary = np.minimum(np.stack(errors, axis=2), 30).round()
    table = np.minimum(np.abs(np.subtract.outer(range(labels), range(labels))), truncation)
    grey = left.mean(axis=2)
    down, across = (smoothness * np.where(np.abs(np.diff(grey, axis=axis)) < 8, 2, 1) for axis in range(2))
    return Grid(*(np.ascontiguousarray(array, np.int32) for array in (unary, table, down, across)))


def pymaxflow(grid: Grid) -> Callable[[], np.ndarray]:
    import maxflow

    shape = grid.unary.shape[:2]
    zero, one = (np.ascontiguousarray(grid.unary[..., label]) for label in range(2))
    below, beside = np.zeros((2, 3, 3))
    below[2, 1] = beside[1, 2] = 1
    down, across = np.pad(grid.down, ((0, 1), (0, 0))), np.pad(grid.across, ((0, 0), (0, 1)))

    def solve() -> np.ndarray:
        graph = maxflow.Graph[float](zero.size, 2 * zero.size)
        nodes = graph.add_grid_nodes(shape)
        graph.add_grid_edges(nodes, down, below, symmetric=True)
        graph.add_grid_edges(nodes, across, beside, symmetric=True)
        graph.add_grid_tedges(nodes, one, zero)
        graph.maxflow()
        return graph.get_grid_segments(nodes)

    return solve


def gco(grid: Grid) -> Callable[[], np.ndarray]:
    from gco import cut_grid_graph

    return functools.partial(cut_grid_graph, *grid, n_iter=-1, algorithm="expansion")


def compare(grid: Grid, solver: str, peer: Callable[[], np.ndarray], repeats: int) -> list[str]:
    """One row of the table. The two sides take turns, after a run each that is not timed."""
    model = grid.model()
    result, peer_energy = mb.solve(model, solver, threads=1), model.energy(peer())
    seconds = np.empty((repeats, 2))
    for repeat in range(repeats):
        for side, solve in enumerate((lambda: mb.solve(model, solver, threads=1), peer)):
            began = time.perf_counter()
            solve()
            seconds[repeat, side] = time.perf_counter() - began
    ours, theirs = seconds.min(axis=0)
    energies = [f"{result.energy:.10g}", f"{result.energy / peer_energy:.6f}"]
    return [result.status, *energies, f"{ours:.4f}", f"{theirs:.4f}", f"{theirs / ours:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--repeats", type=int, default=5, help="timed runs of each side; the best counts")
    parser.add_argument("--solver", choices=["mincut", "expansion"], help="leave out the other")
    arguments = parser.parse_args()
    if arguments.repeats < 1:
        parser.error("--repeats must be at least 1")
    for solver, peer, build, cases, heading in [
        ("mincut", pymaxflow, segmentation, SEGMENTATIONS, "image, noise, smoothness"),
        ("expansion", gco, stereo, STEREO, "truncation, smoothness"),
    ]:
        if arguments.solver in (None, solver):
            columns = [heading, "status", "energy", "energy / peer's", "seconds", "peer's", "speed-up"]
            table = Table(*columns, title=f"{solver} and {peer.__name__}")
            for case in cases:
                grid = build(*case)
                table.add_row(
                    ", ".join(map(str, case)), *compare(grid, solver, peer(grid), arguments.repeats)
                )
            Console(width=120).print(table)


if __name__ == "__main__":
    main()
