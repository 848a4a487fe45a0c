"""A real SIGINT at chosen moments of a solve. Work that is held there stands for a long native call."""

import contextlib
import dataclasses
import importlib
import math
import os
import signal
import threading
import time

import numpy as np
import pytest
from hypothesis import given

import mapbench as mb
from mapbench.result import StopReason
from mapbench.runtime.clock import Clock
from mapbench.runtime.interrupts import ctrl_c_held
from mapbench.solvers import verdict
from mapbench.solvers.attempt import Attempt
from mapbench.solvers.base import Solver
from mapbench.solvers.start import Budget, untimed_run
from tests import oracle
from tests.faults.models import OUR_SOLVERS, image, tangle
from tests.strategies import any_models

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")


def press():
    os.kill(os.getpid(), signal.SIGINT)


@contextlib.contextmanager
def pressed_at(place, *, held=False, call=1):
    """Ctrl-C when "module:name" is called. If `held`, that call goes on only after the block."""
    module, name = place.split(":")
    *path, name = name.split(".")
    owner = importlib.import_module(f"mapbench.solvers.{module}")
    owner = getattr(owner, path[0]) if path else owner
    function, calls, released, in_time = getattr(owner, name), [], threading.Event(), []

    def pressing(*arguments, **keywords):
        calls.append(None)
        if len(calls) == call:
            press()
            if held:
                in_time.append(released.wait(60))
            while not (
                held or Clock.current().interrupted or threading.current_thread().name == "MainThread"
            ):
                time.sleep(0.001)
        return function(*arguments, **keywords)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, pressing)
        try:
            yield
        finally:
            released.set()
    assert len(calls) >= call
    assert False not in in_time


def assert_is_an_answer(model, result, optimum=math.inf):
    assert result.stop_reason == "interrupted"
    assert result.status in ("feasible", "optimal")
    assert result.lower_bound <= min(optimum, result.energy)
    assert result.energy == model.energy(result.assignment)
    assert result.status == "feasible" or result.energy <= optimum + result.tolerance


@pytest.mark.parametrize("name", OUR_SOLVERS)
def test_every_solver_answers(name):
    model = image(6, 2)
    optimum = mb.solve(model, "mincut").energy
    with pressed_at("run:Run.slices"):
        assert_is_an_answer(model, mb.solve(model, name, time_limit=None), optimum)


@pytest.mark.parametrize(
    ("name", "place"),
    [
        ("icm", "start:normal_form"),
        ("trws", "run:incidence_of"),
        ("lp", "programs.relaxation:local_polytope"),
        ("milp", "programs.milp:_problem"),
        ("milp", "programs.highs:run_highs"),
        ("cpsat", "programs.cpsat:_model"),
        ("cluster-bp", "messages.cluster_bp:join_graph"),
        ("auto", "auto.prove.bounding:OpenNode._conclude"),
    ],
)
def test_the_answer_does_not_wait_for_a_long_call(name, place):
    model, start = tangle(60, 4), np.ones(60, int)
    with pressed_at(place, held=True):
        result = mb.solve(model, name, time_limit=None, start=start, certificate=True)
    assert_is_an_answer(model, result)
    assert result.energy <= model.energy(start)
    assert mb.verify(model, result.certificate).valid


def test_a_held_prover_keeps_the_proof_so_far():
    model = tangle(60, 4)
    with pressed_at("auto.prove.bounding:OpenNode._conclude", held=True):
        result = mb.solve(model, time_limit=None, certificate=True)
    assert result.certificate.lower_bound > untimed_run(model)[0].floor + 1
    assert mb.verify(model, result.certificate).valid


@pytest.mark.parametrize(
    ("name", "place"),
    [("loc", "local.loc_search:LocSearch.advance"), ("expansion", "cuts.movers:Mover._cut")],
)
def test_labels_that_were_not_yet_offered_count(name, place):
    model = image(60, 6)
    with pressed_at(place, held=True, call=3):
        result = mb.solve(model, name)
    assert result.energy < mb.solve(model, name, time_limit=0).energy


def test_ctrl_c_during_the_scoring_loses_nothing():
    model = image(6, 2)
    with pressed_at("verdict:conclude"):
        result = mb.solve(model, "mincut")
    assert (result.status, result.stop_reason) == ("optimal", "interrupted")


def test_a_proof_that_comes_after_the_close_claims_nothing():
    model = mb.Model.from_factors([2, 2], [((0, 1), [[np.inf, 0], [0, np.inf]])])
    run = Attempt(model, Clock(), Budget()).set_up()
    run.close()
    run.offer(np.array([0, 1]))
    run.prove_best()
    assert verdict.conclude(run, "late", 0, StopReason.INTERRUPTED).status == "unknown"


@given(model=any_models())
def test_the_answer_before_any_kernel_is_honest(model):
    run = Attempt(model, Clock(), Budget()).stand_in()
    run.wants_proof = True
    result = verdict.conclude(run, "none", 0, StopReason.INTERRUPTED)
    oracle.assert_honest(model, result)
    assert mb.verify(model, result.certificate).valid


@pytest.mark.parametrize("place", ["start:normal_form", "marginal.summation:Summation.solve"])
def test_marginal_map_answers(place):
    model, query = image(4, 2), np.arange(0, 16, 2)
    optimum = mb.marginal_map(model, query).energy
    with pressed_at(place, held=True):
        result = mb.marginal_map(model, query)
    assert (result.stop_reason, result.status, len(result.assignment)) == ("interrupted", "feasible", 8)
    assert result.lower_bound <= optimum <= result.energy < math.inf


def test_a_call_with_no_partial_answer_raises():
    with pressed_at("exact.bucket_tree:BucketTree.eliminate", held=True), pytest.raises(KeyboardInterrupt):
        mb.marginals(image(4, 2))


def test_a_users_solver_gets_keyboard_interrupt_on_the_callers_thread():
    @dataclasses.dataclass(frozen=True, kw_only=True)
    class Sleeper(Solver):
        name = "sleeper"

        def search(self, run):
            assert threading.current_thread() is threading.main_thread()
            try:
                press()
                time.sleep(600)
            finally:
                press()
                run.offer(np.ones(16, int))

    assert mb.solve(image(4, 2), Sleeper()).assignment.tolist() == [1] * 16


def test_an_applications_own_handler_stays_and_may_interrupt():
    def handler(*_):
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, handler)
    model = image(6, 2)
    with pressed_at("run:Run.slices"):
        assert_is_an_answer(model, mb.solve(model, "trws"))
    assert signal.signal(signal.SIGINT, signal.default_int_handler) is handler


def test_a_second_press_is_held_back_until_it_is_insistent(monkeypatch):
    with ctrl_c_held() as ctrl_c:
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        assert ctrl_c.pressed
        monkeypatch.setattr("mapbench.runtime.interrupts._INSISTENT_SECONDS", -1)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
