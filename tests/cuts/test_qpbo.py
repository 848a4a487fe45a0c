import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

import mapbench as mb
from mapbench.solvers.cuts.fusion import fuse, fuse_labels
from tests import oracle
from tests.cuts.models import POTTS, flipped_submodular, graph_of, noisy_grid, random_pairwise
from tests.strategies import models

seeds = st.integers(0, 2**32 - 1)


def assert_persistent(model):
    result = mb.solve(model, "qpbo")
    oracle.assert_honest(model, result)
    if result.status == "infeasible":
        return
    labels, energies = result.details["labels"], oracle.energies(model)
    assert result.details["undecided"] == np.count_nonzero(labels < 0)
    for other, energy in energies.items():
        if energy < math.inf:
            overwritten = energies[tuple(np.where(labels < 0, other, labels).tolist())]
            assert overwritten <= energy + oracle.optimality_tolerance(model, energy)


@given(seed=seeds, forbidden=st.sampled_from([0, 0.1]))
def test_decided_labels_harm_no_assignment_under_ties(seed, forbidden):
    assert_persistent(random_pairwise(np.random.default_rng(seed), 7, 2, forbidden))


@given(model=models(max_arity=2, max_labels=2, max_variables=7, extras=False))
def test_decided_labels_harm_no_assignment_at_any_scale(model):
    assert_persistent(model)


@pytest.mark.parametrize("seed", range(10))
def test_bound_is_the_local_lp(seed):
    rng = np.random.default_rng(seed)
    edges = np.array(list(itertools.combinations(range(7), 2)))
    unary, tables = rng.normal(size=(7, 2)), rng.normal(size=(len(edges), 2, 2))
    # The unknowns are the unary marginals, then the edges'.
    node_rows = np.kron(np.eye(7), [1, 1])
    margins = np.kron(np.eye(len(edges)), [[1, 1, 0, 0], [0, 0, 1, 1], [1, 0, 1, 0], [0, 1, 0, 1]])
    ends = np.eye(14)[(2 * edges[:, :, None] + [0, 1]).ravel()]
    rows = np.block([[node_rows, np.zeros((7, tables.size))], [-ends, margins]])
    lp = linprog(np.append(unary, tables), A_eq=rows, b_eq=np.arange(len(rows)) < 7)
    assert mb.solve(mb.Model.from_costs(unary, edges, tables), "qpbo").lower_bound == pytest.approx(lp.fun)


def test_submodular_models_are_decided_in_full():
    rng = np.random.default_rng(0)
    for _ in range(100):
        result = mb.solve(flipped_submodular(rng, [1.0], forbidden=0), "qpbo")
        assert (result.status, result.details["undecided"]) == ("optimal", 0)


def test_a_tie_is_broken_consistently():
    result = mb.solve(mb.Model.from_factors([2, 2], [((0, 1), np.eye(2))]), "qpbo")
    assert sorted(result.details["labels"]) == [0, 1]


def test_a_frustrated_triangle_keeps_its_start_and_evidence_shows():
    unary = [[0, 0], [0, 0], [0, 0], [1, 0], [0, 0]]
    model = mb.Model.from_costs(unary, [(0, 1), (1, 2), (0, 2)], np.eye(2)).given({4: 1})
    result = mb.solve(model, "qpbo", start=[0, 1, 0, 0, 1])
    assert result.details["labels"].tolist() == [-1, -1, -1, 1, 1]
    assert (result.assignment.tolist(), result.energy, result.lower_bound) == ([0, 1, 0, 1, 1], 1, 0)


@given(model=models(max_arity=2, max_labels=4), seed=seeds)
def test_fusion_mixes_its_parents_and_is_no_worse(model, seed):
    parents = np.random.default_rng(seed).integers(model.cardinalities, size=(2, model.num_variables))
    child = fuse(model, *parents)
    parents = np.where(model.observed < 0, parents, model.observed)
    assert (child == parents).any(axis=0).all()
    assert model.energy(child) <= min(map(model.energy, parents))


@given(seed=seeds, forbidden=st.sampled_from([0, 0.1]))
def test_fusion_is_exact_on_a_tree(seed, forbidden):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 5, 6)
    scopes = [rng.permutation([v, rng.integers(v)]) for v in range(1, 6)] + [[v] for v in range(6)]
    tables = [
        np.where(rng.random(sizes[s]) < forbidden, np.inf, rng.integers(5, size=sizes[s])) for s in scopes
    ]
    model = mb.Model.from_factors(sizes, zip(scopes, tables, strict=True))
    parents = rng.integers(sizes, size=(2, 6))
    assert model.energy(fuse(model, *parents)) == min(map(model.energy, itertools.product(*parents.T)))


def test_fusion_out_of_time_gives_the_better_parent():
    model = noisy_grid(np.random.default_rng(0), 10, POTTS)
    parents = np.zeros(100, int), np.ones(100, int)
    assert (fuse_labels(graph_of(model), *parents, budgets=[]) == min(parents, key=model.energy)).all()


def test_fusion_checks_its_input():
    model = mb.Model.from_factors([2, 2, 2], [((0, 1, 2), np.arange(8))])
    with pytest.raises(mb.InputError, match="variable 2 has labels 0 to 1"):
        fuse(model, [0, 0, 0], [0, 0, 2])
    with pytest.raises(mb.UnsupportedModelError, match=r"factor 0 over \(0, 1, 2\)"):
        fuse(model, [0, 0, 0], [1, 1, 1])
    with pytest.raises(mb.InputError, match="takes a Model"):
        fuse("grid.uai", [0], [1])
