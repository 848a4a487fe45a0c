"""How soon each solver answers a real Ctrl-C, and how soon its threads and processes then rest.

Each row is the worst of several moments, each in a fresh process. The CPU seconds are those spent after
the signal, which says more than the wall's on a busy machine.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

import numpy as np
import psutil

import mapbench as mb
from mapbench.solvers import registry

MARGINAL = "marginal-map"
_BINARY, _PROGRAMS = ("mincut", "qpbo"), ("lp", "milp", "cpsat")
_EXACT = ("elimination", "clique-tree")
_ENDLESS = {
    "annealing": {"sweeps": 10**7},
    "bp": {"max_iterations": 10**9, "tolerance": 0},
    "cluster-bp": {"max_iterations": 10**9, "tolerance": 0},
    "loc": {"iterations": 10**12, "skip": False},
    "trws": {"patience": 10**9, "max_iterations": 10**9},
    "brute-force": {"max_assignments": 1e300},
}


def small_hard(name: str) -> mb.Model:
    rng = np.random.default_rng(0)
    if name in _EXACT:
        return mb.generate("grid", "gaussian", shape=(20, 100))
    count, labels = (80, 2) if name == "brute-force" else (400, 2 if name in _BINARY else 8)
    edges = rng.integers(count, size=(3 * count, 2))
    edges = edges[edges[:, 0] != edges[:, 1]]
    is_metric = name in (*_BINARY, "expansion", "swap", "shortlist")
    tables = 0.2 * (1 - np.eye(labels)) if is_metric else rng.random((len(edges), labels, labels))
    return mb.Model.from_costs(rng.random((count, labels)), edges, tables)


def large(name: str) -> mb.Model:
    """A million variables, with as many labels as the solver can hold."""
    shape = (200_000, 5) if name in _EXACT else (1000, 1000)
    labels = 2 if name in (*_BINARY, *_EXACT, *_PROGRAMS) else 8
    shape = (1000, 300) if name in _PROGRAMS else shape
    return mb.Model.from_grid(np.random.default_rng(0).random((*shape, labels)), 0.5 * (1 - np.eye(labels)))


def cpu_seconds() -> float:
    total = sum(os.times()[:4])
    for child in psutil.Process().children():
        try:
            total += sum(child.cpu_times()[:2])
        except psutil.Error:
            continue
    return total


def interrupted(name: str, size: str, delay: float) -> dict[str, float] | None:
    """None if the solver finished first, or refused the model."""
    model, sent = (large if size == "large" else small_hard)(name), []
    solver = None if name == MARGINAL else mb.solver(name, **_ENDLESS.get(name, {}))
    solve, marginal_map = mb.solve, mb.marginal_map

    def press() -> None:
        sent.extend((time.perf_counter(), cpu_seconds()))
        os.kill(os.getpid(), signal.SIGINT)

    due = time.perf_counter() + delay
    (timer := threading.Timer(delay, press)).start()
    try:
        result = solve(model, solver) if solver else marginal_map(model, np.arange(0, model.num_variables, 2))
    except mb.UnsupportedModelError:
        return None
    finally:
        timer.cancel()
    if result.stop_reason != "interrupted":
        return None
    # From when it was due, since a call that holds the interpreter delays the timer too.
    row = {"answer, s": time.perf_counter() - due, "answer, CPU s": cpu_seconds() - sent[1]}
    for thread in set(threading.enumerate()) - {threading.current_thread()}:
        thread.join()
    return row | {"at rest, s": time.perf_counter() - due, "at rest, CPU s": cpu_seconds() - sent[1]}


def worst(name: str, size: str, delays: list[float]) -> dict[str, object]:
    rows = []
    for delay in delays:
        with tempfile.TemporaryDirectory() as folder:
            cache = {"NUMBA_CACHE_DIR": folder} if size == "uncompiled" else {}
            line = [sys.executable, __file__, "--one", name, size, str(delay)]
            done = subprocess.run(line, env=os.environ | cache, capture_output=True, text=True, check=True)
        rows += filter(None, [json.loads(done.stdout)])
    times = {column: max(row[column] for row in rows) for column in rows[0]} if rows else {}
    return {"solver": name, "model": size, "moments": len(rows), **times}


def main() -> None:
    from common import print_table

    sizes, names = ["small", "large", "uncompiled"], [*registry.OWN_SOLVERS, MARGINAL]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--solver", choices=names, action="append", help="repeatable; default: all")
    parser.add_argument("--model", choices=sizes, action="append", help="repeatable; default: all")
    parser.add_argument("--after", type=float, nargs="+", default=[0.002, 0.2, 0.7, 2, 6], help="seconds")
    chosen = parser.parse_args()
    for size in chosen.model or sizes:
        print_table(f"Ctrl-C, {size}", [worst(name, size, chosen.after) for name in chosen.solver or names])


if __name__ == "__main__" and sys.argv[1:2] == ["--one"]:
    # A job that a shell starts in the background ignores Ctrl-C.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    print(json.dumps(interrupted(sys.argv[2], sys.argv[3], float(sys.argv[4]))))
elif __name__ == "__main__":
    main()
