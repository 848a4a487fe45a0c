import os
import signal
import threading
import time

import pytest

import mapbench as mb
from mapbench.runtime.clock import Clock, OutOfTime
from mapbench.runtime.thread import StoppableThread
from tests.faults.models import image


def test_work_has_its_starters_clock_and_posts_to_its_owner():
    seen = []

    def work(leash):
        leash.post(lambda: seen.append(threading.current_thread()))
        return Clock.current()

    with Clock().running() as clock:
        thread = StoppableThread(work, "test").start()
    assert thread.wait()
    assert (thread.answer(), seen) == (clock, [threading.current_thread()])


def test_stopped_work_is_interrupted_and_hands_back_its_error():
    def work(leash):
        leash.interrupt = (woken := threading.Event()).set
        woken.wait()
        leash.check()

    thread = StoppableThread(work, "test").start()
    assert not thread.wait(0.01)
    assert thread.stop(60)
    with pytest.raises(OutOfTime):
        thread.answer()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_wait_ends_on_time_after_a_slow_signal_handler():
    def work(leash):
        time.sleep(0.005)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
        return released.wait(30)

    released, handler = threading.Event(), signal.signal(signal.SIGUSR1, lambda *_: time.sleep(0.1))
    thread = StoppableThread(work, "test").start()
    thread.wait(0.05)
    released.set()
    assert thread.wait()
    signal.signal(signal.SIGUSR1, handler)
    assert thread.answer()


def test_a_solve_needs_no_thread(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert mb.solve(image(4, 2), "mincut").status == "optimal"
