"""toulbar2, through pytoulbar2 in a process of its own."""

import json
import logging
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from mapbench import formats
from mapbench.model import Model
from mapbench.model.rewriting import Rewriting, rewritten
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.solvers.outside import toulbar2_child
from mapbench.solvers.outside.adapter import Peer
from mapbench.solvers.outside.process import OutsideProcess, brief_wait
from mapbench.solvers.outside.toulbar2_input import wcsp_of
from mapbench.solvers.outside.toulbar2_log import Log
from mapbench.solvers.programs.base import add_to_detail, draw_seed
from mapbench.solvers.run import Run

_SEARCHES = {"default": {}, "vac": {"vac": 1}, "vns": {"vns": -1}}
_SHORT = 4
_LARGEST_WEIGHT = 2**31
"""Its knapsacks divide in floating point."""


@dataclass(frozen=True, kw_only=True)
class Toulbar2(Peer):
    """toulbar2's exact branch and bound with soft arc consistency, on any model.

    Costs are rounded down to whole units, so its bounds and proofs hold for the model.
    """

    name = "toulbar2"
    gains_from_warm_up = False
    packages = ("pytoulbar2",)
    takes_constraints = True

    method: Literal["default", "vac", "vns"] = option(
        "default", help="Its own defaults; virtual arc consistency first; or neighbourhood search."
    )

    def rewriting(self, model: Model) -> Rewriting | None:
        """It does best with short constraints as tables, and with the others as its knapsacks."""
        rows = model.free_constraints()
        is_short = np.diff(rows.start).max() <= _SHORT
        return rewritten(model) if is_short or np.abs(rows.coefficients).max() > _LARGEST_WEIGHT else None

    def compete(self, run: Run) -> StopReason:
        method = self.method
        while not run.out_of_time:
            known_cost = run.best_cost
            add_to_detail(run, "rounds", 1)
            with tempfile.TemporaryDirectory(prefix="mapbench-", ignore_cleanup_errors=True) as folder:
                proved = self._round(run, method, Path(folder))
            # A proof leaves a gap if its unit was too coarse for the cost that it found, or if VNS gave
            # the wrong labels for a model that preprocessing solved. Another round mends both.
            if run.gap_closed or (proved and method != "vns" and not run.best_cost < known_cost / 2):
                return StopReason.COMPLETED
            if not proved and not run.out_of_time:
                return StopReason.ITERATION_LIMIT
            method = "default" if method == "vns" else method
        return StopReason.TIME_LIMIT

    def _round(self, run: Run, method: str, folder: Path) -> bool:
        with run.clock.paused():
            wcsp = wcsp_of(run, self.name, relaxed=method == "vns")
            _write_quietly(wcsp.model, folder / "model.wcsp")
            settings = {
                "constructor": _SEARCHES[method] | {"seed": draw_seed(run)},
                "vac_threshold": wcsp.vac_threshold,
                "start": [] if run.best is None else run.best.tolist(),
            }
            (folder / "settings.json").write_text(json.dumps(settings), "utf-8")
            # -P keeps the script's siblings from shadowing the libraries that they are named after.
            arguments = [sys.executable, "-P", toulbar2_child.__file__, "model.wcsp", "settings.json"]
            program = OutsideProcess(self.name, arguments, subprocess.PIPE, folder)
        assert program.stdout is not None
        log = Log(program.stdout, wcsp, search_bounds=method != "vns")
        try:
            with run.clock.paused():
                log.start()
                log.ready.wait()
            # toulbar2 works on while we score, so the clock runs too.
            while log.is_alive() and not log.proved and not run.out_of_time:
                log.report(run)
                log.join(brief_wait(run))
        finally:
            with run.clock.paused():
                crashed = not (log.is_alive() or log.proved or log.finished)
                program.stop()
                log.join()
                log.report(run)
        if crashed:
            raise program.failure()
        return log.proved


def _write_quietly(model: Model, path: Path) -> None:
    """The writer's notices are of a file that the user never sees."""
    logger, thread = logging.getLogger("mapbench"), threading.get_ident()
    logger.addFilter(is_from_elsewhere := lambda record: record.thread != thread)
    try:
        formats.write(model, path)
    finally:
        logger.removeFilter(is_from_elsewhere)
