"""Work on a thread beside its owner, who waits in short steps and so still sees the clock and Ctrl-C."""

import contextvars
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

from mapbench.runtime.clock import OutOfTime

Answer = TypeVar("Answer")

POLL_SECONDS = 0.02


class NoThreadError(MemoryError):
    """The system has no thread to spare."""


class Leash:
    """What the work holds. Through it the work changes nothing of its owner's, whom it may outlive."""

    def __init__(self) -> None:
        self.stopped = False
        self.interrupt: Callable[[], object] = lambda: None
        """For a back end that does not poll: called again and again once the work is stopped."""
        # No SimpleQueue, whose `get` never returns if a signal's handler outlasts its timeout.
        self.posted: deque[Callable[[], object]] = deque()
        self.bell = threading.Lock()

    def check(self) -> None:
        if self.stopped:
            raise OutOfTime

    def post(self, action: Callable[..., object], *arguments: Any) -> None:
        """Have the owner call `action` as it waits, in the order of posting."""
        self.posted.append(partial(action, *arguments))
        with suppress(RuntimeError):
            self.bell.release()


class StoppableThread(Generic[Answer]):
    """Runs `work(leash)` in the starter's context, whose clock then pauses if a kernel compiles there.

    Work that does not stop in time is left to end by itself. It is no daemon unless it says so, because
    native code that comes back to a dying interpreter aborts the process.
    """

    def __init__(self, work: Callable[[Leash], Answer], name: str, daemon: bool = False) -> None:
        self.leash = Leash()
        self.has_ended = False
        self._outcome: dict[str, Any] = {}
        arguments = self._attempt, work
        self._thread = threading.Thread(None, contextvars.copy_context().run, name, arguments, daemon=daemon)

    def start(self) -> "StoppableThread[Answer]":
        try:
            self._thread.start()
        except RuntimeError as error:
            raise NoThreadError("there is no room for another thread") from error
        return self

    def wait(self, seconds: float = math.inf) -> bool:
        """Call what the work posts until it has ended, which gives True, or the time is up."""
        leash, deadline = self.leash, time.monotonic() + seconds
        while not self.has_ended or leash.posted:
            if leash.stopped:
                leash.interrupt()
            for _ in range(len(leash.posted)):
                leash.posted.popleft()()
            if not self.has_ended:
                if (left := deadline - time.monotonic()) <= 0:
                    return False
                leash.bell.acquire(timeout=min(left, POLL_SECONDS))
        # Only now, since `join` takes a thread for ended if an exception cuts it short.
        self._thread.join()
        return True

    def stop(self, grace: float) -> bool:
        """Tell the work to stop, and `wait` for it to hand in what it has."""
        self.leash.stopped = True
        return self.wait(grace)

    def answer(self) -> Answer:
        """Once it has ended: return what the work returned, or raise what it raised."""
        if "error" in self._outcome:
            # Its frames hold the work's arrays, which no cycle through this object may keep alive.
            raise self._outcome.pop("error")
        return self._outcome["answer"]

    def _attempt(self, work: Callable[[Leash], Answer]) -> None:
        try:
            self._outcome["answer"] = work(self.leash)
        except BaseException as error:
            self._outcome["error"] = error
        self.has_ended = True
        self.leash.post(lambda: None)  # Wakes the owner.
