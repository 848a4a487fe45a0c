"""A process with its descendants, none of which outlives `end`."""

import os
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import psutil

# Finding children reads every process of the machine, which is too slow for each look at the memory.
_CENSUS_SECONDS = 0.5
_TAIL_BYTES = 300


class ProcessTree:
    """Without `own_session` it stays in our process group, so that whoever kills that also ends it."""

    def __init__(self, arguments: list[str], own_session: bool = False, **settings: Any) -> None:
        self.errors = tempfile.TemporaryFile("a+b")  # noqa: SIM115
        try:
            self.root = subprocess.Popen(
                arguments, stderr=self.errors, start_new_session=own_session, **settings
            )
        except OSError:
            self.errors.close()
            raise
        self._own_session = own_session
        self._descendants: set[psutil.Process] = set()
        self._itself: list[psutil.Process] = []
        with suppress(psutil.Error):  # Where SIGCHLD is ignored, it can be gone already.
            self._itself.append(psutil.Process(self.root.pid))
        self._counted_at = time.monotonic()
        self.last_words = ""
        """After `end`: a colon and the end of its standard error, if there was any."""

    @property
    def status(self) -> int | None:
        """None while it runs. Ask often: that notes its descendants, before an orphan's trail is lost."""
        if time.monotonic() > self._counted_at + _CENSUS_SECONDS:
            self._count()
        return self.root.poll()

    @property
    def ending(self) -> str:
        status = self.root.wait()
        return f"exit status {status}" if status >= 0 else f"signal {-status}, {signal.strsignal(-status)}"

    def has_descendants(self) -> bool:
        return any(map(_lives, self._descendants))

    def resident_mb(self) -> float:
        return (
            sum(usage.rss for usage in call_each([*self._itself, *self._descendants], "memory_info")) / 2**20
        )

    def end(self, grace: float = 0.0) -> None:
        """SIGKILL to all of them or, with `grace`, to those that remain so long after a SIGTERM."""
        if self.errors.closed:
            return
        try:
            self._count()
            if grace:
                self.root.terminate()
                call_each(self._descendants, "terminate")
                deadline = time.monotonic() + grace
                while time.monotonic() < deadline and (self.status is None or self.has_descendants()):
                    time.sleep(0.001)
                self._count()
        finally:
            call_each(self._descendants, "kill")
            if self._own_session:
                kill_group(self.root.pid)
            self.root.kill()
            self.root.wait()
            self.last_words = self._tail()

    def _count(self) -> None:
        self._counted_at = time.monotonic()
        self._descendants = set(filter(_lives, self._descendants))
        self._descendants.update(*call_each(self._itself, "children", recursive=True))

    def _tail(self) -> str:
        with self.errors:
            skipped = self.errors.seek(max(0, self.errors.seek(0, os.SEEK_END) - _TAIL_BYTES))
            text = self.errors.read().decode(errors="replace")
        words = "".join(c if c.isprintable() else " " for c in text).split()
        # Half a path could not be recognised, and so not be kept out of a report.
        tail = " ".join(words[1:] if skipped and words and os.sep in words[0] else words)
        return f": {'...' if skipped else ''}{tail}" if tail else ""


def call_each(processes: Iterable[psutil.Process], method: str, **keywords: bool) -> list[Any]:
    """The answers of those that are still there."""
    answers = []
    for process in processes:
        with suppress(psutil.Error):
            answers.append(getattr(process, method)(**keywords))
    return answers


def kill_group(leader: int) -> None:
    """If it leads one. That also holds the orphans of a process that crashed since the last count."""
    if hasattr(os, "killpg"):
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader, signal.SIGKILL)


def _lives(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
