"""Threads that wait to share the caller's work."""

import contextlib
import contextvars
import queue
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

Answer = TypeVar("Answer")


class Helpers:
    """Up to `count` threads, as the system allows.

    A `ThreadPoolExecutor` would fail in mid-run: when a thread cannot start, or the main one has ended.
    """

    def __init__(self, count: int) -> None:
        self._tasks: queue.SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = queue.SimpleQueue()
        self.threads: list[threading.Thread] = []
        with contextlib.suppress(RuntimeError):
            for _ in range(count):
                # The context carries the clock, which pauses while a kernel compiles on any thread.
                context = contextvars.copy_context()
                thread = threading.Thread(target=context.run, args=(self._serve,), name="mapbench-helper")
                thread.start()
                self.threads.append(thread)

    def submit(self, task: Callable[[], Answer]) -> Future[Answer]:
        future: Future[Answer] = Future()
        self._tasks.put((future, task))
        return future

    def close(self) -> None:
        for _ in self.threads:
            self._tasks.put(None)
        for thread in self.threads:
            thread.join()

    def _serve(self) -> None:
        for future, task in iter(self._tasks.get, None):
            try:
                future.set_result(task())
            except BaseException as error:
                future.set_exception(error)
