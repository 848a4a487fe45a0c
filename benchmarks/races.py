"""auto against the peer that suits each family, on one thread: how much sooner it has its final energy.

REFERENCES is a CSV file with the columns file, energy and maybe tolerance, and paths relative to it. Its
max-cut files race dwave-samplers' annealing, and its WCSP and UAI files toulbar2 in three settings. Generated
models do likewise, and QUBOs race tabu search. The solvers never see the reference values.
"""

import argparse
import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path

import generated
from common import Row, print_table, seconds_to

import mapbench as mb

QUBOS = {
    "dense 500": lambda seed: generated.dense_qubo(500, seed),
    "dense 1,000": lambda seed: generated.dense_qubo(1000, seed),
    "dense 3,000": lambda seed: generated.dense_qubo(3000, seed),
    "half-dense 2,000": lambda seed: generated.dense_qubo(2000, seed, density=0.5),
    "choose 20 of 200": lambda seed: generated.choose_k(200, seed),
    "choose 100 of 1,000": lambda seed: generated.choose_k(1000, seed),
    "assignment 30×30": lambda seed: generated.assignment(30, seed),
    "independent set 1,000": lambda seed: generated.independent_set(1000, seed),
}
GLASSES = {
    "random ±1, 4,000 of degree 6": lambda seed: mb.generate("expander", "pm-j", n=4000, degree=6, seed=seed),
    "random ±1, 1,500 of degree 24": lambda seed: mb.generate(
        "expander", "pm-j", n=1500, degree=24, seed=seed
    ),
    "3D ±1, 13³": lambda seed: mb.generate("torus", "pm-j", shape=(13, 13, 13), seed=seed),
    "3D Gaussian, 16³": lambda seed: mb.generate("torus", "gaussian", shape=(16, 16, 16), field=0, seed=seed),
}
LABELLED = {name: generated.FAMILIES[name] for name in ("colouring", "expander, 30 labels")}
ANNEALING = [("dwave-samplers", {})]
TABU = [("dwave-samplers", {"method": "tabu"})]
TOULBAR2 = [("toulbar2", {"method": method}) for method in ("default", "vac", "vns")]


def race(
    model: mb.Model, peers: list[tuple[str, dict]], reference: float, arguments: argparse.Namespace
) -> Row:
    limits = {"time_limit": arguments.time_limit, "threads": 1, "seed": arguments.seed}
    runs = [(mb.solve(model, name, **limits, **options), options) for name, options in peers]
    peer, options = min(runs, key=lambda run: (run[0].energy, seconds_to(run[0], run[0].energy)))
    ours, theirs = mb.solve(model, **limits), seconds_to(peer, peer.energy)
    sooner = seconds_to(ours, peer.energy + ours.tolerance)
    reference = min(ours.energy, peer.energy) if math.isnan(reference) else reference
    return {
        "our gap": f"{(ours.energy - reference) / abs(reference):.3%}",
        "s to reference": seconds_to(ours, reference + ours.tolerance),
        "peer's gap": f"{(peer.energy - reference) / abs(reference):.3%}",
        "its setting": options.get("method") or peer.details["beta_range"],
        "its s": theirs,
        "our s to that": sooner,
        "times sooner": theirs / sooner,
    }


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    with arguments.references.open(newline="") as file:
        for case in csv.DictReader(file):
            kind = re.search(r"\.(mc|wcsp|uai)\b", case["file"])
            if kind and re.search(arguments.match, case["file"]):
                model, peers = (
                    mb.read(arguments.references.parent / case["file"]),
                    ANNEALING if kind[1] == "mc" else TOULBAR2,
                )
                reference = float(case["energy"]) + float(case.get("tolerance") or 0)
                yield {"instance": Path(case["file"]).name} | race(model, peers, reference, arguments)
    for models, peers in ((QUBOS, TABU), (GLASSES, ANNEALING), (LABELLED, TOULBAR2)):
        for name, model_of in models.items():
            if re.search(arguments.match, f"generated/{name}"):
                yield {"instance": name} | race(model_of(arguments.seed), peers, math.nan, arguments)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("references", type=Path, metavar="REFERENCES")
    parser.add_argument("--match", default="", help="a regular expression for the files, or generated/NAME")
    parser.add_argument("--time-limit", type=float, default=10)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    print_table(f"A limit of {arguments.time_limit:g} s.", rows(arguments))
