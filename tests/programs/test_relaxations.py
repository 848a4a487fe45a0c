"""Cliques, cycles and constraints in the LP, and the proofs that come from its multipliers."""

import itertools
import math
from functools import partial

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment, linprog

import mapbench as mb
from mapbench.result import StopReason
from mapbench.solvers.auto.prove import relaxing
from mapbench.solvers.base import Solver
from mapbench.solvers.programs.relaxation import Relaxation
from mapbench.solvers.programs.supervision import take_turns
from tests import oracle
from tests.programs.chains import chain
from tests.strategies import any_models, any_penalised_models, constrained, constrained_models

EXCLUSION = [[0, 0], [0, np.inf]]


@st.composite
def structured_models(draw):
    """Tables of every compact form, with many forbidden pairs, at any scale and offset."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    sizes = rng.choice([[2], [3], [1, 2, 3]][rng.integers(3)], 6)
    scale, offset = rng.choice([1, 1e-9, 0.1, 1e12, 2.0**50]), rng.choice([0, 0, 1e15, -0.3])
    factors = [([v], offset + scale * rng.integers(9, size=size)) for v, size in enumerate(sizes)]
    for _ in range(rng.integers(4, 16)):
        shape = sizes[scope := rng.permutation(6)[: rng.choice([2, 2, 2, 2, 3])]]
        is_same, cost = np.ptp(np.indices(shape), axis=0) == 0, scale * rng.integers(1, 5)
        is_last = np.arange(shape.prod()).reshape(shape) == shape.prod() - 1
        forbids = np.where(is_last | (rng.random(shape) < 0.1), np.inf, 0)
        kinds = [forbids] * 4 + [cost * is_same, cost * ~is_same, cost * is_last, forbids + cost * is_same]
        factors.append((scope, kinds[rng.integers(len(kinds))]))
    return mb.Model.from_factors(sizes, factors)


MODELS = structured_models() | constrained(structured_models()) | constrained_models()


class Task(Solver):
    name = "the task of auto"
    takes_constraints = True

    def search(self, run):
        list(relaxing.rounds(run))
        return StopReason.COMPLETED


class AnyMultipliers(Task):
    def search(self, run):
        relaxation = Relaxation(run, "cliques", partial(take_turns, run), compact=True)
        relaxation.tighten(run.rng.random(len(relaxation.costs)), 0, lambda: None)
        count, scale = len(relaxation.polytope().lower), np.median([1e-9, *relaxation.costs])
        for _ in range(5):
            relaxation.report(scale * run.rng.normal(0.3, size=count) * (run.rng.random(count) < 0.3))
        return StopReason.COMPLETED


def own_proof(model, solver):
    """The result, once its certificate is checked, with nothing added by `auto`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(mb.solver("auto")), "search", lambda *_: StopReason.COMPLETED)
        result = mb.solve(model, solver, certificate=True, threads=1, seed=0)
    checked = mb.verify(model, result.certificate)
    assert checked.valid, checked.reason
    return result, checked


@pytest.mark.parametrize(
    "solver",
    [mb.solver("lp", cuts="all"), mb.solver("lp", cuts="all", method="proximal"), Task(), AnyMultipliers()],
    ids=["simplex", "proximal", "task", "any multipliers"],
)
@given(model=MODELS | any_models() | any_penalised_models())
def test_bounds_and_their_proofs_are_true(solver, model):
    result, checked = own_proof(model, solver)
    oracle.assert_honest(model, result)
    oracle.assert_true_claims(model, oracle.exact_totals(model), checked, result.certificate.assignment)


@pytest.mark.parametrize("name", ["milp", "cpsat"])
@given(model=MODELS)
def test_compact_forms_and_rows_keep_the_optimum(name, model):
    result = mb.solve(model, name, threads=1)
    oracle.assert_honest(model, result)
    is_coarse = (
        name == "milp" and model.constraints and abs(model.constraints.coefficients).max(initial=0) > 1e5
    )
    if not is_coarse and model.cutoff == math.inf:
        assert result.status in ("optimal", "infeasible") or result.gap < 1e-9 * abs(result.energy)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("method", "error"), [("simplex", 1e-9), ("proximal", 5e-3)])
def test_cliques_give_the_value_of_the_lp_over_all_of_them(seed, method, error):
    graph, gains = nx.gnp_random_graph(30, 0.4, seed), np.random.default_rng(seed).random(30)
    rows = [np.isin(range(30), clique) for clique in nx.find_cliques(graph)]
    expected = linprog(-gains, np.array(rows, float), np.ones(len(rows))).fun
    model = mb.Model.from_costs(np.outer(gains, [0, -1]), list(graph.edges), EXCLUSION)
    checked = own_proof(model, mb.solver("lp", cuts="cliques", method=method))[1]
    assert checked.lower_bound == pytest.approx(expected, rel=error)
    assert mb.solve(model, "lp").lower_bound < 1.2 * expected


def test_cliques_join_labels_of_one_variable():
    # Four items want one place, in which each has two ways to sit.
    model = mb.Model.from_costs(
        [[0, -1, -1]] * 4, list(itertools.combinations(range(4), 2)), np.pad(np.full((2, 2), np.inf), (1, 0))
    )
    assert mb.solve(model, "lp").lower_bound == -2
    assert own_proof(model.given({3: 0}), mb.solver("lp", cuts="cliques"))[1].lower_bound == -1


def test_cycles_prove_a_planar_spin_glass():
    model = oracle.spin_glass(7, 7, field=0)
    assert mb.solve(model, "lp").gap > 1
    checked = own_proof(model, mb.solver("lp", cuts="cycles"))[1]
    assert checked.lower_bound == pytest.approx(mb.solve(model, "elimination").energy, abs=1e-7)
    with pytest.raises(mb.UnsupportedModelError, match="binary pairwise"):
        mb.solve(chain("ordinary", 0, labels=3), "lp", cuts="cycles")


@pytest.mark.parametrize("solver", [mb.solver("lp"), Task()], ids=["lp", "task"])
def test_multipliers_of_rows_prove_an_assignment(solver):
    costs = np.random.default_rng(0).random((12, 12))
    model = mb.Model.from_factors([12] * 12, [([v], row) for v, row in enumerate(costs)])
    result, checked = own_proof(model.subject_to([mb.AllDifferent(range(12))]), solver)
    assert result.assignment.tolist() == linear_sum_assignment(costs)[1].tolist()
    assert checked.status == "optimal"


def test_rows_that_no_fractions_meet_are_proved_infeasible():
    model = mb.Model.from_factors([3] * 4, []).subject_to([mb.AllDifferent(range(4))])
    assert mb.solve(model, "lp").status == "infeasible"


def test_auto_certifies_the_bound_of_cliques_on_a_geometric_hardcore_model():
    model = mb.generate("geometric", "hardcore", n=3000, seed=1)
    result = mb.solve(model, rounds=8, search_too=False, certificate=True, time_limit=None)
    assert (
        mb.verify(model, result.certificate).lower_bound
        > 1.0001 * mb.solve(model, "lp", cuts="cliques").lower_bound
    )


def test_rows_and_a_proof_pass_through_a_process(monkeypatch):
    monkeypatch.setattr(type(mb.solver("lp")), "stoppable_nonzeros", 0)
    model = mb.Model.from_factors([2, 2], [([0], [0, 5]), ([1], [0, 3])])
    checked = own_proof(model.subject_to([mb.AllDifferent([0, 1])]), "lp")[1]
    assert (checked.status, checked.energy) == ("optimal", 3)


def test_cpsat_pauses_as_its_bound_rises_and_then_goes_on():
    bounds = []

    class Pausing(Task):
        def search(self, run):
            run.pause = lambda: bounds.append(run.bound)
            return mb.solver("cpsat").search(run)

    result = mb.solve(oracle.spin_glass(6, 6), Pausing(), threads=1)
    assert (result.status, result.details["rounds"]) == ("optimal", 1)
    assert len(set(bounds)) > 3
