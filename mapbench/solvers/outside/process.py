"""Another's program, run on a solve's clock."""

import contextlib
import math
import subprocess
import time
from pathlib import Path
from typing import IO

from mapbench.errors import OutsideSolverError
from mapbench.runtime.interrupts import STOP_SIGNALS
from mapbench.runtime.process_tree import ProcessTree
from mapbench.solvers.run import Run

STOP_SECONDS = 0.3
"""How long a program that was told to stop has to write what it holds."""
_SHORTEST_WAIT, _LONGEST_WAIT = 0.001, 0.05


class OutsideProcess(ProcessTree):
    def __init__(self, solver: str, arguments: list[str], stdout: IO[bytes] | int, folder: Path) -> None:
        try:
            super().__init__(arguments, stdin=subprocess.DEVNULL, stdout=stdout, cwd=folder)
        except OSError as error:
            raise OutsideSolverError(f"{solver} cannot start {arguments[0]}: {error.strerror}") from None
        self._solver, self.stdout = solver, self.root.stdout
        self.was_stopped = False
        """Whether we ended it."""

    def wait_briefly(self, run: Run) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            if -self.root.wait(brief_wait(run)) in STOP_SIGNALS:
                # A scheduler signals one process after another. If ours comes too, this was no failure.
                time.sleep(STOP_SECONDS)

    def stop(self) -> None:
        self.was_stopped |= self.status is None
        self.end(STOP_SECONDS)

    def failure(self, what: str = "failed") -> OutsideSolverError:
        """After `stop`."""
        return OutsideSolverError(f"{self._solver} {what} ({self.ending}){self.last_words}")


def brief_wait(run: Run) -> float:
    """At most a few percent of the time so far, so that the trace and the time limit stay close."""
    return max(_SHORTEST_WAIT, min(0.02 * run.clock.seconds, run.seconds_left or math.inf, _LONGEST_WAIT))
