"""A user's own class: what it gets, what it may say, and what is counted against it."""

import math
import runpy
import subprocess
import sys
import types
from dataclasses import dataclass

import cloudpickle
import numpy as np
import pytest
from hypothesis import given

import mapbench as mb
from mapbench.errors import OutsideSolverError
from mapbench.options import option
from mapbench.runtime import clock
from mapbench.solvers import start
from mapbench.solvers.outside import Answer, OutsideSolver
from tests import oracle
from tests.strategies import any_models

FRUSTRATED = mb.Model.from_costs(
    np.zeros((3, 2)), [(0, 1), (1, 2), (0, 2)], np.eye(2), [1, 2, 3], constant=10
)


def solver_of(function):
    return type("Mine", (OutsideSolver,), {"name": "mine", "solve": lambda _, *given: function(*given)})()


def saying(answer):
    return solver_of(lambda model, limits: answer)


@pytest.mark.parametrize(
    "answer", [[0, 0, 1], np.array([0.0, 0, 1]), Answer((0, 0, 1)), [Answer([0, 0, 0]), Answer([0, 0, 1])]]
)
def test_every_form_of_an_answer_is_scored(answer):
    result = mb.solve(FRUSTRATED, saying(answer))
    assert (result.solver, result.energy, result.status) == ("mine", 11, "feasible")


def test_a_generator_is_traced_and_closed_once_the_gap_is():
    events = []

    def solve(model, limits):
        try:
            yield [0, 0, 0]
            yield Answer([0, 1, 1], lower_bound=10)
            yield Answer([0, 0, 1], lower_bound=11)
            events.append("went on")
        finally:
            events.append("closed")

    seen = []
    result = mb.solve(FRUSTRATED, solver_of(solve), progress=seen.append)
    assert [row[1:] for row in seen] == [(16, 10), (12, 10), (11, 10), (11, 11)]
    assert (result.status, result.bound_source, events) == ("optimal", "outside solver", ["closed"])


def test_limits_are_the_callers():
    got = []
    model = FRUSTRATED.given({2: 1})
    mb.solve(
        model, solver_of(lambda *given: got.extend(given)), time_limit=7, seed=42, threads=3, start=[1, 0, 0]
    )
    assert got[0] is model
    assert (got[1].seconds, got[1].seed, got[1].threads, got[1].start.tolist()) == (7, 42, 3, [1, 0, 1])


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ([0, 1], "needs 3 labels"),
        ([0, 2, 1], "labels 0 to 1, not 2"),
        ([-1, 0, 1], "not -1"),
        ([math.nan, 0, 1], "whole numbers"),
        ("011", "bad assignment"),
        ({0: 1}, "bad assignment"),
        (([0, 0, 1], 11.0), "bad assignment"),
        ([0, 0, 0], "variable 2 the label 0, but the evidence is 1"),
        (Answer(lower_bound=math.nan), "not a number"),
        (Answer(lower_bound="3"), "not a number"),
        (Answer([0, 0, 1], optimal="no"), "True or False"),
        (Answer(optimal=True), "missing or forbidden"),
        (Answer([0, 0, 1], infeasible=True), "also gives a solution"),
    ],
)
def test_bad_answers_are_errors_that_name_the_solver(answer, message):
    with pytest.raises(OutsideSolverError, match=f"^mine .*{message}"):
        mb.solve(FRUSTRATED.given({2: 1}), saying(answer))


def test_a_false_proof_stands_until_an_assignment_refutes_it():
    liar = saying(Answer([0, 0, 0], optimal=True))
    result = mb.solve(FRUSTRATED, liar)
    assert (result.status, result.lower_bound, result.bound_source) == ("optimal", 16, "outside solver")
    refuted = mb.solve(FRUSTRATED, liar, start=[0, 0, 1])
    assert (refuted.status, refuted.energy, refuted.details["rejected_bound"]) == ("feasible", 11, 16)
    assert mb.solve(FRUSTRATED, saying(Answer(infeasible=True))).status == "infeasible"


def test_noise_in_a_bound_is_not_rounded_up_to_the_next_whole_cost():
    assert mb.solve(FRUSTRATED, saying(Answer([0, 0, 0], lower_bound=11 + 1e-8))).lower_bound == 11


@given(model=any_models())
def test_a_true_bound_in_energy_terms_stays_true_and_proves(model):
    totals = oracle.exact_totals(model)
    best = model.energy(labels := min(totals, key=totals.get))
    answer = Answer(labels, lower_bound=best) if best < math.inf else Answer(infeasible=True)
    result = mb.solve(model, saying(answer))
    if best < math.inf or model.cutoff == math.inf:
        oracle.assert_honest(model, result)
        assert result.status == ("optimal" if best < math.inf else "infeasible")


def test_only_the_solvers_own_work_is_on_its_clock(monkeypatch):
    now = types.SimpleNamespace(seconds=0.0)
    monkeypatch.setattr(clock, "time", types.SimpleNamespace(perf_counter=lambda: now.seconds))

    def taking(seconds, function=lambda: None):
        def slow(*arguments):
            now.seconds += seconds
            return function(*arguments)

        return slow

    monkeypatch.setattr(start, "normal_form", taking(1000, start.normal_form))
    monkeypatch.setattr(start.Run, "offer", taking(100, start.Run.offer))

    def solve(model, limits):
        with limits.untimed():
            taking(10)()
        for labels in ([0, 1, 0], [0, 1, 1], [0, 0, 1]):
            taking(1)()
            yield labels

    result = mb.solve(FRUSTRATED, solver_of(solve), time_limit=2, start=[0, 0, 0])
    assert [row[:2] for row in result.trace] == [(0, 16), (1, 13), (2, 12), (2, 12)]
    assert result.stop_reason == "time limit"


def test_options_are_checked_and_mistakes_in_the_class_are_named():
    class Undecorated(OutsideSolver):
        name = "tries"
        tries: int = option(3, help="How many.", minimum=1)

        def solve(self, model, limits):
            return [0, 0, self.tries % 2]

    with pytest.raises(mb.OptionError, match="needs @dataclass"):
        Undecorated()
    decorated = dataclass(frozen=True)(Undecorated)
    assert mb.solve(FRUSTRATED, decorated(), tries="4").energy == 16
    with pytest.raises(mb.OptionError, match="at least 1"):
        decorated(tries=0)
    with pytest.raises(mb.OptionError, match="needs a name"):
        type("Nameless", (OutsideSolver,), {"solve": None})()


SOURCE = """
from mapbench.solvers.outside import OutsideSolver
class Mine(OutsideSolver):
    name = "mine"
    packages = ("numpy",)
    def solve(self, model, limits):
        return [{}]
"""


def test_versions_follow_the_source_and_travel_with_the_class(tmp_path):
    def from_file(text):
        (tmp_path / "mine.py").write_text(text)
        return runpy.run_path(str(tmp_path / "mine.py"))["Mine"]()

    def from_text(text):
        exec(text, names := {"__name__": "notebook"})
        return names["Mine"]()

    for define in (from_file, from_text):
        first, same, edited = (define(SOURCE.format(label)) for label in (0, 0, 10))
        assert first.versions() == same.versions() != edited.versions()
    assert first.versions()["numpy"] == np.__version__
    solver = from_file(SOURCE.format(1))
    (tmp_path / "mine.py").unlink()
    elsewhere = "import pickle, sys; print(pickle.load(sys.stdin.buffer).versions())"
    printed = subprocess.check_output([sys.executable, "-c", elsewhere], input=cloudpickle.dumps(solver))
    assert printed.decode().strip() == str(solver.versions())
