"""Keeps numpy's linear algebra on the calling thread, so that a run takes no more cores than it was given."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np  # noqa: F401  (its BLAS must be loaded to be found)
from threadpoolctl import ThreadpoolController

# Found on import: walking the loaded libraries can deadlock with a thread that is loading one.
_controller = ThreadpoolController()
_lock, _limit, _users = threading.Lock(), ExitStack(), 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """The setting is the whole process's, so the last thread to leave puts it back."""
    global _users
    with _lock:
        if not _users:
            _limit.enter_context(_controller.limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _lock:
            _users -= 1
            if not _users:
                _limit.close()
