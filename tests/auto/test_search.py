import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.reduction.restriction import restricted
from mapbench.kernels.spins.spin_graph import labels_of, spin_energy, spin_graph, spins_of
from mapbench.solvers.auto import portfolio
from mapbench.solvers.auto.prove import cpsat_task
from mapbench.solvers.auto.reduce import simplification
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.auto.search.label_breeder import LabelBreeder
from mapbench.solvers.auto.search.spin_breeder import StripBreeder, best_mixture
from mapbench.solvers.auto.store import Store
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.local.annealing import Chain
from mapbench.solvers.local.strips import StripSweeper
from mapbench.solvers.start import untimed_run
from tests.auto.shortcuts import deny_elimination
from tests.generators.families import family_graphs
from tests.strategies import models


def worker_on(run):
    store = Store(run, Subproblem.root(run.links), certifies=False)
    return Worker(store, store.whole, run)


@given(graph=family_graphs(), seed=st.integers(0, 99))
def test_a_pass_of_strips_covers_every_spin_and_never_raises_the_cost(graph, seed):
    rng = np.random.default_rng(seed)
    model = mb.Model.from_ising(
        rng.normal(size=graph.num_nodes), graph.edges, rng.normal(size=len(graph.edges))
    )
    run, _ = untimed_run(model, seed)
    spins, sweeper = np.zeros(graph.num_nodes, np.int8), StripSweeper(run, spin_graph(run.graph))
    energies = []
    for _ in range(3):
        sweeper.sweep(spins)
        assert (np.abs(spins) == 1).all()
        energies.append(spin_energy(sweeper.graph, spins))
    assert energies[-1] == pytest.approx(model.energy(labels_of(spins, run.graph)))
    assert (np.diff(energies) < 1e-3).all()


def test_a_narrow_graph_is_one_strip_and_solved_exactly():
    model = mb.generate("grid", "gaussian", shape=(3, 4))
    run, _ = untimed_run(model)
    spins, sweeper = np.zeros(12, np.int8), StripSweeper(run, spin_graph(run.graph))
    for _ in range(5):
        sweeper.sweep(spins)
    assert spin_energy(sweeper.graph, spins) == pytest.approx(mb.solve(model, "brute-force").energy, abs=1e-3)


@pytest.mark.parametrize(("breeder", "potential"), [(StripBreeder, "gaussian"), (LabelBreeder, "random")])
def test_recombination_takes_the_best_of_each_parent(breeder, potential):
    model = mb.generate("grid", potential, shape=(30, 6))
    best = mb.solve(model, "elimination").assignment.astype(np.int32)
    run, _ = untimed_run(model)
    breeding = breeder(worker_on(run))
    parents = [best.copy() for _ in range(3)]
    for third, parent in enumerate(parents):
        spoiled = slice(60 * third, 60 * third + 50)
        parent[spoiled] = run.rng.integers(model.cardinalities[spoiled])
    child, exact = breeding.combined(sorted(map(breeding.adopted, parents), key=lambda parent: parent.cost))
    assert exact
    assert model.energy(breeding.labels(child)) == pytest.approx(model.energy(best))


@given(model=models(max_arity=4), seed=st.integers(0, 99))
def test_restriction_keeps_the_cost_of_what_is_left(model, seed):
    run, _ = untimed_run(model, seed)
    graph, rng = run.graph, run.rng
    alive = rng.random(len(graph.unary)) < 0.6
    alive[graph.unary_start[:-1] + rng.integers(graph.cardinalities)] = True
    small = restricted(graph, alive)
    labels = rng.integers(small.graph.cardinalities, dtype=np.int32)
    assert alive[graph.unary_start[:-1] + small.lift(labels)].all()
    assert small.constant + total_cost(small.graph, labels) == pytest.approx(
        total_cost(graph, small.lift(labels))
    )


@pytest.mark.parametrize("threads", [1, 2, 3])
@pytest.mark.parametrize(
    ("family", "potential", "parameters", "step"),
    [
        ("torus", "gaussian", {"shape": (24, 24)}, "cycle inequalities"),
        ("torus", "pm-j", {"shape": (16, 16), "field": 1}, "strips"),
        ("grid", "potts", {"shape": (30, 30)}, "shortlist"),
        ("grid", "random", {"shape": (18, 18)}, "dual ascent"),
        ("grid", "hardcore", {"shape": (70, 70)}, "minimum cut"),
        ("geometric", "truncated-linear", {"n": 600, "labels": 8}, "dead ends"),
    ],
)
def test_wide_models_are_proved_by_the_portfolio(family, potential, parameters, step, threads):
    model = mb.generate(family, potential, **parameters)
    result = mb.solve(model, threads=threads, certificate=threads == 2)
    assert (result.status, result.stop_reason) == ("optimal", "completed")
    assert step in [entry["step"] for entry in result.details["steps"]]
    assert threads != 2 or mb.verify(model, result.certificate).status == "optimal"


@pytest.mark.parametrize("potential", ["pm-j", "random"])
def test_a_budget_of_rounds_repeats(potential):
    model = mb.generate("torus", potential, shape=(6, 6, 6))
    first, second = (mb.solve(model, rounds=6, seed=3) for _ in range(2))
    assert (first.assignment == second.assignment).all()
    assert (first.lower_bound, first.stop_reason) == (second.lower_bound, "iteration limit")


@pytest.mark.parametrize("scale", [1e-9, 1, 1e12])
@pytest.mark.parametrize("potential", ["gaussian", "pm-j", "ising"])
@pytest.mark.parametrize("seed", range(5))
def test_dense_search_finds_and_proves_the_optimum(potential, seed, scale, monkeypatch):
    model = mb.generate("expander", potential, n=22, degree=10, seed=seed)
    model = dataclasses.replace(model, table_entries=scale * model.table_entries)
    deny_elimination(monkeypatch, 4)
    monkeypatch.setattr(portfolio, "TASKS", [task for task in portfolio.TASKS if task.name == "dense search"])
    result, exact = mb.solve(model), mb.solve(model, "elimination")
    assert (result.status, result.energy) == ("optimal", exact.energy)
    assert [step["step"] for step in result.details["steps"]] == ["dense search"]


def test_cpsat_hands_its_answer_back_through_the_simplification():
    model = mb.generate("geometric", "random", n=80, degree=5, forbidden=0.2, seed=2)
    run, _ = untimed_run(model)
    store = worker_on(run).store
    core = simplification.without_low_degrees(run, store.core, store.tree)
    assert 0 < core.graph.num_variables < 80
    run.threads = 2
    run.clock.advance(10)
    cpsat_task.ask(Worker(store, core, run.part(core.graph)))
    assert run.gap_closed
    assert model.energy(run.best) == pytest.approx(mb.solve(model, "elimination").energy)


def test_a_long_strip_is_eliminated_at_once():
    strip = mb.generate("strip", "gaussian", length=50_000, width=3)
    assert [step["step"] for step in mb.solve(strip).details["steps"]] == ["elimination"]


def test_reheats_never_lose_and_mend_a_local_minimum():
    run, _ = untimed_run(mb.generate("torus", "gaussian", shape=(6, 6, 6)), 0)
    graph = spin_graph(run.graph)
    chain = Chain(run, graph)
    spins = [spins_of(chain.cooled(run.initial_labels(), np.zeros(10)))]
    for _ in range(6):
        spins.append(chain.reheated(spins[-1], 200))
    energies = [spin_energy(graph, each) for each in spins]
    assert energies == sorted(energies, reverse=True)
    assert energies[-1] < 1.05 * energies[0] < 0


def test_a_mixture_keeps_what_each_parent_has_better():
    model = mb.Model.from_ising(np.ones(9), [(v, v + 1) for v in range(8)], np.full(8, -0.1))
    run, _ = untimed_run(model, 0)
    parents = [np.array([1, 1, 0, 0, 0, 0, 0, 0, 0]), np.array([0, 0, 0, 0, 0, 0, 1, 1, 1])]
    assert not best_mixture(run, spin_graph(run.graph), parents).any()
