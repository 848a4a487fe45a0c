"""auto on one thread and on two: the time to the best known value, and the gain from the second thread.

REFERENCES is a CSV file with the columns file and energy, and paths relative to it. The solver never sees
its values: a run is ended from outside once it has the energy that is waited for.
"""

import argparse
import contextlib
import csv
import math
import re
import statistics
from pathlib import Path

from common import Row, print_table

import mapbench as mb

LIMIT, SEEDS, USUAL_SECONDS = 60, 3, 2


class Enough(Exception):
    pass


def run_until(model: mb.Model, energy: float, seconds: float, threads: int, seed: int) -> tuple[float, float]:
    """The lowest energy, and when it came."""
    best = (math.inf, math.inf)

    def watch(row: mb.result.TraceRow) -> None:
        nonlocal best
        best = min(best, (row.energy, row.seconds))
        if row.energy <= energy:
            raise Enough

    with contextlib.suppress(Enough):
        mb.solve(model, time_limit=seconds, threads=threads, seed=seed, progress=watch)
    return best


def best_known(model: mb.Model, reference: float, seed: int) -> Row:
    """60 s on two threads."""
    energy, seconds = run_until(model, reference, LIMIT, 2, seed)
    return {"gap": f"{(energy - reference) / abs(reference):.3%}", "s to that": seconds}


def speed_up(model: mb.Model, reference: float, seed: int) -> Row:
    """Median seconds, on fresh seeds, to what one thread usually has after 2 s."""
    seeds = range(seed, seed + 2 * SEEDS)
    value = statistics.median(run_until(model, reference, USUAL_SECONDS, 1, s)[0] for s in seeds[:SEEDS])
    one, two = (
        statistics.median(seconds if energy <= value else 3 * USUAL_SECONDS for energy, seconds in runs)
        for runs in (
            [run_until(model, value, 3 * USUAL_SECONDS, t, s) for s in seeds[SEEDS:]] for t in (1, 2)
        )
    )
    return {"one thread": one, "two": two, "speed-up": one / two}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (best_known, speed_up)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("references", type=Path, metavar="REFERENCES")
    parser.add_argument("--match", default="", help="a regular expression for the files to run")
    parser.add_argument("--only", choices=list(parts), action="append", help="repeatable; default: all")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    with given.references.open(newline="") as file:
        cases = [case for case in csv.DictReader(file) if re.search(given.match, case["file"])]
    for part in map(parts.get, given.only or parts):
        rows = (
            {"instance": Path(case["file"]).name}
            | part(mb.read(given.references.parent / case["file"]), float(case["energy"]), given.seed)
            for case in cases
        )
        print_table(part.__doc__, rows)
