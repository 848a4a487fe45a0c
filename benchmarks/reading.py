"""The readers beside their formats' own tools, and the load of a .npz model.

Each read has a fresh process. Seconds run from just before the library is imported until it holds the
model. Memory is the process's peak. The other readers also build their own data structures, as ours checks
and builds a `Model`; but h5py only loads the arrays.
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
from mapbench.formats.text.printing import equal_rows, rows
from mapbench.model.arrays import starts_of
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
    "toulbar2's core": "from pytoulbar2 import pytb2; pytb2.init(); solver = pytb2.Solver(); "
    "solver.read(path); count = solver.wcsp.numberOfVariables()",
    "python-sat": "from pysat.formula import WCNF; count = WCNF(from_file=path).nv",
    "dimod": "from dimod.serialization import coo; "
    "count = len(coo.load(open(path), vartype='BINARY' if path.endswith('qubo') else 'SPIN').variables)",
    "pyAgrum": "import pyagrum; count = pyagrum.loadBN(path).size()",
    "h5py": "import h5py; group, names = h5py.File(path)['gm'], []; group.visit(names.append); "
    "arrays = [group[n][()] for n in names if hasattr(group[n], 'shape')]; count = int(group['header'][2])",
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
        for part in (np.arange(count)[:, None], edges, tables(count, labels), tables(len(edges), labels**2)):
            file.writelines(equal_rows(np.insert(part, 0, part.shape[1], axis=1)))


def write_grid_of_size(path: Path, size: float, labels: int, decimals: int | None) -> None:
    side = 4
    for _ in range(3):
        write_grid(path, side, labels, decimals)
        side = max(2, round(0.5 + (side - 0.5) * math.sqrt(size / path.stat().st_size)))
    write_grid(path, side, labels, decimals)


def compared(path: Path, reader: str, arguments: argparse.Namespace) -> Row:
    size, ours = path.stat().st_size / 1e6, measure("mapbench", path, arguments.repeats)
    row: Row = {"MB": round(size), "s": ours.seconds, "CPU s": ours.cpu_seconds}
    row |= {"MB/s": size / ours.seconds, "peak MB": round(ours.peak_mb)}
    if arguments.no_peer:
        return row
    peer = measure(reader, path, arguments.repeats)
    if peer.variables != ours.variables:
        raise SystemExit(f"the readers disagree on the number of variables: {peer}, {ours}")
    row |= {"peer's s": peer.seconds, "its peak MB": round(peer.peak_mb)}
    return row | {"times as fast": peer.seconds / ours.seconds}


def uai_rows(folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    path = folder / "grid.uai"
    for shape, megabytes in itertools.product(arguments.shape or SHAPES, arguments.megabytes):
        write_grid_of_size(path, megabytes * 1e6, *SHAPES[shape])
        yield {"shape": shape} | compared(path, "pytoulbar2", arguments)


def write_clauses(path: Path, count: int) -> None:
    """Mostly of two and three literals, as in the MaxSAT Evaluations. The units are soft."""
    rng, variables = np.random.default_rng(0), count // 5
    sizes = np.append(rng.choice([1, 2, 2, 2, 3, 3, 4, 9], count - 1), 1)
    starts = starts_of(sizes + 2)
    numbers = rng.integers(1, variables, starts[-1]) * rng.choice([-1, 1], starts[-1])
    numbers[starts[:-1]], numbers[starts[1:] - 1], numbers[-2] = np.where(sizes == 1, 1, count), 0, variables
    path.write_bytes(b"p wcnf %d %d %d\n" % (variables, count, count) + b"".join(rows(numbers, starts)))


def write_terms(path: Path, count: int) -> None:
    side = math.isqrt(count // 3)
    rng, edges = np.random.default_rng(0), lattice_edges((side, side))
    model = mb.Model.from_ising(rng.integers(1, 99, side**2), edges, rng.integers(-99, 99, len(edges)))
    offset = 0 if path.suffix == ".ising" else model.energy(np.zeros(side**2, int))
    mb.write(dataclasses.replace(model, constant=-offset), path)


def write_knapsacks(path: Path, count: int) -> None:
    rng, variables = np.random.default_rng(0), max(100, count // 100)
    scopes = (rng.choice(variables, 100, replace=False).tolist() for _ in range(count // 100))
    limits = [mb.Linear({(v, 1): 1 + v % 9 for v in scope}, upper=99) for scope in scopes]
    mb.write(mb.Model.from_factors([2] * variables, []).subject_to(limits), path)


def write_network(path: Path, count: int) -> None:
    import pyagrum

    pyagrum.initRandom(1)
    arcs = (f"v{v - back}[5]->v{v}[5]" for v in range(3, 4 + count // 625) for back in (1, 2, 3))
    pyagrum.saveBN(pyagrum.fastBN(";".join(arcs)), str(path))


def write_image(path: Path, count: int) -> None:
    """In OpenGM's layout: a table for each pixel, and a Potts function for each edge."""
    import h5py

    side, labels = math.isqrt(count // 3), 8
    rng, edges, pixels = np.random.default_rng(0), lattice_edges((side, side)), np.arange(side**2)
    n, m = len(pixels), len(edges)
    unary = np.column_stack([pixels, np.tile([0, 1], (n, 1)), pixels])
    pairs = np.column_stack([np.arange(m), np.tile([1, 2], (m, 1)), edges])
    with h5py.File(path, "w") as file:
        file["gm/header"] = [2, 0, n, n + m, 2, 16000, n, 16006, m, 1]
        file["gm/numbers-of-states"], file["gm/factors"] = np.full(n, labels), np.append(unary, pairs)
        file["gm/function-id-16000/indices"] = np.tile([1, labels], n)
        file["gm/function-id-16000/values"] = rng.random(n * labels)
        file["gm/function-id-16006/indices"] = np.full(2 * m, labels)
        file["gm/function-id-16006/values"] = np.outer(rng.random(m), [0, 1]).ravel()


# For each suffix, what writes a file of so many items, and the format's own tool.
OTHERS = {
    "wcnf": (write_clauses, "python-sat"),
    "qubo": (write_terms, "dimod"),
    "qpbo": (write_terms, "toulbar2's core"),
    "ising": (write_terms, "dimod"),
    "wcsp": (write_knapsacks, "toulbar2's core"),
    "h5": (write_image, "h5py"),
    **dict.fromkeys(["bifxml", "net", "xdsl"], (write_network, "pyAgrum")),
}


def other_rows(folder: Path, arguments: argparse.Namespace) -> Iterator[Row]:
    for suffix in arguments.suffix or OTHERS:
        write, peer = OTHERS[suffix]
        write(path := folder / f"model.{suffix}", arguments.items)
        yield {"suffix": suffix, "peer": peer} | compared(path, peer, arguments)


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
    parser.add_argument("--only", choices=["uai", "others", "npz"])
    parser.add_argument("--shape", choices=list(SHAPES), action="append", help="repeatable; default: all")
    parser.add_argument("--megabytes", type=float, nargs="+", default=[10, 30, 100])
    parser.add_argument("--suffix", choices=list(OTHERS), action="append", help="repeatable; default: all")
    parser.add_argument("--items", type=int, default=1_000_000, help="in each of the other formats' files")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true", help="leave the other tools out")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.only in (None, "uai"):
            print_table(
                "Reading a grid in the UAI format, beside pytoulbar2.", uai_rows(Path(folder), arguments)
            )
        if arguments.only in (None, "others"):
            title = f"Reading {arguments.items:,} clauses, terms, factors or probabilities."
            print_table(title, other_rows(Path(folder), arguments))
        if arguments.only in (None, "npz"):
            print_table("Loading a binary 1000×1000 grid from .npz.", npz_rows(Path(folder), arguments))


if __name__ == "__main__":
    main()
