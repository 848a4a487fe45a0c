"""Threads that wait to share the caller's work."""

import contextlib
import queue
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from mapbench.runtime.thread import Leash, NoThreadError, StoppableThread

Answer = TypeVar("Answer")


class Helpers:
    """Up to `count` threads, as the system allows.

    A `ThreadPoolExecutor` would fail in mid-run: when a thread cannot start, or the main one has ended.
    """

    def __init__(self, count: int) -> None:
        self._tasks: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self.threads: list[StoppableThread[None]] = []
        with contextlib.suppress(NoThreadError):
            for _ in range(count):
                self.threads.append(StoppableThread(self._serve, "mapbench-helper").start())

    def submit(self, task: Callable[[], Answer]) -> Future[Answer]:
        future: Future[Answer] = Future()
        self._tasks.put((future, task))
        return future

    def close(self) -> None:
        for _ in self.threads:
            self._tasks.put(None)
        for thread in self.threads:
            thread.wait()

    def _serve(self, _: Leash) -> None:
        for future, task in iter(self._tasks.get, None):
            try:
                future.set_result(task())
            except BaseException as error:
                future.set_exception(error)
