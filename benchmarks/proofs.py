"""Seconds to a proof on one thread: auto beside the best of other solvers.

REFERENCES is a CSV file with the columns file and energy, and optionally evidence and tolerance. Paths are
relative to it. The solvers never see the reference values.
"""

import argparse
import csv
import math
import re
import statistics
import time
from pathlib import Path

from common import Row, print_table

import mapbench as mb

TOULBAR2 = ["toulbar2", "toulbar2:method=vac", "toulbar2:method=vns"]
QUICK = 0.1
"""Seconds. Below this a ratio would compare only the set-ups."""


def solved(
    model: mb.Model, setting: str, seconds: float, arguments: argparse.Namespace, **more: bool
) -> mb.Result:
    name, *options = setting.split(":")
    given = dict(option.split("=", 1) for option in options)
    return mb.solve(model, name, time_limit=seconds, threads=1, seed=arguments.seed, **given, **more)


def measure(case: dict[str, str], arguments: argparse.Namespace) -> Row:
    folder, limit = arguments.references.parent, arguments.time_limit
    model = mb.read(
        folder / case["file"], evidence=folder / case["evidence"] if case.get("evidence") else None
    )
    row: Row = {"instance": Path(case["file"]).name}
    proofs = {}
    for setting in [arguments.ours, *arguments.solvers]:
        others = [seconds for name, seconds in proofs.items() if name != arguments.ours]
        seconds = min([limit, *(2 * seconds + QUICK for seconds in others if not arguments.in_full)])
        result = solved(model, setting, seconds, arguments)
        if result.status in ("optimal", "infeasible"):
            row[setting] = proofs[setting] = result.seconds
        else:
            row[setting] = f"gap {result.gap:.3g} at {seconds:.2g} s"
        if result.lower_bound > float(case["energy"]) + float(case.get("tolerance") or 0):
            row["fault"] = f"the bound of {setting} is above the reference"
    if (best := min(proofs.get(setting, math.inf) for setting in arguments.solvers)) < math.inf:
        ratio = proofs.get(arguments.ours, math.inf) / best
        row |= {"ours / best": ratio} if best > QUICK or ratio == math.inf else {}
    if arguments.certify:
        result, began = solved(model, arguments.ours, limit, arguments, certificate=True), time.perf_counter()
        row |= {"certified s": result.seconds, "verify": mb.verify(model, result.certificate).status}
        row["verify s"] = time.perf_counter() - began
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("references", type=Path, metavar="REFERENCES")
    parser.add_argument("--match", default="", help="a regular expression for the files to run")
    parser.add_argument("--ours", default="auto", metavar="NAME[:OPTION=VALUE...]")
    parser.add_argument("--solvers", nargs="+", default=TOULBAR2, help="likewise; default: toulbar2's three")
    parser.add_argument("--time-limit", type=float, default=20)
    parser.add_argument(
        "--in-full", action="store_true", help="go on past twice the time of an earlier rival"
    )
    parser.add_argument(
        "--certify", action="store_true", help="run ours again for a certificate, and verify it"
    )
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with arguments.references.open(newline="") as file:
        cases = [case for case in csv.DictReader(file) if re.search(arguments.match, case["file"])]
    rows = [measure(case, arguments) for case in cases if case.get("task", "map") == "map"]
    print_table(f"Seconds to a proof, within {arguments.time_limit:g}.", rows)
    if ratios := [row["ours / best"] for row in rows if "ours / best" in row]:
        print(f"\nGeometric mean of ours / best, on {len(ratios)}: {statistics.geometric_mean(ratios):.3g}")


if __name__ == "__main__":
    main()
