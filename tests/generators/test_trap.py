"""A trap holds every ball of its radius, and no more than that."""

import itertools

import networkx as nx
import numpy as np
import pytest

import mapbench as mb
from mapbench.graphs import expansion, local_expansion


@pytest.mark.parametrize("radius", [1, 2, 3])
@pytest.mark.parametrize("seed", range(4))
def test_local_expansion_is_the_least_ratio_by_brute_force(monkeypatch, seed, radius):
    monkeypatch.setattr(expansion, "_BATCH_VOLUME", 30)
    graph, least = nx.gnm_random_graph(10, 9 + 2 * seed, seed), np.full(10, np.inf)
    for centre in graph:
        ball = list(nx.ego_graph(graph, centre, radius - 1))
        sets = (inside for size in range(len(ball)) for inside in itertools.combinations(ball, size + 1))
        least[ball] = np.minimum(
            least[ball], min(nx.cut_size(graph, inside) / len(inside) for inside in sets)
        )
    assert local_expansion(graph, radius) == pytest.approx(least)


@pytest.mark.parametrize(
    ("family", "shape"), [("cycle", {}), ("torus", {}), ("geometric", {"n": 200}), ("expander", {"n": 400})]
)
def test_balls_of_the_radius_are_held_and_larger_ones_escape(family, shape):
    model = mb.generate(family, "trap", radius=3, **shape)
    start = np.zeros(model.num_variables, int)
    held, larger = (mb.solve(model, "loc", radius=radius, start=start) for radius in (3, 4))
    assert larger.energy < held.energy == model.energy(start)
    assert model.energy(1 - start) == 0


def test_too_many_large_balls_are_refused(monkeypatch):
    monkeypatch.setattr(expansion, "MAX_VOLUME", 1000)
    with pytest.raises(mb.InputError, match="radius 5 hold more than 1,000"):
        mb.generate("grid", "trap", radius=5)
