"""auto, given three times as long, beside the best of our other solvers. All use one thread."""

import argparse
import contextlib
import re
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from common import Row, print_table
from generated import FAMILIES

import mapbench as mb
from mapbench.solvers.registry import OWN_SOLVERS

RIVALS = [name for name in OWN_SOLVERS if name != "auto"]


def best_rival(model: mb.Model, seconds: float, seed: int) -> tuple[float, str]:
    """What a solver finds after its limit does not count."""
    ends = []
    for name in RIVALS:
        with contextlib.suppress(mb.UnsupportedModelError):
            result = mb.solve(model, name, time_limit=seconds, threads=1, seed=seed)
            ends += [(row.energy, name) for row in result.trace if row.seconds <= 1.1 * seconds]
    return min(ends)


def measure(limits: list[float], seed: int, name: str) -> Row:
    model = FAMILIES[name](seed)
    row: Row = {"family": name, "variables": model.num_variables}
    mb.solve(model, time_limit=0.1, threads=1)  # Imports.
    for seconds in limits:
        energy, rival = best_rival(model, seconds, seed)
        ours = mb.solve(model, time_limit=3 * seconds, threads=1, seed=seed)
        lead = (
            0 if abs(energy - ours.energy) <= ours.tolerance else (energy - ours.energy) / (abs(energy) or 1)
        )
        row |= {
            f"best in {seconds:g} s": rival,
            f"lead in {3 * seconds:g} s": f"{lead:+.4%}" if lead else "tie",
        }
    return row


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, action="append", help="repeatable; default: 0.1 and 2")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--match", default="", help="a regular expression for the families to run")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    names = [name for name in FAMILIES if re.search(arguments.match, name)]
    with ProcessPoolExecutor(arguments.jobs) as pool:
        rows = pool.map(partial(measure, arguments.seconds or [0.1, 2], arguments.seed), names)
        print_table("auto's lead, as a share of the other's energy.", rows)
