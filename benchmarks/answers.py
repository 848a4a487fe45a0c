"""Many answers from one model, beside the cost of one."""

import itertools
from collections.abc import Iterator

import numpy as np
from common import Row, best_seconds, run_chosen

import mapbench as mb


def chain(labels: int, shared: bool = False) -> mb.Model:
    rng = np.random.default_rng(0)
    tables = rng.normal(size=(labels, labels) if shared else (999, labels, labels))
    return mb.Model.from_costs(rng.normal(size=(1000, labels)), list(itertools.pairwise(range(1000))), tables)


def best() -> Iterator[Row]:
    """The 100 best of a chain of 1,000 nodes. Target: at most 20 times one solve."""
    for labels, shared in itertools.product((2, 5, 12, 50), (True, False)):
        model = chain(labels, shared)
        one = best_seconds(lambda model=model: mb.solve(model), 20)
        many = best_seconds(lambda model=model: mb.best_k(model, 100), 20)
        proved = sum(result.status == "optimal" for result in mb.best_k(model, 100))
        case = {"labels": labels, "tables": "shared" if shared else "one an edge", "proved": proved}
        yield case | {"solve (ms)": 1e3 * one, "best_k (ms)": 1e3 * many, "ratio": many / one}


def harder() -> Iterator[Row]:
    """The 10 best with a distance, or of a wide model, within 20 s."""
    grid = mb.generate("grid", "gaussian", shape=(40, 40))
    for name, model, distance in (("chain", chain(5), 20), ("grid 40x40", grid, 1), ("grid 40x40", grid, 20)):
        results = mb.best_k(model, 10, min_distance=distance, time_limit=20)
        proved = sum(result.status == "optimal" for result in results)
        case = {"model": name, "distance": distance, "found": len(results), "proved": proved}
        yield case | {"last gap": results[-1].gap, "seconds": results[-1].seconds}


def samples() -> Iterator[Row]:
    """1,000 samples of a chain of 1,000 nodes, beside forward filtering and backward sampling in numpy."""
    for labels in (2, 12):
        model = chain(labels)

        def by_numpy(model: mb.Model = model) -> None:
            rng, forward = np.random.default_rng(0), [np.exp(-model.table(0))]
            links = [np.exp(-model.table(1000 + edge)) for edge in range(999)]
            for node, link in enumerate(links, 1):
                forward.append(forward[-1] / forward[-1].sum() @ link * np.exp(-model.table(node)))
            drawn = np.zeros((1001, 1000), np.int64)
            for node, link in reversed(list(enumerate([*links, np.ones((len(forward[0]), 1))]))):
                tallies = np.cumsum(forward[node] * link.T, axis=1)[drawn[node + 1]]
                drawn[node] = (tallies < rng.random((1000, 1)) * tallies[:, -1:]).sum(axis=1)

        ours, theirs = best_seconds(lambda model=model: mb.sample(model, 1000)), best_seconds(by_numpy)
        yield {
            "labels": labels,
            "sample (ms)": 1e3 * ours,
            "numpy (ms)": 1e3 * theirs,
            "ratio": ours / theirs,
        }


if __name__ == "__main__":
    run_chosen(__doc__, {"best": best, "harder": harder, "samples": samples})
