"""Ctrl-C, for work that Python cannot interrupt.

KeyboardInterrupt waits for a kernel or for LLVM to return, and is lost if it falls in one of llvmlite's
callbacks. So the work runs on a second thread, and the main one, which alone gets signals, only waits.
"""

import _signal  # type: ignore[import-not-found]  # `signal` takes ten times as long, to look for an enum.
import functools
import math
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import ParamSpec

from mapbench.errors import UnsupportedModelError
from mapbench.runtime.clock import Clock, NotBrief, OutOfTime
from mapbench.runtime.thread import POLL_SECONDS, Answer, NoThreadError, StoppableThread

Arguments = ParamSpec("Arguments")

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
"""Each counts as Ctrl-C where it is set to raise KeyboardInterrupt, as the commands set SIGTERM."""

_GRACE_SECONDS = 0.4
"""How long interrupted work may take to hand in what it has."""
_INSISTENT_SECONDS = 5.0
"""A Ctrl-C this long after the first is no double press, and is not held back."""


class CtrlC:
    """A signal handler that takes note of it."""

    def __init__(self) -> None:
        self.pressed = False
        self._pressed_at = math.inf
        self._raises_on: Clock | None = None

    def __call__(self, *_: object) -> None:
        self.pressed, self._pressed_at = True, min(self._pressed_at, time.monotonic())
        clock, self._raises_on = self._raises_on, None
        if clock:
            clock.stop_flag[0] = 1  # `interrupt` takes a lock, which this thread may be holding.
        if clock or time.monotonic() > self._pressed_at + _INSISTENT_SECONDS:
            raise KeyboardInterrupt

    def in_place(self, work: Callable[[], Answer], clock: Clock | None = None) -> Answer:
        """For code that is not ours, which may need the caller's thread and expects KeyboardInterrupt."""
        self._raises_on = clock or Clock()
        try:
            if self.pressed:
                raise KeyboardInterrupt
            return work()
        finally:
            self._raises_on = None

    def briefly(self, work: Callable[[], Answer], clock: Clock) -> Answer:
        """As `beside`, for work that may take less than starting a thread, and whose kernels return promptly.

        It is tried in place, and begins again on a thread if it comes to compile, or to pause the clock.
        """
        if threading.current_thread() is threading.main_thread() and not self.pressed:
            clock.must_be_brief = True
            try:
                return self.in_place(work, clock)
            except NotBrief:
                pass
            except KeyboardInterrupt:  # It may come from the application's own handler.
                self.pressed = True
                raise
            finally:
                clock.must_be_brief = False
        return self.beside(work, clock)

    def beside(self, work: Callable[[], Answer], clock: Clock, grace: float = _GRACE_SECONDS) -> Answer:
        """Return `work()`; or on Ctrl-C, end the time of every run on `clock` and raise KeyboardInterrupt.

        Work that outlasts the grace is left to end by itself, at its next look at the time.
        """
        if not any(map(callable, _handlers().values())):
            return work()
        thread = StoppableThread(lambda _: work(), "mapbench-solve")
        try:
            thread.start()
            while not (self.pressed or thread.wait(POLL_SECONDS)):
                pass
        except NoThreadError:
            return self.in_place(work, clock)
        except KeyboardInterrupt:  # From the application's own handler.
            self.pressed = True
        except BaseException:
            clock.interrupt()
            raise
        if not self.pressed:
            return thread.answer()
        clock.interrupt()
        with suppress(OutOfTime, UnsupportedModelError):
            if thread.wait(grace):
                thread.answer()
        raise KeyboardInterrupt


class ctrl_c_held:
    """Ctrl-C raises nothing in this block, though it ends a solve there. An application's handler stays."""

    def __enter__(self) -> CtrlC:
        ctrl_c, self._taken = CtrlC(), []
        for number, handler in _handlers().items():
            if isinstance(handler, CtrlC):
                ctrl_c = handler
            elif handler is signal.default_int_handler:
                self._taken.append(number)
        for number in self._taken:
            _signal.signal(number, ctrl_c)
        return ctrl_c

    def __exit__(self, *_: object) -> None:
        for number in self._taken:
            _signal.signal(number, signal.default_int_handler)


def interruptible(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """For a call that has no partial answer: Ctrl-C raises KeyboardInterrupt at once, and stops the work."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        with Clock().running() as clock, ctrl_c_held() as ctrl_c:
            answer = ctrl_c.beside(lambda: function(*arguments, **keywords), clock, grace=0.0)
        if ctrl_c.pressed:
            raise KeyboardInterrupt
        return answer

    return call


def _handlers() -> dict[int, object]:
    is_main = threading.current_thread() is threading.main_thread()
    return {number: _signal.getsignal(number) for number in STOP_SIGNALS if is_main}
