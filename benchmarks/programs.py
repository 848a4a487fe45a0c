"""Proofs by cliques and clauses, beside toulbar2, RC2 and a direct CP-SAT model."""

import argparse
import csv
import re
import time
from collections.abc import Iterator
from pathlib import Path

from common import Row, print_table
from direct_cpsat import DirectCpSat

import mapbench as mb

SOLVERS = {
    "auto": "auto",
    "cpsat": "cpsat",
    "milp": "milp",
    "direct": DirectCpSat(),
    "toulbar2": "toulbar2",
    "vac": mb.solver("toulbar2", method="vac"),
    "rc2": "rc2",
}


def outcome(model: mb.Model, solver: str, arguments: argparse.Namespace) -> str:
    try:
        result = mb.solve(
            model, SOLVERS[solver], time_limit=arguments.time_limit, threads=1, seed=arguments.seed
        )
    except mb.UnsupportedModelError:
        return "-"
    if result.assignment is None:
        return "no answer"
    return (
        f"{result.seconds:.2f} s" if result.status == "optimal" else f"{result.gap / abs(result.energy):.2%}"
    )


def hardcore(arguments: argparse.Namespace) -> Iterator[Row]:
    """The hardcore model on geometric graphs is to have a checked gap of 0.2% in 10 s on two threads."""
    for nodes, degree, seed in [(20_000, 6, 5), (20_000, 6, 6 + arguments.seed), (200_000, 6, 5)]:
        model = mb.generate("geometric", "hardcore", n=nodes, degree=degree, seed=seed)
        result = mb.solve(model, time_limit=10, threads=2, certificate=True, seed=arguments.seed)
        began = time.perf_counter()
        checked = mb.verify(model, result.certificate)
        yield {
            "nodes": nodes,
            "seed": seed,
            "checked gap": f"{1 - checked.energy / checked.lower_bound:.3%}" if checked.valid else "rejected",
            "s to check": time.perf_counter() - began,
            "status": result.status,
        }


def files(arguments: argparse.Namespace) -> Iterator[Row]:
    """Seconds to the proof on one thread, or else the gap. SPOT5 is to take 5 s by auto and by cpsat."""
    with arguments.references.open(newline="") as file:
        for case in csv.DictReader(file):
            if re.search(arguments.match, case["file"]):
                model = mb.read(arguments.references.parent / case["file"])
                outcomes = {name: outcome(model, name, arguments) for name in arguments.solver or SOLVERS}
                yield {"instance": Path(case["file"]).name} | outcomes


if __name__ == "__main__":
    parts = {part.__name__: part for part in (hardcore, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(parts), action="append", help="repeatable; default: all")
    parser.add_argument("--solver", choices=list(SOLVERS), action="append", help="repeatable; default: all")
    parser.add_argument("--references", type=Path, help="a CSV file with the column file")
    parser.add_argument(
        "--match", default="^(spot5|maxsat|auctions)/", help="a regular expression for its files"
    )
    parser.add_argument("--time-limit", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for chosen in given.only or [name for name in parts if name != "files" or given.references]:
        print_table(parts[chosen].__doc__ or chosen, parts[chosen](given))
