"""Models with constraints, on one thread: auto beside the same model as penalties, and beside CP-SAT."""

import argparse
import csv
import math
import re
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import generated
import numpy as np
from common import Row, print_table, seconds_to
from ortools.sat.python import cp_model
from scipy.optimize import linear_sum_assignment

import mapbench as mb

NO_TABLE = np.zeros((2, 2))


def binary(costs: np.ndarray) -> mb.Model:
    return mb.Model.from_costs(np.outer(costs, [0, 1]), [], NO_TABLE)


def count(variables: np.ndarray, lower: int | None, upper: int | None) -> mb.Linear:
    return mb.Linear({(v, 1): 1 for v in variables.tolist()}, lower, upper)


def assignments(arguments: argparse.Namespace) -> Iterator[Row]:
    """A 100×100 assignment is to be proved in 3 s."""
    side = 100
    costs, cells = np.random.default_rng(arguments.seed).integers(1, 1000, (side, side)), np.arange(side**2)
    lines = [*cells.reshape(side, side), *cells.reshape(side, side).T]
    models = {
        "all different": mb.Model.from_factors(
            [side] * side, [((v,), costs[v]) for v in range(side)]
        ).subject_to([mb.AllDifferent(range(side))]),
        "one-hot": binary(costs.ravel()).subject_to(count(line, 1, 1) for line in lines),
    }
    for name, model in models.items():
        result = mb.solve(model, **limits(arguments))
        above = result.energy - costs[linear_sum_assignment(costs)].sum()
        yield {"form": name, "status": result.status, "above scipy's": above, "seconds": result.seconds}


class Trace(cp_model.CpSolverSolutionCallback):
    seconds, energy = math.inf, math.inf

    def on_solution_callback(self) -> None:
        self.seconds, self.energy = self.wall_time, self.objective_value


def direct_cpsat(costs: np.ndarray, chosen: int, seconds: float) -> Trace:
    model, solver, trace = cp_model.CpModel(), cp_model.CpSolver(), Trace()
    taken, pairs = [model.new_bool_var("") for _ in costs], np.argwhere(costs)
    both = [model.new_bool_var("") for _ in pairs]
    for (i, j), product in zip(pairs, both, strict=True):
        model.add_multiplication_equality(product, [taken[i], taken[j]])
    model.add(sum(taken) == chosen)
    model.minimize(cp_model.LinearExpr.weighted_sum(both, costs[costs != 0].tolist()))
    solver.parameters.max_time_in_seconds, solver.parameters.num_workers = seconds, 1
    solver.solve(model, trace)
    return trace


def choices(arguments: argparse.Namespace) -> Iterator[Row]:
    """A tenth of the items under dense pair costs: each form's energy, and when it had that."""
    for size, seed in [(200, arguments.seed), (200, arguments.seed + 1), (1000, arguments.seed)]:
        costs = np.triu(np.random.default_rng(seed).integers(-100, 101, (size, size)), 1)
        model = mb.Model.from_qubo(costs).subject_to([count(np.arange(size), size // 10, size // 10)])
        row: Row = {"items": size}
        for name, form in {"constraint": model, "penalty": generated.choose_k(size, seed)}.items():
            result = mb.solve(form, **limits(arguments))
            row |= {name: f"{result.energy:.0f}", f"{name} s": seconds_to(result, result.energy)}
        if size <= 200:
            trace = direct_cpsat(costs, size // 10, arguments.time_limit)
            row |= {"CP-SAT": f"{trace.energy:.0f}", "CP-SAT s": trace.seconds}
        yield row


def clauses(arguments: argparse.Namespace) -> Iterator[Row]:
    """One long clause is to cost memory in proportion."""
    for size in (100, 1000, 10_000, 100_000):
        model = binary(np.random.default_rng(arguments.seed).integers(1, 10**6, size))
        clause = count(np.arange(size), 1, None)
        seconds = mb.solve(model.subject_to([clause]), **limits(arguments)).seconds
        tracemalloc.start()
        result = mb.solve(model.subject_to([clause]), **limits(arguments))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield {"literals": size, "status": result.status, "seconds": seconds, "bytes each": peak // size}


def files(arguments: argparse.Namespace) -> Iterator[Row]:
    """MaxSAT and auctions are to reach their references in 20 s."""
    with arguments.references.open(newline="") as file:
        for case in csv.DictReader(file):
            if re.search(arguments.match, case["file"]):
                result = mb.solve(mb.read(arguments.references.parent / case["file"]), **limits(arguments))
                yield {
                    "instance": Path(case["file"]).name,
                    "above": result.energy - float(case["energy"]),
                    "s to reference": seconds_to(result, float(case["energy"])),
                    "status": result.status,
                    "seconds": result.seconds,
                }


def limits(arguments: argparse.Namespace) -> dict[str, float]:
    return {"time_limit": arguments.time_limit, "threads": arguments.threads, "seed": arguments.seed}


if __name__ == "__main__":
    parts = {part.__name__: part for part in (assignments, choices, clauses, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=list(parts), action="append", help="repeatable; default: all")
    parser.add_argument("--references", type=Path, help="a CSV file with the columns file and energy")
    parser.add_argument("--match", default="^(maxsat|auctions)/", help="a regular expression for its files")
    parser.add_argument("--time-limit", type=float, default=5)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    for chosen in given.only or [name for name in parts if name != "files" or given.references]:
        print_table(parts[chosen].__doc__ or chosen, parts[chosen](given))
