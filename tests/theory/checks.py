"""The checks that the real solver must pass and that a solver with a planted fault must fail.

Each call of a statistical check has a false-alarm rate of at most `FALSE_ALARM`: the chance, over seeds,
that a correct solver fails it. They are exact binomial tests with Bonferroni's correction.
"""

import math

import numpy as np
from scipy import stats

import mapbench as mb
from tests import oracle
from tests.theory import cases

FALSE_ALARM = 1e-6


def assert_binomial(hits, trials, probabilities, what):
    """Every count lies within its two-sided interval."""
    tail = FALSE_ALARM / (2 * np.size(hits))
    law = stats.binom(trials, probabilities)
    assert (np.minimum(law.cdf(hits), law.sf(np.subtract(hits, 1))) > tail).all(), what


def check_updates(model, start, centres, radii, regions, **options):
    """Each step changes only its region, to the brute-force optimum, and the energy never rises."""
    search, factors = cases.prepared(model, start, **options), oracle.factors_of(model)
    for centre, radius, region in zip(centres, radii, regions, strict=True):
        before = search.state.labels.copy()
        cases.take(search, [centre], [radius])
        after = search.state.labels
        assert set(np.flatnonzero(before != after)) <= set(region), "a label outside the region changed"
        costs = cases.local_costs(factors, before, region)
        # A variable in no factor has an axis of length 1.
        old, new = (costs[tuple(np.minimum(x[region], np.array(costs.shape) - 1))] for x in (before, after))
        assert new <= old, "the energy rose"
        assert new <= costs.min() * (1 + 1e-12), "the update is not the region's optimum"
    return search


def check_ball_updates(model, seed, **law):
    """A run is the sequence of exact updates that it records."""
    result, record = cases.recorded(model, seed, **law)
    distance, centres, radii = cases.distances(model), record["centres"], record["radii"]
    balls = [np.flatnonzero(distance[c] < radius).tolist() for c, radius in zip(centres, radii, strict=True)]
    search = check_updates(model, cases.random_start(model, seed), centres, radii, balls, **law)
    assert model.energy(search.state.labels) == result.energy


def check_early_updates(model, runs=10):
    """Most steps of a long run change nothing, so this tries the first few of several."""
    for seed in range(runs):
        check_ball_updates(model, seed, phi=0.3, K=3, iterations=30)


def check_strict_balls(model, seed, **law):
    """T(v) is the last step with d(centre, v) < Q."""
    _, record = cases.recorded(model, seed, **law)
    held = cases.distances(model)[record["centres"]] < record["radii"][:, None]
    expected = np.where(held, np.arange(len(held))[:, None], -1).max(axis=0, initial=-1)
    assert record["last_step"].tolist() == expected.tolist(), "the balls are not d < Q"


def check_radius_law(model, phi, K, steps=50_000):
    radii = cases.recorded(model, phi=phi, K=K, iterations=steps)[1]["radii"]
    assert 1 <= radii.min() <= radii.max() <= K, "a radius is out of range"
    law = [phi * (1 - phi) ** (i - 1) for i in range(1, K)] + [(1 - phi) ** (K - 1)]
    assert_binomial(np.bincount(radii - 1, minlength=K), len(radii), law, "the radii break their law")


def check_uniform_centres(model, steps=100_000):
    centres = cases.recorded(model, phi=0.5, K=2, iterations=steps)[1]["centres"]
    counts = np.bincount(centres, minlength=model.num_variables)
    assert_binomial(counts, len(centres), 1 / model.num_variables, "the centres are not uniform")


def check_coverage(model, runs=200):
    """By default a run misses a centre as often as 2n ln n draws miss a coupon: at most 1 time in n."""
    n = model.num_variables
    steps = math.ceil(2 * n * math.log(n))
    missing = sum((-1) ** (k + 1) * math.comb(n, k) * (1 - k / n) ** steps for k in range(1, n + 1))
    assert missing <= 1 / n
    records = (cases.recorded(model, seed, phi=1, K=1)[1] for seed in range(runs))
    misses = sum((record["last_step"] < 0).any() for record in records)
    assert_binomial(misses, runs, missing, "runs miss nodes at the wrong rate")


def check_boundary_rates(model, phi, K, blocks=2000):
    """Blocks of one run are independent trials, each for the edges that it touched."""
    search = cases.prepared(model, cases.random_start(model, 0), phi=phi, K=K)
    edges = np.array([scope for scope, _ in oracle.factors_of(model) if len(scope) == 2])
    trials, hits = np.zeros((2, len(edges)), int)
    for _ in range(blocks):
        first = search.steps
        cases.take(search, *search.draws.draw(search.run.rng, first, model.num_variables))
        steps = search.state.last_step[edges]
        touched = steps.max(axis=1) >= first
        trials += touched
        hits += touched & (steps[:, 0] != steps[:, 1])
    exact = mb.theory.boundary_probability(model, phi, K)
    assert_binomial(hits, trials, exact, "edges are on the boundary at the wrong rate")
    return hits.sum() / trials.sum()
