"""A Python process of our own. It trades messages with its parent, each a kind and a value, and dies with it.

Two kinds come from here: "paused", with whether the child's clock stands still, and "lost" once it is gone.
"""

import json
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import IO, Any

import cloudpickle
import psutil

from mapbench.runtime import clock
from mapbench.runtime.interrupts import STOP_SIGNALS
from mapbench.runtime.process_tree import ProcessTree, call_each, kill_group

_POLL_SECONDS = 0.05
# Not multiprocessing: that would import the user's script again, and Dask's workers may not use it.
_BOOT = (
    "import json, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    f"sys.path[:] = json.loads(sys.argv[1]); from {__name__} import serve; serve()"
)


class Link:
    """Either end of the pipes. A thread drains the incoming one, so that no sender waits for long."""

    def __init__(self, incoming: IO[bytes], outgoing: IO[bytes], on_close: Callable[[], object]) -> None:
        self._outgoing, self._sending = outgoing, threading.RLock()
        self._inbox: queue.Queue[bytes] = queue.Queue()
        threading.Thread(target=self._drain, args=(incoming, on_close), daemon=True).start()

    def send(self, kind: str, value: Any = None) -> None:
        """If the other side is gone, `receive` says so."""
        message = cloudpickle.dumps((kind, value))
        with self._sending, suppress(OSError, ValueError):
            pickle.dump(message, self._outgoing)
            self._outgoing.flush()

    def receive(self, seconds: float | None = None) -> tuple[str, Any]:
        """The kind is empty if nothing came in time."""
        try:
            return pickle.loads(self._inbox.get(timeout=seconds))
        except queue.Empty:
            return "", None

    def _drain(self, incoming: IO[bytes], on_close: Callable[[], object]) -> None:
        with incoming, suppress(Exception):
            while True:
                self._inbox.put(pickle.load(incoming))
        on_close()
        self._inbox.put(pickle.dumps(("lost", None)))


class Child(ProcessTree):
    """Calls `main(link)` there, with Ctrl-C and SIGTERM blocked: the parent decides what they mean."""

    def __init__(self, main: Callable[[Link], object], own_session: bool = False, **environment: str) -> None:
        arguments = [sys.executable or "", "-P", "-c", _BOOT, json.dumps(sys.path, default=str)]
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        with stop_signals(blocked=True):
            super().__init__(arguments, own_session, env=os.environ | environment, **pipes)
        assert self.root.stdout
        assert self.root.stdin
        self._orders, self._link = self.root.stdin, Link(self.root.stdout, self.root.stdin, lambda: None)
        self.send = self._link.send
        self.send("main", main)

    def receive(self) -> tuple[str, Any]:
        """Waits briefly. After "lost" the process has been ended."""
        # A process that the child forked can keep the pipe open after its death.
        was_dead, (kind, value) = self.status is not None, self._link.receive(_POLL_SECONDS)
        if kind == "lost" or (was_dead and not kind):
            with suppress(subprocess.TimeoutExpired):
                self.root.wait(1)
            self.end()
            return "lost", None
        return kind, value

    def end(self, grace: float = 0.0) -> None:
        super().end(grace)
        with suppress(OSError):
            self._orders.close()


@contextmanager
def stop_signals(blocked: bool) -> Iterator[None]:
    """For this thread. A child inherits it, and so survives a signal while its interpreter is starting."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK if blocked else signal.SIG_UNBLOCK, STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def serve() -> None:
    # Solvers may print and read as they like: the pipes move out of their way.
    link = Link(open(os.dup(0), "rb"), open(os.dup(1), "wb"), _die)  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    clock.pause_watchers.append(partial(link.send, "paused"))
    link.receive()[1](link)


def _die() -> None:
    """The pipe closes when the parent is killed, and then no solver may live on."""
    call_each(psutil.Process().children(recursive=True), "kill")
    kill_group(os.getpid())
    os._exit(1)
