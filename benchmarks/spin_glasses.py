"""loc, auto, annealing and elimination beside dwave-samplers, each on one thread."""

import statistics
from collections.abc import Iterator

from common import Row, as_bqm, best_seconds, dwave_annealing, labels_in, run_chosen, seconds_to

import mapbench as mb


def race(name: str, model: mb.Model, solver: str, sweeps: int) -> Row:
    peer = dwave_annealing(model, sweeps)
    runs = [mb.solve(model, solver, threads=1, seed=seed, time_limit=peer.seconds / 8) for seed in range(3)]
    seconds = statistics.median(seconds_to(result, peer.energy) for result in runs)
    return {
        "instance": name,
        "annealing's energy": f"{peer.energy:.1f} ({peer.schedule})",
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
    for seed in (1, 2):
        grid = mb.generate("grid", "gaussian", shape=(1000, 1000), seed=seed)
        yield race(f"grid 1000×1000, seed {seed}", grid, "auto", 3000)
    for seed, separation in ((1, 0.7), (2, 0.7), (1, 0.01)):
        graph = mb.generate("geometric", "gaussian", n=200_000, degree=5, separation=separation, seed=seed)
        yield race(f"geometric 200,000, separation {separation}, seed {seed}", graph, "auto", 3000)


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
        energies = {"our energy": f"{ours.energy:.1f}", "its energy": f"{peer.energy:.1f} ({peer.schedule})"}
        yield {"instance": name, **rates, "speed-up": peer.seconds / ours.seconds, **energies}


def elimination() -> Iterator[Row]:
    """elimination, order search included, beside the tree-decomposition solver given its best known order."""
    from dwave.samplers import TreeDecompositionSolver

    for width in (15, 17, 20, 22):
        model = mb.generate("grid", "gaussian", shape=(width, width))
        bqm, plan = as_bqm(model), mb.forecast(model)
        order = plan.order.tolist()

        def peer(bqm: object = bqm, order: list[int] = order) -> object:
            return TreeDecompositionSolver().sample(bqm, elimination_order=order)

        ours = best_seconds(lambda model=model: mb.solve(model, "elimination", threads=1), repeats=1)
        same = abs(model.energy(labels_in(peer())) - mb.solve(model, "elimination").energy) < 1e-9
        theirs = best_seconds(peer, repeats=1)
        yield {
            "grid": f"{width}×{width}",
            "width": plan.width,
            "same optimum": same,
            "our seconds": ours,
            "its seconds": theirs,
            "speed-up": theirs / ours,
        }


if __name__ == "__main__":
    run_chosen(__doc__, {"loc": loc, "auto": auto, "annealing": annealing, "elimination": elimination})
