"""A stopwatch that stands still while numba compiles."""

import functools
import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from numba.core import event

logger = logging.getLogger("mapbench")

_running: ContextVar["Clock | None"] = ContextVar("clock", default=None)

pause_watchers: list[Callable[[bool], None]] = []
"""Told when any clock of this process stops (True) or starts again, so that a hard limit can wait too."""


class OutOfTime(Exception):
    """The run's time ended, or it was halted, before a piece of work had its answer."""


class NotBrief(BaseException):
    """Work that was tried on the main thread needs one of its own. No solver catches this."""


class Clock:
    def __init__(self, leads: bool = False) -> None:
        """If it `leads`, the clocks that start while it runs are interrupted with it."""
        self._leads, outer = leads, _running.get()
        self._lock = threading.Lock()
        self._started = time.perf_counter()
        self._pauses = 0
        self._paused_at = 0.0
        self.compile_seconds = 0.0
        self.must_be_brief = False
        """Then a pause, which begins whatever takes long, raises `NotBrief`."""
        self.stop_flag: np.ndarray = outer.stop_flag if outer and outer._leads else np.zeros(1, np.int64)
        """`interrupted`, for a long kernel that cannot be resumed and so must read it as it runs."""

    @property
    def interrupted(self) -> bool:
        """Once it is, every run on this clock is out of time, and none compiles any further."""
        return bool(self.stop_flag[0])

    @staticmethod
    def current() -> "Clock | None":
        return _running.get()

    @property
    def seconds(self) -> float:
        with self._lock:
            now = self._paused_at if self._pauses else time.perf_counter()
            return now - self._started - self.compile_seconds

    @property
    def is_paused(self) -> bool:
        return self._pauses > 0

    def running(self) -> "_Running":
        """Pause this clock for compilation in the current context."""
        return _Running(self)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For other work that a process does only once, such as importing kernels."""
        self.pause()
        try:
            yield
        finally:
            self.resume()

    def pause(self) -> None:
        if self.must_be_brief:
            raise NotBrief
        with self._lock:
            if self._pauses == 0:
                self._paused_at = time.perf_counter()
                for watcher in pause_watchers:
                    watcher(True)
            self._pauses += 1

    def resume(self) -> None:
        with self._lock:
            self._pauses -= 1
            if self._pauses == 0:
                for watcher in pause_watchers:
                    watcher(False)
                self.compile_seconds += time.perf_counter() - self._paused_at

    def advance(self, seconds: float) -> None:
        """Count work that was done while the clock stood still or, if negative, take some off."""
        with self._lock:
            self.compile_seconds -= seconds

    def interrupt(self) -> None:
        """Also books the pause so far, since the result will not wait for its end."""
        with self._lock:
            self.stop_flag[0] = 1
            if self._pauses:
                began, self._paused_at = self._paused_at, time.perf_counter()
                self.compile_seconds += self._paused_at - began


class _Running:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock

    def __enter__(self) -> Clock:
        self._token = _running.set(self._clock)
        return self._clock

    def __exit__(self, *_: object) -> None:
        _running.reset(self._token)


def heed_interrupt() -> None:
    """Between the long steps of a set-up, which has nothing to hand in and would run on unseen."""
    if (clock := _running.get()) and clock.interrupted:
        raise KeyboardInterrupt


class _Listener(event.Listener):
    """For numba's events on a thread whose clock runs."""

    def __init__(self, start: Callable[[Clock], None], end: Callable[[Clock], None] = lambda _: None) -> None:
        self._start, self._end = start, end

    def on_start(self, _: event.Event) -> None:
        if clock := _running.get():
            self._start(clock)

    def on_end(self, _: event.Event) -> None:
        if clock := _running.get():
            self._end(clock)


@functools.cache
def _announce_compilation() -> None:
    logger.warning("Compiling kernels for first use. They are cached, and the time limit waits.")


# Between two of its passes numba can unwind as it does for a typing error, and compile again later.
event.register("numba:run_pass", _Listener(lambda _: heed_interrupt()))
# The lock is held for loading from the cache too; the compile event fires only on a cache miss.
event.register("numba:compiler_lock", _Listener(Clock.pause, Clock.resume))
event.register("numba:compile", _Listener(lambda _: _announce_compilation()))
