"""The UAI reader beside pytoulbar2's, and the load of a .npz model. Each read has a fresh process.

Seconds run from just before the library is imported until it holds the model. Memory is the process's
peak. pytoulbar2's reader also builds its own data structures, as ours checks and builds a `Model`.
"""

import argparse
import dataclasses
import itertools
import json
import math
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import Row, print_table

import mapbench as mb
from mapbench.formats.text.printing import equal_rows
from mapbench.model.builders import lattice_edges

# Each shape's labels a variable, and the decimals of an entry; None is all 17 digits.
SHAPES = {
    "tiny tables, short numbers": (2, 3),
    "tiny tables, 17 digits": (2, None),
    "large tables, short numbers": (100, 3),
    "large tables, 17 digits": (100, None),
}
READERS = {
    "mapbench": "import mapbench; count = mapbench.read(path).num_variables",
    "pytoulbar2": "import pytoulbar2; problem = pytoulbar2.CFN(resolution=7, verbose=-1); "
    "problem.CFN.read(path); count = problem.GetNbVars()",
}
# VmHWM is this program's own peak, where getrusage would include its parent's.
PROGRAM = """
import json, os, re, sys, time
path, began, cpu = sys.argv[1], time.perf_counter(), time.process_time()
{reader}
spent = [time.perf_counter() - began, time.process_time() - cpu]
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
print("\\n" + json.dumps([*spent, peak / 1e6, count]), flush=True)
os._exit(0)
"""


class Reading(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    variables: int


def measure(reader: str, path: Path, repeats: int) -> Reading:
    """The quickest of some runs."""
    command = [sys.executable, "-c", PROGRAM.format(reader=READERS[reader]), path]
    outputs = (subprocess.check_output(command) for _ in range(repeats))
    return min(Reading(*json.loads(output.splitlines()[-1])) for output in outputs)


def write_grid(path: Path, side: int, labels: int, decimals: int | None) -> None:
    rng, edges, count = np.random.default_rng(0), lattice_edges((side, side)), side * side

    def tables(number: int, size: int) -> np.ndarray:
        entries = rng.uniform(0.01, 1, (number, size))
        return entries if decimals is None else entries.round(decimals)

    with path.open("wb") as file:
        file.write(b"MARKOV\n%d\n%b\n%d\n" % (count, b"%d " % labels * count, count + len(edges)))
        for rows in (np.arange(count)[:, None], edges, tables(count, labels), tables(len(edges), labels**2)):
            file.writelines(equal_rows(np.insert(rows, 0, rows.shape[1], axis=1)))


def write_grid_of_size(path: Path, size: float, labels: int, decimals: int | None) -> None:
    side = 4
    for _ in range(3):
        write_grid(path, side, labels, decimals)
        side = max(2, round(0.5 + (side - 0.5) * math.sqrt(size / path.stat().st_size)))
    write_grid(path, side, labels, decimals)


def uai_rows(folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    path = folder / "grid.uai"
    for shape, megabytes in itertools.product(arguments.shape or SHAPES, arguments.megabytes):
        write_grid_of_size(path, megabytes * 1e6, *SHAPES[shape])
        size, ours = path.stat().st_size / 1e6, measure("mapbench", path, arguments.repeats)
        row: Row = {"shape": shape, "MB": round(size), "s": ours.seconds, "CPU s": ours.cpu_seconds}
        row |= {"MB/s": size / ours.seconds, "peak MB": round(ours.peak_mb)}
        if not arguments.no_peer:
            peer = measure("pytoulbar2", path, arguments.repeats)
            if peer.variables != ours.variables:
                raise SystemExit(f"the readers disagree on the number of variables: {peer}, {ours}")
            row |= {"pytoulbar2 s": peer.seconds, "its peak MB": round(peer.peak_mb)}
            row["times as fast"] = peer.seconds / ours.seconds
        yield row


def npz_rows(folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    path, side = folder / "grid.npz", 1000
    model = mb.Model.from_grid(np.random.default_rng(0).random((side, side, 2)), 1 - np.eye(2))
    states = [("off", "on")] * side**2
    for names, fields in {
        "none": {},
        "strings": {"variable_names": [f"pixel{v}" for v in range(side**2)], "state_names": states},
        "tuples": {"variable_names": list(np.ndindex(side, side)), "state_names": states},
    }.items():
        mb.write(dataclasses.replace(model, **fields), path)
        load = measure("mapbench", path, arguments.repeats)
        row: Row = {"names": names, "MB": round(path.stat().st_size / 1e6), "s": load.seconds}
        yield row | {"CPU s": load.cpu_seconds, "peak MB": round(load.peak_mb)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", choices=["uai", "npz"])
    parser.add_argument("--shape", choices=list(SHAPES), action="append", help="repeatable; default: all")
    parser.add_argument("--megabytes", type=float, nargs="+", default=[10, 30, 100])
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true", help="leave pytoulbar2 out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only != "npz":
            print_table("Reading a grid in the UAI format.", uai_rows(Path(folder), arguments))
        if arguments.only != "uai":
            print_table("Loading a binary 1000×1000 grid from .npz.", npz_rows(Path(folder), arguments))


if __name__ == "__main__":
    main()
