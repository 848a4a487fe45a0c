"""The expected gap, and the parameters that guarantee one."""

import collections
import itertools
import math

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mapbench as mb
from mapbench import theory
from tests.theory import cases
from tests.theory.cases import FAMILIES, laws, seeds


def exact_means(model, start, phi, K, steps):
    """Pr[covered] and E[gap, counting 0 if uncovered], from the solver's own step on every state."""
    count, best = model.num_variables, cases.optimum(model)
    chances = theory.RadiusLaw(phi=phi, K=K).probabilities() / count
    moves, states = {}, {(tuple(start), 0): 1.0}
    for _ in range(steps):
        following = collections.Counter()
        for ((labels, held), chance), centre, radius in itertools.product(
            states.items(), range(count), range(1, K + 1)
        ):
            if (key := (labels, centre, radius)) not in moves:
                search = cases.prepared(model, labels, phi=phi, K=K)
                cases.take(search, [centre], [radius])
                ball = int((search.state.last_step == 0) @ (1 << np.arange(count)))
                moves[key] = tuple(search.state.labels.tolist()), ball
            following[moves[key][0], held | moves[key][1]] += chance * chances[radius - 1]
        states = following
    covered = {labels: chance for (labels, held), chance in states.items() if held == 2**count - 1}
    return sum(covered.values()), sum(p * (model.energy(x) - best) for x, p in covered.items())


@settings(max_examples=15)
@given(st.sampled_from(["path", "cycle"]), st.integers(3, 4), seeds, laws)
def test_the_guarantees_hold_for_the_exact_distribution_of_runs(family, n, seed, law):
    model = mb.generate(family, "gaussian", n=n, seed=seed)
    guarantee, start = theory.expected_gap(model, **law), cases.random_start(model, seed).tolist()
    assert exact_means(model, start, steps=n, **law)[1] <= guarantee.sharpened
    covered, mean = exact_means(model, start, steps=theory.iterations(n), **law)
    assert covered >= 1 - 1 / n
    assert mean <= guarantee.sharpened
    assert mean / covered <= guarantee.given_covered


def test_conditioning_on_coverage_can_raise_a_boundary_probability():
    """Exactly, reading a run backwards: the first ball to touch the edge decides it."""
    graph = nx.Graph([(0, 1), (1, 2), (1, 3), (2, 3), (2, 4), (3, 4)])
    edge, balls = {2, 4}, [frozenset(ball) for v in graph for ball in ([v], [v, *graph[v]])]
    states = {(frozenset(), 0): 1.0}
    for _ in range(theory.iterations(5)):
        earlier = collections.Counter()
        for ((held, ends), chance), ball in itertools.product(states.items(), balls):
            earlier[held | ball, ends or len(ball & edge)] += chance / len(balls)
        states = earlier
    split, whole = (states[frozenset(graph), ends] for ends in (1, 2))
    probability = theory.boundary_probability(graph, 0.5, 2)[list(graph.edges).index((2, 4))]
    assert split <= probability == pytest.approx(0.5)
    assert 0.5001 < split / (split + whole) <= probability * 5 / 4


@pytest.mark.parametrize("family", FAMILIES)
def test_the_guarantee_is_the_mean_of_the_runs_own_bounds(family):
    """False-alarm rate 1e-6, by Hoeffding's inequality: every run's bound lies between 0 and `total`."""
    model, runs = cases.medium_model(family, "gaussian"), 1000
    total = 4 * np.abs(model.weights[model.num_variables :]).sum()
    search, bounds = cases.prepared(model, cases.random_start(model, 0), phi=0.3, K=3), []
    for _ in range(runs):
        # Twenty steps a node miss one in fewer than 1 run in 10^7, so the runs are as good as independent.
        cases.take(search, *search.draws.draw(search.run.rng, 0, 20 * model.num_variables))
        search.history.clear()
        bounds.append(theory.gap_bounds(model, search.state.last_step).sharpened)
    guarantee = theory.expected_gap(model, 0.3, 3)
    assert abs(np.mean(bounds) - guarantee.sharpened) <= total * math.sqrt(math.log(2e6) / (2 * runs))
    assert guarantee.paper == pytest.approx(5 * 0.3 * total / 2)


def test_the_papers_guarantee_fails_at_a_small_k():
    """Single nodes never leave the worse of two agreeing states, however small φ is."""
    model = mb.Model.from_costs([[0, 0.5], [0, 0.5]], [(0, 1)], 1 - np.eye(2))
    covered, mean = exact_means(model, [1, 1], phi=0.01, K=1, steps=3)
    assert mean / covered == 1
    assert theory.expected_gap(model, 0.01, 1) == pytest.approx((0.05, 2, 4))


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("share", [0.6, 0.2])
def test_the_cheapest_parameters_suffice_and_no_others_tried_are_cheaper(family, share):
    model = cases.medium_model(family)
    gap = share * theory.expected_gap(model, 1, 1).sharpened
    phi, K = theory.cheapest_parameters(model, gap)
    assert theory.expected_gap(model, phi, K).given_covered <= gap
    work = theory.log10_expected_work(model, phi, K)
    for other in itertools.product([phi * 2**0.125, 0.5, 0.25, 0.125, 1 / 32], range(1, K + 2)):
        if theory.expected_gap(model, *other).given_covered <= gap:
            assert theory.log10_expected_work(model, *other) >= work - 1e-12


def test_the_cheapest_parameters_at_the_extremes():
    model = cases.medium_model("path")
    assert theory.cheapest_parameters(model, math.inf) == (1, 1)
    assert theory.cheapest_parameters(mb.Model.from_factors([], []), 1) == (1, 1)
    tiny = theory.cheapest_parameters(model, 1e-12)
    assert tiny.K == 40
    assert theory.expected_gap(model, *tiny).given_covered <= 1e-12


def test_the_work_counts_each_layer_by_its_chance():
    work = 1 * 2**1 + 0.5 * 2 * 2**2 + 0.25 * 2 * 2**2
    assert 10 ** theory.log10_expected_work(cases.medium_model("cycle"), 0.5, 3) == pytest.approx(work)


def test_a_forbidden_entry_leaves_no_guarantee():
    model = cases.tiny_model("grid", "hardcore")
    assert theory.expected_gap(model, 0.3, 3) == (math.inf,) * 3
    with pytest.raises(mb.InputError, match=r"factor 9 over \(0, 3\) has a forbidden entry"):
        theory.cheapest_parameters(model, 1)
