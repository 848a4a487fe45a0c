"""More tasks than cores: each has a thread, and they take turns in proportion to their shares."""

import contextvars
import math
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from mapbench.runtime.clock import OutOfTime
from mapbench.runtime.memory import MemoryWatch
from mapbench.solvers.run import Run

_TURN_SECONDS = 0.01
_POLL_SECONDS = 0.005


@dataclass(eq=False)
class Member:
    share: float
    used: float
    """Seconds on a core, each divided by the share at the time. The member with the least goes next."""
    since: float = 0.0
    may_run: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(0))


class Team:
    def __init__(self, root: Run) -> None:
        self.root, self.idle_cores = root, root.threads
        self.waiting: list[Member] = []
        self.threads: list[threading.Thread] = []
        self.errors: list[BaseException] = []
        self.changed = threading.Event()
        self.halt = threading.Event()
        self._lock = threading.Lock()
        self._now = 0.0

    def start(self, task: Callable[[Run], None], share: float = 1.0, delay: float = 0.0) -> Member:
        """Run `task` with a run of its own, once the others have had `delay` seconds or a core is idle."""
        member, run = (
            Member(share, self._now + delay),
            self.root.part(self.root.graph, integer_costs=self.root.integer_costs),
        )
        (run.rng,), run.threads, run.pause = self.root.rng.spawn(1), 1, lambda: self._take_turns(member)
        run.halt = self.halt

        def work() -> None:
            member.may_run.acquire()
            try:
                if not run.out_of_time:
                    task(run)
            except OutOfTime:
                pass
            except BaseException as error:
                self.errors.append(error)
            finally:
                with self._lock:
                    self.idle_cores += 1
                    self._assign_cores()
                self.changed.set()

        # The context carries the clock, which pauses while a kernel compiles on any of these threads.
        thread = threading.Thread(target=contextvars.copy_context().run, args=(work,), name="mapbench-auto")
        try:
            thread.start()
        except RuntimeError as error:
            raise MemoryError("there is no room for another thread") from error
        self.threads.append(thread)
        with self._lock:
            self.waiting.append(member)
            self._assign_cores()
        return member

    def supervise(self, is_done: Callable[[], bool], reserve: float, poll: Callable[[], None]) -> None:
        """Wait for `is_done`, the end of the last task, or `reserve` seconds before the time limit."""
        root, watch = self.root, MemoryWatch()
        while not is_done() and root.seconds_left > reserve and not self.errors:
            poll()
            watch.look()
            if self.idle_cores == root.threads and not self.waiting:
                break
            self.changed.wait(min(_POLL_SECONDS, root.seconds_left))
            self.changed.clear()
        if self.errors:
            raise self.errors.pop(0)

    def stop(self, grace: float) -> None:
        """A task that is in the middle of a long step ends by itself, soon after the result is out."""
        self.halt.set()
        deadline = time.monotonic() + grace
        for thread in self.threads:
            thread.join(None if grace == math.inf else max(0.0, deadline - time.monotonic()))

    def _take_turns(self, member: Member) -> None:
        # Work done while another task compiles would be off the clock, and would slow the compiler.
        while self.root.clock.is_paused and not self.halt.is_set():
            time.sleep(_POLL_SECONDS)
        now = self.root.clock.seconds
        if now - member.since < _TURN_SECONDS:
            return
        with self._lock:
            member.used += (now - member.since) / member.share
            self.waiting.append(member)
            self.idle_cores += 1
            self._assign_cores()
        member.may_run.acquire()

    def _assign_cores(self) -> None:
        while self.idle_cores and self.waiting:
            member = min(self.waiting, key=lambda waiting: waiting.used)
            self.waiting.remove(member)
            self.idle_cores -= 1
            self._now, member.since = member.used, self.root.clock.seconds
            member.may_run.release()
