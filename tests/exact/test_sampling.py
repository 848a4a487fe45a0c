"""Samples and factor marginals against enumeration."""

import dataclasses
import math
import pickle
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

import mapbench as mb
from tests import oracle
from tests.strategies import any_penalised_models, constrained_models, models

ANY = st.one_of(models(max_arity=4), any_penalised_models(), constrained_models()).map(
    lambda model: dataclasses.replace(model, cutoff=math.inf)
)


def chances_of(model):
    totals = oracle.exact_totals(model)
    if (lowest := min(totals.values())) == math.inf:
        return None
    weights = {labels: math.exp(lowest - total) for labels, total in totals.items()}
    whole = math.fsum(weights.values())
    return {labels: weight / whole for labels, weight in weights.items()}


def fit(samples, chances):
    """A p-value, from the exact binomial tails of each assignment's count with Bonferroni's correction."""
    seen = Counter(map(tuple, samples.tolist()))
    assert seen.keys() <= chances.keys()
    counts, law = np.array([seen[x] for x in chances]), binom(len(samples), list(chances.values()))
    return 2 * len(chances) * min(law.cdf(counts).min(), law.sf(counts - 1).min())


@given(ANY, st.sampled_from([1, 5000]))
def test_samples_follow_the_distribution(model, count):
    if (chances := chances_of(model)) is None:
        with pytest.raises(mb.InputError, match="no assignment"):
            mb.sample(model, count)
        return
    samples = mb.sample(model, count, seed=1)
    assert samples.shape == (count, model.num_variables)
    assert fit(samples, chances) > 1e-8


def test_the_fit_tells_a_slightly_hotter_model_apart():
    model = oracle.spin_glass(2, 3)
    hotter, chances = dataclasses.replace(model, weights=0.9 * model.weights), chances_of(model)
    assert fit(mb.sample(model, 400_000), chances) > 1e-3
    assert fit(mb.sample(hotter, 400_000), chances) < 1e-8


def test_few_samples_of_many_copies_follow_it_too():
    one = mb.Model.from_factors([3, 3], [((0, 1), np.arange(9) / 4 % 1.1)])
    copies = mb.Model.from_costs(np.zeros((20_000, 3)), np.arange(20_000).reshape(-1, 2), one.table(0))
    assert fit(mb.sample(copies, 2).reshape(-1, 2), chances_of(one)) > 1e-3


def test_samples_are_seeded():
    model = oracle.spin_glass(4, 4)
    assert np.array_equal(mb.sample(model, 50, seed=3), mb.sample(model, 50, seed=3))
    assert not np.array_equal(mb.sample(model, 50, seed=3), mb.sample(model, 50, seed=4))
    assert mb.sample(model, 0).shape == (0, 16)
    with pytest.raises(mb.UnsupportedModelError, match="samples"):
        mb.sample(model, 10**15)


@given(ANY)
def test_marginals_of_factors_and_variables_match_enumeration(model):
    if (chances := chances_of(model)) is None:
        return
    scopes = [*(scope for scope, _ in oracle.factors_of(model)), *((v,) for v in range(model.num_variables))]
    for scope, found in zip(scopes, [*mb.factor_marginals(model), *mb.marginals(model)], strict=True):
        wanted = np.zeros(model.cardinalities[list(scope)])
        for labels, chance in chances.items():
            wanted[tuple(labels[v] for v in scope)] += chance
        assert found.shape == wanted.shape
        assert abs(found - wanted).max() < 1e-7


def test_marginals_carry_names_and_are_still_a_list():
    names = {"variable_names": ["rain", 0], "state_names": [["no", "yes"], [1, 2.5, None]]}
    model = mb.Model.from_factors([2, 3], [((0,), [1, 3])], "potentials", **names).given({1: 1})
    chances = pickle.loads(pickle.dumps(mb.marginals(model)))
    assert isinstance(chances, list)
    assert chances["rain"] is chances[0] is chances[np.int64(-2)] is chances[:1][0]
    assert chances.to_dict() == {"rain": pytest.approx({"no": 0.25, "yes": 0.75}), 0: {1: 0, 2.5: 1, None: 0}}
    assert chances.to_frame().iloc[3].tolist() == [0, 2.5, 1]
    assert mb.max_marginals(model).to_dict()[0][None] == math.inf
