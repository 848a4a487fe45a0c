"""Forecasts of memory beside measured peaks, on Linux: python -m tests.faults.peaks [SOLVER...]"""

import contextlib
import gc
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

import mapbench as mb
from mapbench.runtime import memory
from mapbench.solvers import registry
from mapbench.solvers.programs.base import ProgramSolver
from mapbench.solvers.start import untimed_run
from tests.faults.models import band, image, tangle
from tests.oracle import spin_glass

MODELS = {
    "2 labels": lambda scale: image(int(400 * scale**0.5), 2),
    "spin glass": lambda scale: spin_glass(*[int(400 * scale**0.5)] * 2),
    "4 labels": lambda scale: image(int(300 * scale**0.5), 4),
    "48 labels": lambda scale: image(int(100 * (scale if scale == 1 else scale / 10) ** 0.5), 48),
    "own tables": lambda scale: tangle(int(20_000 * scale), 8),
    "arity 4": lambda scale: band(int(60_000 * scale), 3, 4),
}
# Without this, memory that was freed stays with the process and hides what is taken next.
ENVIRONMENT = {"MALLOC_MMAP_THRESHOLD_": "65536"}


def kilobytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def forecast_and_peak(name, model, seconds):
    """In bytes beyond the graph, from a second run: the first has loaded the kernels."""
    solver = registry.configured(name, {})
    if isinstance(solver, ProgramSolver):
        type(solver).stoppable_nonzeros = 1 << 62
    for limit in (0.3, seconds):
        run = untimed_run(model)[0]
        run.time_limit, run.threads = run.clock.seconds + limit, 1
        gc.collect()
        Path("/proc/self/clear_refs").write_text("5")
        before = kilobytes("VmRSS")
        with run.clock.running():
            solver.search(run)
        peak = 1024 * (kilobytes("VmHWM") - before)
        for thread in set(threading.enumerate()) - {threading.current_thread()}:
            thread.join(0 if limit == seconds else None)
    parts = {"auto": ("prover", "breeder"), "elimination": ("order",), "clique-tree": ("order",)}
    forecast = sum(memory.bytes_needed(part, run.graph) for part in parts.get(name, (name,)))
    if name == "expansion":
        forecast += 8 * run.graph.num_factors * run.graph.cardinalities.max()  # Kept only if there is room.
    return max(forecast, run.details.get("bytes", 0)), peak


def measured(name, model, seconds=1.0):
    """In a fresh process. None if the solver refuses the model."""
    line = [sys.executable, "-m", "tests.faults.peaks", "--one", name, model, str(seconds)]
    output = subprocess.check_output(line, env=os.environ | ENVIRONMENT, cwd=Path(__file__).parents[2])
    return tuple(map(float, output.split())) or None


if __name__ == "__main__" and sys.argv[1:2] == ["--one"]:
    name, model, seconds = sys.argv[2:]
    scale = 0.03 if name in ("lp", "milp", "cpsat") else 0.2 if name == "cluster-bp" else 1
    with contextlib.suppress(mb.UnsupportedModelError):
        print(*forecast_and_peak(name, MODELS[model](scale), float(seconds)), flush=True)
    os._exit(0)
elif __name__ == "__main__":
    for name in sys.argv[1:] or registry.solver_names():
        for model in MODELS:
            if sizes := measured(name, model, 8 if name in ("auto", "milp", "cpsat", "cluster-bp") else 1.5):
                print(
                    f"{name:12}{model:12}forecast {sizes[0] / 1e6:7.1f} MB  peak {sizes[1] / 1e6:7.1f} MB",
                    flush=True,
                )
