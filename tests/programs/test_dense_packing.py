import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.result import StopReason
from mapbench.solvers.auto.prove import dense_packing
from mapbench.solvers.base import Solver
from tests import oracle


class Search(Solver):
    name = "dense packing"

    def search(self, run):
        list(dense_packing.rounds(run))
        return StopReason.COMPLETED


@given(seed=st.integers(0, 2**32), penalty=st.sampled_from([np.inf, 9, 3]), work=st.sampled_from([1, 10**6]))
def test_every_bound_on_the_way_is_true(seed, penalty, work):
    rng = np.random.default_rng(seed)
    sizes, scale = rng.integers(2, 4, 6), rng.choice([1, 0.1, 1e-9, 1e12, 2.0**50])
    unary = [np.append(rng.integers(9), rng.choice([0, 1, 2, 5, 8, 1e9, np.inf], size - 1)) for size in sizes]
    factors = [([v], rng.choice([0, 1e15]) + scale * costs) for v, costs in enumerate(unary)]
    for scope in map(list, itertools.combinations(range(6), 2)):
        clashes = np.pad(rng.random(sizes[scope] - 1) < 0.5, (1, 0))
        factors.append((scope, np.where(clashes, scale * penalty, 0)))
    model = mb.Model.from_factors(sizes, factors)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(dense_packing, "_ROUND", work)
        result = mb.solve(model, Search(), start=rng.integers(sizes) if seed % 2 else None)
    oracle.assert_honest(model, result)
    assert result.status == "optimal" or penalty == 3 or scale != 1


@pytest.mark.parametrize("heaviest", [1, 200])
def test_finds_the_heaviest_clique_of_networkx(heaviest):
    graph, gains = nx.gnp_random_graph(140, 0.4, 0), np.random.default_rng(0).integers(heaviest, size=140) + 1
    nx.set_node_attributes(graph, dict(enumerate(gains.tolist())), "weight")
    model = mb.Model.from_costs(np.outer(gains, [0, -1]), list(nx.non_edges(graph)), [[0, 0], [0, np.inf]])
    result = mb.solve(model, Search())
    assert (result.status, result.energy) == ("optimal", -nx.max_weight_clique(graph)[1])
