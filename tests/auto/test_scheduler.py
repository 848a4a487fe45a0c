"""The scheduler with tasks made for the purpose, and `auto` on awkward shapes."""

import itertools

import numpy as np
import pytest

import mapbench as mb
from mapbench.solvers.auto import portfolio
from mapbench.solvers.auto.task import Task
from tests.auto.shortcuts import deny_elimination


def run_tasks(monkeypatch, *works, **arguments):
    """On 2,000 variables that each cost 1 at label 0, where they start."""
    model = mb.Model.from_costs([[1, 0]] * 2000, [(0, 1)], np.zeros((2, 2)))
    deny_elimination(monkeypatch, 4)
    tasks = [Task(work.__name__, work, 1, "icm") for work in works]
    monkeypatch.setattr(portfolio, "TASKS", tasks)
    return mb.solve(model, start=np.zeros(2000, int), **arguments)


def gain(worker):
    labels = worker.best()
    labels[labels.argmin()] = 1
    worker.offer(labels, "flip")


def test_time_shifts_to_whichever_task_gains_and_leaves_the_others_a_little(monkeypatch):
    turns = []

    def early(worker):
        for _ in worker.rounds():
            turns.append("early")
            if len(turns) < 100:
                gain(worker)

    def late(worker):
        for _ in worker.rounds():
            turns.append("late")
            if len(turns) >= 100:
                gain(worker)

    run_tasks(monkeypatch, early, late, rounds=1000)
    assert 0.75 < turns[50:100].count("early") / 50 < 0.95
    assert 0.75 < turns[500:1000].count("late") / 500 < 0.95


@pytest.mark.parametrize("threads", [1, 2])
def test_no_more_tasks_work_at_once_than_there_are_threads(monkeypatch, threads):
    at_work, counts = set(), []

    def work(worker):
        for _ in itertools.islice(worker.rounds(), 30):
            at_work.add(id(worker))
            np.linalg.qr(np.ones((200, 200)))
            counts.append(len(at_work))
            at_work.remove(id(worker))

    result = run_tasks(monkeypatch, work, work, work, threads=threads)
    assert (len(counts), result.stop_reason) == (90, "converged")
    assert max(counts) <= threads


def test_a_tasks_error_reaches_the_caller(monkeypatch):
    with pytest.raises(ZeroDivisionError):
        run_tasks(monkeypatch, lambda _: 1 / 0)


def test_many_small_components_in_any_numbering_are_eliminated():
    rng, count = np.random.default_rng(0), 30_000
    clique = np.array(list(itertools.combinations(range(5), 2)))
    edges = rng.permutation(5 * count)[(clique + 5 * np.arange(count)[:, None, None]).reshape(-1, 2)]
    model = mb.Model.from_ising(rng.normal(size=5 * count), edges, rng.normal(size=len(edges)))
    result = mb.solve(model)
    assert (result.status, result.energy) == ("optimal", pytest.approx(mb.solve(model, "elimination").energy))


@pytest.mark.parametrize("certificate", [False, True])
@pytest.mark.parametrize("side", [0, 1])
def test_a_node_that_stands_for_fields_is_fixed(certificate, side):
    fields = mb.generate("grid", "gaussian", shape=(16, 16), field=1)
    edges = np.concatenate([fields.scope_variables[256:].reshape(-1, 2), [(v, 256) for v in range(256)]])
    model = mb.Model.from_ising(np.zeros(257), edges, [*fields.weights[256:], *fields.table_entries[1:512:2]])
    best = np.append(mb.solve(fields).assignment, 1) ^ side
    with pytest.MonkeyPatch.context() as patch:
        deny_elimination(patch, 4)
        result = mb.solve(model, certificate=certificate, start=best ^ (np.arange(257) < 9))
    assert (result.status, result.energy) == ("optimal", pytest.approx(model.energy(best)))
    assert not certificate or mb.verify(model, result.certificate).status == "optimal"


def test_a_task_that_takes_up_anothers_work_waits_for_its_end(monkeypatch):
    turns = []

    def noting(name):
        return lambda worker: [turns.append(name) for _ in worker.rounds()]

    deny_elimination(monkeypatch, 4)
    tasks = [
        Task("heir", noting("heir"), 9, "icm", wait=0, after="first"),
        Task("first", noting("first"), 1, "icm", wait=0),
    ]
    monkeypatch.setattr(portfolio, "TASKS", tasks[::-1])
    mb.solve(mb.generate("grid", "gaussian", shape=(5, 5)), rounds=20)
    assert turns == ["first"] * 20 + ["heir"] * 20
