"""loc, auto, annealing and elimination on spin glasses. Races with dwave-samplers use one thread."""

import statistics
import time
from collections.abc import Iterator

import numpy as np
from common import Row, best_seconds, run_chosen, seconds_to

import mapbench as mb
from mapbench.solvers.outside.dwave import labels_in


def dwave_annealing(model: mb.Model, sweeps: int) -> mb.Result:
    """The better of its two temperature ranges, with the time of that one alone."""
    runs = (
        mb.solve(model, "dwave-samplers", sweeps=sweeps, beta_range=betas, seed=1, time_limit=None)
        for betas in ("default", "tuned")
    )
    return min(runs, key=lambda result: result.energy)


def described(peer: mb.Result) -> str:
    return f"{peer.energy:.1f} ({peer.details['beta_range']})"


def race(name: str, model: mb.Model, solver: str, sweeps: int) -> Row:
    peer = dwave_annealing(model, sweeps)
    runs = [
        mb.solve(model, solver, threads=1, seed=seed, time_limit=min(peer.seconds / 8, 2))
        for seed in range(3)
    ]
    seconds = statistics.median(seconds_to(result, peer.energy) for result in runs)
    return {
        "instance": name,
        "annealing's energy": described(peer),
        "its seconds": peer.seconds,
        "our seconds": seconds,
        "speed-up": peer.seconds / seconds,
    }


def loc() -> Iterator[Row]:
    """Default loc to the energy of 10,000 sweeps: Ising, α = 8, 200×200 (median of 3 seeds)."""
    for seed in (1, 2, 3):
        yield race(
            f"seed {seed}", mb.generate("grid", "ising", shape=(200, 200), alpha=8, seed=seed), "loc", 10_000
        )


def auto() -> Iterator[Row]:
    """auto to the energy of 3,000 sweeps: Gaussian spin glasses with fields of 0.1 (median of 3 seeds)."""
    yield race("grid 1000×1000", mb.generate("grid", "gaussian", shape=(1000, 1000), seed=2), "auto", 3000)
    for separation in (0.7, 0.01):
        graph = mb.generate("geometric", "gaussian", n=200_000, degree=5, separation=separation, seed=2)
        yield race(f"geometric 200,000, separation {separation}", graph, "auto", 3000)


def annealing() -> Iterator[Row]:
    """Sweeps a second, over 1,000 sweeps with each side's own schedule."""
    for name, model in {
        "Ising 200×200": mb.generate("grid", "ising", shape=(200, 200), alpha=8),
        "Gaussian 200×200": mb.generate("grid", "gaussian", shape=(200, 200)),
        "±J 20×20×20": mb.generate("torus", "pm-j", shape=(20, 20, 20)),
        "Gaussian, 2,000 nodes of degree 30": mb.generate("expander", "gaussian", n=2000, degree=30),
    }.items():
        peer, ours = dwave_annealing(model, 1000), mb.solve(model, "annealing", sweeps=1000)
        rates = {"ours": round(1000 / ours.seconds), "dwave-samplers": round(1000 / peer.seconds)}
        energies = {"our energy": f"{ours.energy:.1f}", "its energy": described(peer)}
        yield {"instance": name, **rates, "speed-up": peer.seconds / ours.seconds, **energies}


def elimination() -> Iterator[Row]:
    """elimination, order search included, beside the tree-decomposition solver given our order."""
    from dwave.samplers import TreeDecompositionSolver

    for width in (15, 17, 20, 22):
        model = mb.generate("grid", "gaussian", shape=(width, width))
        bqm, plan = model.to_dimod("SPIN"), mb.forecast(model)
        ours = best_seconds(lambda model=model: mb.solve(model, "elimination", threads=1), repeats=1)
        began = time.perf_counter()
        samples = TreeDecompositionSolver().sample(bqm, elimination_order=plan.order.tolist())
        theirs = time.perf_counter() - began
        same = abs(model.energy(labels_in(samples)) - mb.solve(model, "elimination").energy) < 1e-9
        yield {
            "grid": f"{width}×{width}",
            "width": plan.width,
            "same optimum": same,
            "our seconds": ours,
            "its seconds": theirs,
            "speed-up": theirs / ours,
        }


def proofs() -> Iterator[Row]:
    """auto on every core, on fresh instances like the UAI 80×80 grids and the Gset tori."""
    for family, coupling, seed in (
        ("grid", 2, 11),
        ("grid", 10, 12),
        ("torus", 10, 13),
        ("torus", 15, 14),
        ("torus", 15, 15),
    ):
        edges, rng = mb.generators.generate_graph(family, shape=(80, 80)).edges, np.random.default_rng(seed)
        model = mb.Model.from_ising(
            rng.uniform(-1, 1, 6400), edges, rng.uniform(-coupling, coupling, len(edges))
        )
        result = mb.solve(model, time_limit=10, certificate=True)
        began = time.perf_counter()
        checked = {
            "verify": mb.verify(model, result.certificate).status,
            "verify s": time.perf_counter() - began,
        }
        yield {"instance": f"{family} 80×80, couplings to {coupling}", **_reached(result), **checked}


def tori() -> Iterator[Row]:
    """Proofs of large tori, in 60 s on every core."""
    for potential, shape, seed in [
        ("gaussian", (200, 200), 0),
        ("gaussian", (500, 500), 0),
        ("gaussian", (500, 500), 1),
        ("pm-j", (100, 200), 1),
    ]:
        result = mb.solve(mb.generate("torus", potential, shape=shape, seed=seed), time_limit=60)
        yield {"instance": f"{potential} {shape[0]}×{shape[1]}, seed {seed}", **_reached(result)}


def _reached(result: mb.Result) -> Row:
    proof = result.seconds if result.status == "optimal" else f"gap {result.gap:.3g}"
    return {"s to final energy": seconds_to(result, result.energy + 1e-6), "s to proof": proof}


if __name__ == "__main__":
    run_chosen(
        __doc__,
        {part.__name__: part for part in (loc, auto, annealing, elimination, proofs, tori)},
    )
