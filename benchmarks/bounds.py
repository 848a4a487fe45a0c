"""auto on max-cut files: checked bounds on large ones, and proofs of small dense ones beside exact peers.

REFERENCES is a CSV file with the columns file, energy and relaxation (the basic SDP's value), and paths
relative to it. Fresh instances of the same families follow its rows. The solvers never see its values.
"""

import argparse
import csv
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import generated
import numpy as np
from common import Row, print_table

import mapbench as mb
from mapbench.certificates.checker import Verification

MOST_PROVED = 300
"""Variables. Larger models are only bounded."""


def random_cut(size: int, density: float, weights: range, seed: int) -> mb.Model:
    rng, edges = np.random.default_rng(seed), np.transpose(np.triu_indices(size, 1))
    edges = edges[rng.random(len(edges)) < density]
    return mb.Model.from_costs(np.zeros((size, 2)), edges, np.eye(2) - 1, rng.choice(weights, len(edges)))


FRESH: dict[str, Callable[[int], mb.Model]] = {
    "fresh g05 100": partial(random_cut, 100, 0.5, range(1, 2)),
    "fresh pm1d 100": partial(random_cut, 100, 0.99, range(-1, 2)),
    "fresh w09 100": partial(random_cut, 100, 0.9, range(-10, 11)),
    "fresh pw09 100": partial(random_cut, 100, 0.9, range(1, 11)),
    "fresh qubo 120": partial(generated.dense_qubo, 120, density=0.8),
    "fresh gset 7,000": lambda seed: mb.generate("expander", "pm-j", n=7000, degree=5, seed=seed),
    "fresh qubo 2,500": partial(generated.dense_qubo, 2500, density=0.1),
}


def checked(model: mb.Model, **limits: float) -> tuple[mb.Result, Verification, Row]:
    result = mb.solve(model, certificate=True, **limits)
    with tempfile.TemporaryDirectory() as folder:
        result.certificate.save(path := Path(folder) / "proof.json")
        began = time.perf_counter()
        verification = mb.verify(model, path)
        cost = {"verify s": time.perf_counter() - began, "certificate MB": path.stat().st_size / 1e6}
    return result, verification, cost


def seconds_to_proof(result: mb.Result) -> object:
    return result.seconds if result.status == "optimal" else f"gap {result.gap:.3g}"


def bound_row(model: mb.Model, relaxation: float | None, arguments: argparse.Namespace) -> Row:
    result, verification, cost = checked(model, time_limit=10, threads=2, seed=arguments.seed)
    relaxation = relaxation or mb.solve(model, "sdp", max_nodes=0).lower_bound
    enough = relaxation - 0.002 * abs(relaxation)
    return {
        "checked bound": f"{verification.lower_bound:.1f}",
        "weaker than the relaxation": f"{(relaxation - verification.lower_bound) / abs(relaxation):+.3%}",
        "s to 0.2%": next((row.seconds for row in result.trace if row.lower_bound >= enough), "-"),
        **cost,
    }


def proof_row(model: mb.Model, _: float | None, arguments: argparse.Namespace) -> Row:
    limits = {"time_limit": 35, "threads": 1, "seed": arguments.seed}
    row = {f"{name} s": seconds_to_proof(mb.solve(model, name, **limits)) for name in arguments.solvers}
    result, verification, cost = checked(model, **limits)
    return row | {"certified s": seconds_to_proof(result), "verify": verification.status, **cost}


def cases(arguments: argparse.Namespace) -> Iterator[tuple[str, mb.Model, float | None]]:
    with arguments.references.open(newline="") as file:
        for case in csv.DictReader(file):
            if ".mc" in case["file"] and case["relaxation"] and re.search(arguments.match, case["file"]):
                model = mb.read(arguments.references.parent / case["file"])
                yield Path(case["file"]).name, model, float(case["relaxation"])
    for name, make in FRESH.items():
        if re.search(arguments.match, name):
            yield name, make(arguments.seed), None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("references", type=Path, metavar="REFERENCES")
    parser.add_argument("--match", default="", help="a regular expression for the rows to run")
    parser.add_argument(
        "--solvers", nargs="+", default=["auto", "sdp", "toulbar2", "cpsat"], help="for proofs"
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    tables: dict[Callable[..., Row], list[Row]] = {bound_row: [], proof_row: []}
    for name, model, relaxation in cases(arguments):
        measure = proof_row if model.num_variables <= MOST_PROVED else bound_row
        tables[measure].append({"instance": name} | measure(model, relaxation, arguments))
    titles = "Bounds in 10 s on two threads.", "Proofs in 35 s on one thread."
    for title, rows in zip(titles, tables.values(), strict=True):
        if rows:
            print_table(title, rows)


if __name__ == "__main__":
    main()
