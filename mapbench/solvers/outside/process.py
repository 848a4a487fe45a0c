"""Another program, run so that neither it nor its children outlive the solve."""

import contextlib
import math
import os
import signal
import subprocess
import time
from pathlib import Path
from typing import IO

import psutil

from mapbench.errors import OutsideSolverError
from mapbench.runtime.interrupts import STOP_SIGNALS
from mapbench.solvers.run import Run

STOP_SECONDS = 0.3
"""How long a program that was told to stop has to write what it holds."""
_CENSUS_SECONDS = 0.5
_SHORTEST_WAIT, _LONGEST_WAIT = 0.001, 0.05
_TAIL_BYTES = 300


class Program:
    """It stays in our process group, so that whoever kills that group also ends the program."""

    def __init__(
        self, solver: str, arguments: list[str], stdout: IO[bytes] | int, stderr: Path, folder: Path
    ) -> None:
        self._solver, self._stderr = solver, stderr
        try:
            with stderr.open("wb") as errors:
                self._process = subprocess.Popen(
                    arguments, stdin=subprocess.DEVNULL, stdout=stdout, stderr=errors, cwd=folder
                )
        except OSError as error:
            raise OutsideSolverError(f"{solver} cannot start {arguments[0]}: {error.strerror}") from None
        self.stdout = self._process.stdout
        self._descendants: set[psutil.Process] = set()
        self._census_at = time.monotonic()
        self.was_stopped = False
        """Whether we ended it."""

    @property
    def status(self) -> int | None:
        return self._process.poll()

    def wait_briefly(self, run: Run) -> None:
        if time.monotonic() > self._census_at + _CENSUS_SECONDS:
            self._census()
        with contextlib.suppress(subprocess.TimeoutExpired):
            if -self._process.wait(brief_wait(run)) in STOP_SIGNALS:
                # A scheduler signals one process after another. If ours comes too, this was no failure.
                time.sleep(STOP_SECONDS)

    def stop(self) -> None:
        """SIGTERM to it and all its descendants, and SIGKILL to those that remain soon after."""
        self.was_stopped |= self.status is None
        try:
            self._census()
            self._process.terminate()
            self._signal_descendants("terminate")
            deadline = time.monotonic() + STOP_SECONDS
            while time.monotonic() < deadline and (
                self.status is None or any(map(_lives, self._descendants))
            ):
                time.sleep(_SHORTEST_WAIT)
            self._census()
        finally:
            self._process.kill()
            self._signal_descendants("kill")
            self._process.wait()

    def failure(self, what: str = "failed") -> OutsideSolverError:
        status = self._process.wait()
        ending = f"exit status {status}" if status >= 0 else f"signal {-status}, {signal.strsignal(-status)}"
        with self._stderr.open("rb") as errors:
            errors.seek(skipped := max(0, self._stderr.stat().st_size - _TAIL_BYTES))
            text = errors.read().decode(errors="replace")
        words = "".join(c if c.isprintable() else " " for c in text).split()
        # Half a path could not be recognised, and so not be kept out of a report.
        tail = " ".join(words[1:] if skipped and words and os.sep in words[0] else words)
        said = f": {'...' if skipped else ''}{tail}" if tail else ""
        return OutsideSolverError(f"{self._solver} {what} ({ending}){said}")

    def _census(self) -> None:
        """Note its descendants while they can be found: an orphan no longer leads back to it."""
        self._census_at = time.monotonic()
        self._descendants = set(filter(_lives, self._descendants))
        if self.status is None:
            with contextlib.suppress(psutil.Error):
                self._descendants.update(psutil.Process(self._process.pid).children(recursive=True))

    def _signal_descendants(self, method: str) -> None:
        for process in self._descendants:
            with contextlib.suppress(psutil.Error):
                getattr(process, method)()


def brief_wait(run: Run) -> float:
    """At most a few percent of the time so far, so that the trace and the time limit stay close."""
    return max(_SHORTEST_WAIT, min(0.02 * run.clock.seconds, run.seconds_left or math.inf, _LONGEST_WAIT))


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
