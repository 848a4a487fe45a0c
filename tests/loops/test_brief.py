"""Small solves do without a thread, unless they turn out to need one."""

import os
import signal
import threading

import numpy as np
import pytest

import mapbench as mb
from mapbench.loops import resuming
from mapbench.runtime.clock import Clock
from mapbench.runtime.interrupts import ctrl_c_held
from tests.cuts.models import noisy_grid
from tests.loops.fresh import POTTS, assert_as_fresh


def test_work_moves_to_a_thread_when_it_comes_to_compile():
    import numba

    threads, doubled = [], numba.njit(lambda x: 2 * x)

    def work():
        threads.append(threading.current_thread().name)
        return doubled(2)

    for _ in range(2):
        with Clock().running() as clock, ctrl_c_held() as ctrl_c:
            assert ctrl_c.briefly(work, clock) == 4
        assert not clock.is_paused
    assert threads == ["MainThread", "mapbench-solve", "MainThread"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_session_answers_ctrl_c_and_goes_on(monkeypatch):
    session, search = mb.Session(noisy_grid(np.random.default_rng(0), 16, POTTS)), resuming.search
    session.solve()
    session.set_unary(range(0, 256, 3), [0.5, 0])
    with monkeypatch.context() as patch:
        patch.setattr(
            resuming, "search", lambda network, _: os.kill(os.getpid(), signal.SIGINT) or search(network, 1)
        )
        stopped = session.solve()
    assert (stopped.stop_reason, "reused" in stopped.details) == ("interrupted", False)
    assert stopped.energy == session.model.energy(stopped.assignment)
    assert_as_fresh(session.model, result := session.solve())
    assert stopped.lower_bound <= result.energy <= stopped.energy
