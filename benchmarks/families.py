"""auto beside every other solver of the registry, on each kind of generated model."""

import math
from collections.abc import Iterator

from common import Row, run_chosen

import mapbench as mb

TIME_LIMIT = 2.0
RIVALS = ("loc", "elimination", "trws", "bp", "mincut", "expansion", "annealing", "cpsat")
CASES = [
    ("path", "random", {"n": 100_000, "labels": 5}),
    ("strip", "gaussian", {"length": 2000, "width": 12}),
    ("grid", "ising", {"shape": (200, 200), "alpha": 8}),
    ("grid", "hardcore", {"shape": (200, 200)}),
    ("grid", "potts", {"shape": (100, 100)}),
    ("grid", "random", {"shape": (50, 50), "labels": 5, "forbidden": 0.2}),
    ("torus", "pm-j", {"shape": (16, 16, 16)}),
    ("geometric", "hardcore", {"n": 4000, "degree": 7}),
    ("geometric", "truncated-linear", {"n": 10_000, "labels": 12}),
    ("sierpinski", "random", {"level": 9}),
    ("doubling", "gaussian", {"n": 10_000, "dimension": 2.5}),
    ("expander", "gaussian", {"n": 5000}),
    ("expander", "hardcore", {"n": 2000, "degree": 6}),
    ("expander", "random", {"n": 1000, "labels": 5}),
]


def described(result: mb.Result) -> str:
    return f"{result.energy:.7g}" + (
        f", proved in {result.seconds:.2f} s" if result.status == "optimal" else ""
    )


def families() -> Iterator[Row]:
    """The best energy in 2 s on every core; among equals, the quickest proof."""
    for family, potential, parameters in CASES:
        model, results = mb.generate(family, potential, seed=1, **parameters), []
        auto = mb.solve(model, time_limit=TIME_LIMIT)
        for name in RIVALS:
            try:
                results.append(mb.solve(model, name, time_limit=TIME_LIMIT))
            except mb.UnsupportedModelError:
                continue
        best = min(
            results, key=lambda r: (round(r.energy, 6), r.seconds if r.status == "optimal" else math.inf)
        )
        instance = f"{family}, {potential}, {model.num_variables:,} nodes"
        yield {
            "instance": instance,
            "auto": described(auto),
            "best other": f"{best.solver}: {described(best)}",
        }


if __name__ == "__main__":
    run_chosen(__doc__, {"families": families})
