"""Through the command line: solve public instances, convert each to every format, and solve them again.

REFERENCES is as for public.py. A cell shows how many seconds the reference took. Each solve starts with
a short limit, which grows fourfold up to --time-limit until the reference is reached: a hard instance
is never proved, so it uses all the time it gets. LP and MPS files go to HiGHS, which checks the energy
of the answer found before. The exit status is 1 if an energy is wrong, or a reference is not reached.
"""

import argparse
import csv
import json
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import highspy
import numpy as np
from common import Row, print_table

from mapbench.formats.dispatch import WRITTEN

EXPORTS = ("lp", "mps")


def mapbench(*words: object) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-m", "mapbench", *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode not in (0, 1, 2) or "Traceback" in done.stderr:
        raise SystemExit(f"{' '.join(command)} failed:\n{done.stderr}")
    return done


def solve(words: list[object], case: dict[str, str], limit: float, longest: float) -> tuple[str, Any, float]:
    """A cell, the answer, and the limit that sufficed."""
    reference, tolerance = float(case["energy"]), float(case["tolerance"])
    while True:
        done = mapbench("solve", *words, "--time-limit", min(limit, longest), "--json")
        if done.returncode == 2:
            return f"WRONG: {done.stderr.strip()}", None, limit
        answer = json.loads(done.stdout)
        energy, bound = answer["energy"], answer["lower_bound"]
        beaten = energy is not None and energy < reference - tolerance and case["known"] == "optimal"
        if (
            beaten
            or answer["status"] == "infeasible"
            or (bound is not None and bound > reference + tolerance)
        ):
            return f"WRONG: {energy}, bound {bound}", answer, limit
        if energy is not None and energy <= reference + tolerance:
            reached = (
                row[0] for row in answer["trace"] if row[1] is not None and row[1] <= reference + tolerance
            )
            return f"{next(reached):.2f}", answer, limit
        if limit >= longest:
            return f"MISSED: {energy}", answer, limit
        limit *= 4


def check_export(path: Path, answer: Any) -> str:
    """Fix the labels of the answer, and compare the program's value with its energy."""
    highs = highspy.Highs()
    highs.silent()
    if highs.readModel(str(path)) == highspy.HighsStatus.kError:
        return "WRONG: unreadable"
    columns = [highs.getColByName(f"x{v}_{label}")[1] for v, label in enumerate(answer["assignment"])]
    ones, upper = np.ones(len(columns)), np.array(highs.getLp().col_upper_)
    highs.changeColsBounds(len(columns), np.array(columns, np.int32), ones, upper[columns])
    highs.run()
    value, solved = highs.getObjectiveValue(), highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return "kept" if solved and np.isclose(value, answer["energy"], 1e-9, 1e-9) else f"WRONG: {value}"


def cause_of(refusal: str) -> str:
    """A refusal without its file, factor and numbers."""
    cause = re.sub(r"factor \d+ over \(.*?\)", "a factor", refusal.strip().splitlines()[-1].split(": ", 2)[2])
    return re.sub(r"(?<![\w^])-?\d[\d.]*(e[-+]\d+)?", "N", cause.partition(";")[0])


def measure(case: dict[str, str], arguments: argparse.Namespace, refusals: dict[Any, list[str]]) -> Row:
    folder, name = arguments.references.parent, Path(case["file"]).name
    given: list[object] = [folder / case["file"], *["--format", "maxcut"] * ("maxcut/" in case["file"])]
    given += ["--evidence", folder / case["evidence"]] if case["evidence"] else []
    query: list[object] = ["--query", folder / case["query"]] if case["query"] else []
    cell, answer, limit = solve(given + query, case, arguments.first_limit, arguments.time_limit)
    row: Row = {"instance": name, "as given": cell}
    for target in arguments.to or WRITTEN:
        if target in EXPORTS and (query or not answer or answer["assignment"] is None):
            continue
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, f"model.{target}")
            if (done := mapbench("convert", *given, path, "--to", target)).returncode:
                refusals[target, cause_of(done.stderr)].append(name)
                row[target] = "refused"
            elif target in EXPORTS:
                row[target] = check_export(path, answer)
            else:
                row[target] = solve([path, "--format", target, *query], case, limit, arguments.time_limit)[0]
    print(*row.values(), sep="  ", file=sys.stderr)
    return row


def has_fault(row: Row) -> bool:
    return any(str(cell).startswith(("WRONG", "MISSED")) for cell in row.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("references", type=Path, metavar="REFERENCES")
    parser.add_argument("--match", default="", help="a regular expression for the files to run")
    parser.add_argument("--to", choices=WRITTEN, action="append", help="repeatable; default: all")
    parser.add_argument("--first-limit", type=float, default=0.5, help="seconds for the first try")
    parser.add_argument("--time-limit", type=float, default=32, help="seconds for the last try")
    parser.add_argument("--stop-at-fault", action="store_true", help="end after the first row with a fault")
    arguments = parser.parse_args()
    if arguments.first_limit <= 0:
        parser.error("--first-limit must be positive")
    with arguments.references.open(newline="") as file:
        cases = [case for case in csv.DictReader(file) if re.search(arguments.match, case["file"])]
    if not cases:
        parser.error("no file matches")
    rows: list[Row] = []
    refusals: dict[Any, list[str]] = defaultdict(list)
    for case in cases:
        rows.append(measure(case, arguments, refusals))
        if arguments.stop_at_fault and has_fault(rows[-1]):
            break
    print_table("Seconds to the reference.", rows)
    if refusals:
        causes = sorted(refusals.items())
        print_table(
            "Refusals.",
            (
                {"to": to, "cause": why, "count": len(names), "example": names[0]}
                for (to, why), names in causes
            ),
        )
    sys.exit(any(map(has_fault, rows)))


if __name__ == "__main__":
    main()
