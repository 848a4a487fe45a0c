"""auto and marginal_map on public instances with known values, beside toulbar2.

REFERENCES is a CSV file with the columns file, evidence, query, task (map or mmap), energy, tolerance
and known (optimal or best known), and optionally uai2022_1h_log10. Paths are relative to it, and files
in a folder named maxcut are edge lists. The solvers never see the reference values.
"""

import argparse
import csv
import math
import multiprocessing
import re
import tempfile
import time
from pathlib import Path

from common import Row, print_table, seconds_to

import mapbench as mb

TOULBAR2_SETTINGS = {"VAC": {"vac": 1}, "VNS": {"vns": -1}}


def load(folder: Path, case: dict[str, str]) -> mb.Model:
    evidence = folder / case["evidence"] if case["evidence"] else None
    return mb.read(
        folder / case["file"], evidence=evidence, format="maxcut" if "maxcut/" in case["file"] else None
    )


def _toulbar2(path: str, settings: dict[str, int], seconds: int) -> tuple[list[int] | None, bool, float]:
    import pytoulbar2

    began = time.perf_counter()
    problem = pytoulbar2.CFN(resolution=7, verbose=-1, **settings)
    problem.Read(path)
    answer = problem.Solve(timeLimit=seconds)
    return answer and list(answer[0]), problem.Limit is None, time.perf_counter() - began


def toulbar2(model: mb.Model, seconds: int) -> Row:
    """The better energy of its two strong settings, re-scored, and its quicker proof."""
    energies, proofs = [math.inf], [math.inf]
    with tempfile.TemporaryDirectory() as folder:
        mb.write(model, path := f"{folder}/model.cfn")
        for settings in TOULBAR2_SETTINGS.values():
            # Its options are process-wide.
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                try:
                    labels, complete, spent = pool.apply_async(_toulbar2, (path, settings, seconds)).get(
                        2 * seconds + 10
                    )
                except multiprocessing.TimeoutError:
                    continue
            if labels:
                energies.append(model.energy(labels))
                proofs.append(spent if complete and spent < seconds else math.inf)
    return {"energy": min(energies), "proof": min(proofs)}


def measure(folder: Path, case: dict[str, str], arguments: argparse.Namespace) -> Row:
    model, reference = load(folder, case), float(case["energy"])
    limits = {"time_limit": arguments.time_limit, "seed": arguments.seed}
    if case["task"] == "mmap":
        result = mb.marginal_map(model, mb.formats.read_query(folder / case["query"], model), **limits)
    else:
        result = mb.solve(model, certificate=arguments.certify, **limits)
    row: Row = {
        "instance": Path(case["file"]).name,
        "energy - reference": f"{result.energy - reference:+.4f}",
        "s to reference": seconds_to(result, reference + float(case["tolerance"])),
        "s to proof": result.seconds if result.status == "optimal" else "-",
        "gap": result.gap if result.status != "optimal" else "-",
    }
    if result.lower_bound > reference + float(case["tolerance"]):
        row["fault"] = "the bound is above the reference"
    if "maxcut/" in case["file"]:
        row["s to 0.05%"] = seconds_to(result, reference + 5e-4 * abs(reference))
    if case["task"] == "mmap":
        row["exact sum"] = result.details["energy_is_exact"]
    if result.certificate:
        if record := case.get("uai2022_1h_log10"):
            # Published to one decimal.
            row["s to 1 h record"] = seconds_to(result, -(float(record) - 0.05) * math.log(10))
        began = time.perf_counter()
        row |= {
            "verify": mb.verify(model, result.certificate).status,
            "verify s": time.perf_counter() - began,
        }
    if arguments.toulbar2:
        peer = toulbar2(model, math.ceil(arguments.time_limit))
        row |= {"toulbar2 - reference": f"{peer['energy'] - reference:+.4f}", "its s to proof": peer["proof"]}
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("references", type=Path, metavar="REFERENCES")
    parser.add_argument("--match", default="", help="a regular expression for the files to run")
    parser.add_argument("--time-limit", type=float, default=20)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--certify", action="store_true", help="ask for certificates, and verify them")
    parser.add_argument("--toulbar2", action="store_true", help="run it too, with VAC and with VNS")
    arguments = parser.parse_args()
    with arguments.references.open(newline="") as file:
        cases = [case for case in csv.DictReader(file) if re.search(arguments.match, case["file"])]
    rows = (measure(arguments.references.parent, case, arguments) for case in cases)
    print_table(f"A limit of {arguments.time_limit:g} s.", rows)


if __name__ == "__main__":
    main()
