"""Batches, edits and small solves, beside numpy, PyMaxflow and pyAgrum.

Each side starts from its input in memory and is timed up to its labels, and the answers must agree.
For the networks, set MAPBENCH_NETWORKS to BIF files such as alarm and water, separated as in PATH.
"""

import functools
import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from common import Row, best_seconds, run_chosen
from cuts import Grid, graph_builder, segmentation

import mapbench as mb

POTTS = 1 - np.eye(2)


def beside(name: str, ours: Callable[..., object], peer: Callable[[], object], repeats: int = 5) -> Row:
    one, every = (best_seconds(functools.partial(ours, threads=threads), repeats) for threads in (1, None))
    theirs = best_seconds(peer, repeats)
    times = {"our seconds": every, "its seconds": theirs}
    return {"work": name, **times, "speed-up": theirs / every, "on one thread": theirs / one}


def viterbi(unary: np.ndarray, table: np.ndarray) -> np.ndarray:
    """With the cases on the last axis, no table of all pairs, and no argmin on the way forward."""
    costs = np.ascontiguousarray(unary.transpose(1, 2, 0))
    least, sums = np.empty_like(costs[0]), np.empty_like(costs[0])
    for node in range(1, len(costs)):
        least.fill(np.inf)
        for label, row in enumerate(table):
            np.minimum(least, np.add(costs[node - 1, label], row[:, None], out=sums), out=least)
        costs[node] += least
    labels = [costs[-1].argmin(axis=0)]
    for node in range(len(costs) - 2, -1, -1):
        labels.append((costs[node] + table[:, labels[-1]]).argmin(axis=0))
    return np.stack(labels[::-1], axis=1)


def chains() -> Iterator[Row]:
    """A batch of chains beside a numpy Viterbi that is vectorised over the batch (cases, nodes, labels)."""
    rng = np.random.default_rng(0)
    for shape in [(4000, 25, 12), (200, 200, 30)]:
        unary, table = rng.random(shape), rng.random(shape[2:] * 2)
        ours = functools.partial(mb.solve_batch, mb.Model.from_grid(unary[0], table), unary=unary)
        assert np.array_equal(ours().assignments, viterbi(unary, table))
        yield beside(str(shape), ours, functools.partial(viterbi, unary, table))


def cut_each(unary: np.ndarray, weight: float) -> np.ndarray:
    """The edges are built once, and copied for each case."""
    import maxflow

    empty = maxflow.Graph[float]()
    nodes = empty.add_grid_nodes(unary.shape[1:3])
    empty.add_grid_edges(nodes, weight, np.array([[0, 0, 0], [0, 0, 1], [0, 1, 0]]), symmetric=True)
    labels = np.empty(unary.shape[:3], bool)
    for case, costs in enumerate(unary):
        graph = empty.copy()
        graph.add_grid_tedges(nodes, costs[..., 1], costs[..., 0])
        graph.maxflow()
        labels[case] = graph.get_grid_segments(nodes)
    return labels


def grids() -> Iterator[Row]:
    """A batch of binary grids beside a loop over PyMaxflow (cases, side, smoothness)."""
    rng = np.random.default_rng(0)
    for cases, side, weight in [(1000, 10, 0.5), (1000, 10, 1.5), (100, 50, 0.5)]:
        unary = rng.normal(size=(cases, side, side, 2))
        ours = functools.partial(mb.solve_batch, mb.Model.from_grid(unary[0], POTTS, weight), unary=unary)
        assert np.array_equal(ours().to_grids(), cut_each(unary, weight))
        yield beside(str((cases, side, weight)), ours, functools.partial(cut_each, unary, weight))


def networks() -> Iterator[Row]:
    """1,000 sampled cases, with a quarter of the variables observed in each, beside pyAgrum's MPE."""
    for path in filter(None, os.environ.get("MAPBENCH_NETWORKS", "").split(os.pathsep)):
        yield network(path)


def network(path: str, cases: int = 1000) -> Row:
    import pyagrum

    model, rng = mb.read(path), np.random.default_rng(0)
    names, states = model.variable_names, model.state_names
    rows = [
        {names[v]: states[v][label] for v, label in enumerate(labels) if rng.random() < 0.25}
        for labels in mb.sample(model, cases).tolist()
    ]
    engine = pyagrum.LazyPropagation(peer_network := pyagrum.loadBN(path))
    assert peer_network.size() == len(names)

    def answer(row: dict[str, str]) -> Any:
        engine.setEvidence(row)
        try:
            return engine.mpe()
        except pyagrum.GumException:  # Version 3.3.1 fails on many cases; their time counts as it is.
            return None

    ours = functools.partial(mb.solve_batch, model, evidence=pd.DataFrame(rows))
    batch, found = ours(), []
    row = beside(Path(path).name, ours, lambda: found.append([answer(row) for row in rows]), repeats=1)
    assert batch.counts() == {"optimal": cases}
    for energy, labels in zip(batch.energies, found[0], strict=True):
        if labels is not None:
            assert energy <= model.energy([labels[name] for name in names]) + 1e-6
    return row | {"its failures": sum(labels is None for labels in found[0])}


def strokes() -> Iterator[Row]:
    """The median of 40 strokes of 100 pixels on a 512×512 segmentation (image, noise, smoothness)."""
    for case in [("camera", 0.1, 1.0), ("astronaut", 0.2, 5.0)]:
        yield {"instance": ", ".join(map(str, case)), **stroke_times(segmentation(*case))}


def stroke_times(grid: Grid) -> Row:
    graph, nodes = graph_builder(grid)()
    graph.maxflow()
    model, unary, rng = grid.model(), grid.unary.reshape(-1, 2).copy(), np.random.default_rng(0)
    session, seconds = mb.Session(model), []
    session.solve()
    for _ in range(40):
        row, column = rng.integers(490, size=2)
        pixels = nodes[row : row + 5, column : column + 20].ravel()
        costs = np.tile(rng.permutation([0, 100.0]), (100, 1))
        change, unary[pixels] = costs - unary[pixels], costs
        began = time.perf_counter()
        session.set_unary(pixels, costs)
        result = session.solve()
        between = time.perf_counter()
        graph.add_grid_tedges(pixels, change[:, 1], change[:, 0])
        graph.mark_grid_nodes(pixels)
        graph.maxflow(reuse_trees=True)
        flowed = time.perf_counter()
        labels = graph.get_grid_segments(nodes)
        seconds.append((between - began, time.perf_counter() - between, flowed - between))
    assert result.status == "optimal"
    assert abs(result.energy - session.model.energy(labels)) <= result.tolerance
    ours, theirs, flow_alone = np.median(seconds, axis=0).tolist()
    fresh = best_seconds(lambda: mb.solve(session.model, "mincut"))
    times = {"our seconds": ours, "PyMaxflow's": theirs, "without reading its labels": flow_alone}
    return times | {"fresh mincut / ours": fresh / ours, "ours / PyMaxflow": ours / theirs}


def small() -> Iterator[Row]:
    """One solve of a small model. This part also runs on older versions, to compare."""
    rng = np.random.default_rng(0)
    chain = mb.Model.from_grid(rng.random((25, 12)), rng.random((12, 12)))
    grid = mb.Model.from_grid(rng.normal(size=(10, 10, 2)), POTTS, 0.5)
    for name, model, own in [("chain, 25 × 12", chain, "elimination"), ("cut, 10 × 10", grid, "mincut")]:
        for solver in ("auto", own):
            seconds = best_seconds(functools.partial(mb.solve, model, solver), 500)
            yield {"model": name, "solver": solver, "microseconds": round(1e6 * seconds)}


if __name__ == "__main__":
    run_chosen(__doc__, {part.__name__: part for part in (chains, grids, networks, strokes, small)})
