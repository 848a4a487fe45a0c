"""loc on one thread and on every core: whole calls to `solve`, whose results must be the same."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from common import Row, best_seconds, run_chosen

import mapbench as mb

REGIONS: list[dict[str, Any]] = [
    {},
    {"radius": 1},
    {"radius": 2},
    {"radius": 3},
    {"phi": 0.3, "K": 8},
    {"radius": 8, "iterations": 20_000},
    {"radius": 11, "iterations": 500},
    {"radius": 16, "iterations": 500},
]


def compare(name: str, model: mb.Model, options: dict[str, Any], repeats: int) -> Row:
    solves = [
        functools.partial(mb.solve, model, "loc", threads=threads, time_limit=None, **options)
        for threads in (1, None)
    ]
    one, every = (solve() for solve in solves)
    alone, together = (best_seconds(solve, repeats) for solve in solves)
    return {
        "instance": name,
        "options": ", ".join(f"{key}={value}" for key, value in options.items()) or "default",
        "same run": np.array_equal(one.assignment, every.assignment)
        and (one.lower_bound, one.details) == (every.lower_bound, every.details),
        "one thread, s": alone,
        "every core, s": together,
        "speed-up": alone / together,
    }


def regions() -> Iterator[Row]:
    """A 400×400 Gaussian spin glass. The target on two cores is 1.6."""
    model = mb.generate("grid", "gaussian", shape=(400, 400))
    for options in REGIONS:
        yield compare("grid 400×400", model, options, repeats=1)


def graphs() -> Iterator[Row]:
    """Default options. Small models and expanders stay on one thread, and must be no slower."""
    for family, parameters, repeats in [
        ("grid", {"shape": (10, 10)}, 50),
        ("grid", {"shape": (100, 100)}, 3),
        ("grid", {"shape": (150, 150)}, 3),
        ("torus", {"shape": (35, 35, 35)}, 1),
        ("geometric", {"n": 50_000}, 1),
        ("expander", {"n": 20_000}, 1),
    ]:
        yield compare(f"{family} {parameters}", mb.generate(family, "gaussian", **parameters), {}, repeats)


if __name__ == "__main__":
    run_chosen(__doc__, {"regions": regions, "graphs": graphs})
