"""mincut beside PyMaxflow on segmentations, and expansion and auto beside GCO on stereo.

Each side starts from its own input, ready in memory, and is timed up to its labels: a `Model` for
mapbench, arrays for the peers. All energies are recomputed on the model. The peers are
called through their interfaces for grids; the solvers `pymaxflow` and `gco` take any graph.
"""

import functools
import math
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import Row, best_seconds, run_chosen, seconds_to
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


def graph_builder(grid: Grid) -> Callable[[], tuple[Any, np.ndarray]]:
    """Of PyMaxflow's graph and its nodes."""
    import maxflow

    shape = grid.unary.shape[:2]
    zero, one = (np.ascontiguousarray(grid.unary[..., label]) for label in range(2))
    below, beside = np.zeros((2, 3, 3))
    below[2, 1] = beside[1, 2] = 1
    down, across = np.pad(grid.down, ((0, 1), (0, 0))), np.pad(grid.across, ((0, 0), (0, 1)))

    def build() -> tuple[Any, np.ndarray]:
        graph = maxflow.Graph[float](zero.size, 2 * zero.size)
        nodes = graph.add_grid_nodes(shape)
        graph.add_grid_edges(nodes, down, below, symmetric=True)
        graph.add_grid_edges(nodes, across, beside, symmetric=True)
        graph.add_grid_tedges(nodes, one, zero)
        return graph, nodes

    return build


def pymaxflow(grid: Grid) -> Callable[[], np.ndarray]:
    build = graph_builder(grid)

    def solve() -> np.ndarray:
        graph, nodes = build()
        graph.maxflow()
        return graph.get_grid_segments(nodes)

    return solve


def gco(grid: Grid) -> Callable[[], np.ndarray]:
    from gco import cut_grid_graph

    return functools.partial(cut_grid_graph, *grid, n_iter=-1, algorithm="expansion")


def compare(name: str, grid: Grid, solver: str, peer: Callable[[], np.ndarray]) -> Row:
    model = grid.model()
    result = mb.solve(model, solver, threads=1)
    ours, theirs = best_seconds(lambda: mb.solve(model, solver, threads=1), 5), best_seconds(peer, 5)
    ratio = f"{result.energy / model.energy(peer()):.6f}"
    times = {"our seconds": ours, "its seconds": theirs, "speed-up": theirs / ours}
    return {"instance": name, "status": result.status, "energy / its": ratio, **times}


def mincut() -> Iterator[Row]:
    """mincut beside PyMaxflow on 512×512 segmentations (image, noise, smoothness), on one thread."""
    for case in SEGMENTATIONS:
        grid = segmentation(*case)
        yield compare(", ".join(map(str, case)), grid, "mincut", pymaxflow(grid))


def certificate() -> Iterator[Row]:
    """Certifying and checking a 1024×1024 segmentation, in multiples of the cut's time."""
    for case in SEGMENTATIONS[1::3]:
        model = segmentation(*case, side=1024).model()
        cut = functools.partial(mb.solve, model, "mincut", threads=1)
        proof, seconds = cut(certificate=True).certificate, best_seconds(cut)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "proof.json"
            actions = {
                "certify": functools.partial(cut, certificate=True),
                "save": functools.partial(proof.save, path),
                "verify": functools.partial(mb.verify, model, proof),
                "verify from the file": functools.partial(mb.verify, model, path),
            }
            row: Row = {"instance": ", ".join(map(str, case)), "cut s": seconds}
            row |= {name: best_seconds(action, 1) / seconds for name, action in actions.items()}
            yield row | {"MB": path.stat().st_size >> 20, "status": mb.verify(model, path).status}


def expansion() -> Iterator[Row]:
    """expansion beside GCO on stereo, 16 labels and 10^5 pixels (truncation, smoothness), on one thread."""
    for case in STEREO:
        grid = stereo(*case)
        yield compare(", ".join(map(str, case)), grid, "expansion", gco(grid))


def auto() -> Iterator[Row]:
    """auto on the same stereo models, on every core. Its times are multiples of GCO's."""
    for case in STEREO:
        grid = stereo(*case)
        model, peer = grid.model(), gco(grid)
        seconds = best_seconds(peer, 1)
        result = mb.solve(model, time_limit=6 * seconds)
        closed = (row.seconds for row in result.trace if row.lower_bound >= (1 - 1e-3) * row.energy)
        yield {
            "instance": ", ".join(map(str, case)),
            "GCO's seconds": seconds,
            "to its energy": seconds_to(result, model.energy(peer())) / seconds,
            "to a gap of 0.1%": next(closed, math.inf) / seconds,
            "to a proof": result.seconds / seconds if result.status == "optimal" else "-",
        }


if __name__ == "__main__":
    run_chosen(__doc__, {part.__name__: part for part in (mincut, certificate, expansion, auto)})
