"""Each rule of the checker, on well-formed steps with arbitrary numbers."""

import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.certificates import duals, elimination, reductions
from mapbench.certificates.fingerprint import fingerprint
from mapbench.certificates.problem import whole_problem
from mapbench.certificates.survey import survey
from mapbench.certificates.units import InvalidProof, OutOfRoom, QuickUnits, Units
from tests import oracle
from tests.strategies import any_models, any_penalised_models


def lowest(problem):
    tables = problem.tables()
    totals = (
        sum(table[tuple(labels[v] for v in scope)] for scope, table in tables)
        for labels in itertools.product(*map(range, problem.sizes))
    )
    return problem.constant + min(totals)


def some_labels(problem, rng):
    """[variable, label, another label] for some of the variables."""
    chosen = rng.permutation(len(problem.sizes))[: rng.integers(len(problem.sizes) + 1)]
    rows = [[problem.names[v], *rng.permutation(problem.sizes[v])[:2]] for v in chosen]
    return np.array(rows, np.int64).reshape(-1, 3)


def after_any_step(problem, rng, scale):
    """A bound on what the step sets aside, the problem that it leaves, and whether the optimum must stay."""
    rows, messages = some_labels(problem, rng), scale * rng.normal(size=problem.message_start[-1])
    variables = problem.variables(rows[:, 0])
    match rng.integers(7):
        case 6:
            return math.inf, duals.charged(problem, {"messages": messages}), True
        case 0:
            return math.inf, elimination.without(problem, variables), True
        case 1:
            return math.inf, reductions.merged(problem), True
        case 2:
            return math.inf, reductions.removed(problem, {"labels": rows[:, : rng.integers(2, 4)]}), False
        case 3:
            return math.inf, duals.fixed(problem, {"labels": rows[:, :2], "messages": messages}), False
        case 4:
            sends = problem.count_in_scopes(np.isin(problem.names, rows[:, 0], invert=True)) > 0
            sent = messages[: problem.sizes[problem.scope[np.repeat(sends, problem.arities)]].sum()]
            return math.inf, duals.narrowed(problem, {"variables": rows[:, 0], "messages": sent}), False
    bound, of_dropped, rest = duals.dual(problem, {"messages": messages, "drop": rows[:, :2]})
    assert bound <= min(of_dropped, lowest(problem))
    return of_dropped, rest, False


@pytest.mark.parametrize("is_quick", [False, True])
@given(model=any_models() | any_penalised_models(), seed=st.integers(0, 2**32))
def test_no_step_raises_the_optimum_and_the_exact_ones_keep_it(is_quick, model, seed):
    rng, costs, optimum = np.random.default_rng(seed), survey(model), min(oracle.exact_totals(model).values())
    try:
        units = QuickUnits.reaching(costs.largest_sum) if is_quick else Units.holding(costs.smallest)
    except OutOfRoom:
        return
    problem = whole_problem(model, units)
    before = lowest(problem)
    if optimum < math.inf:
        loss = optimum - Fraction(model.constant) - Fraction(before, 2**units.bits)
        assert 0 <= loss * 2**units.bits <= model.num_factors * is_quick
    for _ in range(5):
        try:
            set_aside, problem, is_exact = after_any_step(
                problem, rng, rng.choice([0, 0.03]) * costs.largest_sum
            )
        except (InvalidProof, OutOfRoom):
            continue
        after = lowest(problem)
        assert after == before if is_exact else min(set_aside, after) <= before
        before = after


def checked(model, step):
    return mb.verify(model, mb.Certificate(fingerprint(model), None, None, -1e300, [[step]]))


def test_a_clique_must_be_one():
    exclusion = [[0, 0], [0, np.inf]]
    model = mb.Model.from_costs([[0, -1]] * 4, [(0, 1), (2, 1), (0, 2), (2, 3)], exclusion)

    def clique(labels, multiplier=1.0):
        step = {"cliques": labels, "clique_start": [0, len(labels)], "clique_multipliers": [multiplier]}
        return checked(model, {"step": "dual", **step})

    assert clique([1, 3, 5]).lower_bound == -2
    for labels in ([1, 3, 5, 7], [1, 7], [1, 1], [1, 3, 4]):
        assert "taken together" in clique(labels).reason
    assert "negative" in clique([1, 3], -1.0).reason


def test_numbers_too_large_or_too_fine_for_quick_units_are_checked_in_unbounded_ones():
    model = mb.Model.from_factors([2, 2], [([0], [0, 1e280]), ([0, 1], [[1e-300, 1], [-1e280, 3]])])
    step = {"step": "dual", "messages": [1e-300, -1e280, 0, 0]}
    assert checked(model, step).lower_bound == 0
    model = mb.Model.from_factors([2, 2], [([0, 1], [[1e-300, 1], [2e-300, 3]])])
    certificate = mb.Certificate(fingerprint(model), [0, 0], 1e-300, 1e-300, [[]])
    assert (mb.verify(model, certificate).status, mb.verify(model, certificate).lower_bound) == (
        "optimal",
        1e-300,
    )


@pytest.mark.parametrize(
    "values", [[0, -128, 127], [0.5, 2**24 + 2], [0.1, 1e300], [2**40, -1], [2**62 + 1, 0]]
)
def test_long_arrays_are_saved_exactly(tmp_path, values):
    array = np.repeat(values, 400).reshape(-1, 2)
    mb.Certificate({}, None, None, 0.0, [[{"drop": array}]]).save(tmp_path / "proof.json")
    assert mb.Certificate.load(tmp_path / "proof.json").proof[0][0]["drop"].tolist() == array.tolist()


@pytest.mark.parametrize(
    "fields", ['"shape":[9],"base64":"AAAA"', '"shape":"x","base64":""', '"shape":0,"base64":1']
)
def test_a_damaged_array_is_refused(tmp_path, fields):
    (tmp_path / "proof.json").write_text(f'{{"assignment":{{"type":"|i1",{fields}}}}}')
    with pytest.raises(mb.FormatError, match=r"proof\.json"):
        mb.Certificate.load(tmp_path / "proof.json")


@pytest.mark.parametrize("seed", range(40))
def test_no_multipliers_of_constraints_give_a_false_bound(seed):
    rng = np.random.default_rng(seed)
    scale, rows = rng.choice([1, 0.1, 1e17]), []
    for _ in range(3):
        terms = {(v, rng.integers(3)): rng.integers(-3, 4) for v in rng.integers(4, size=4)}
        penalty = rng.choice([None, scale * rng.integers(4)])
        rows.append(mb.Linear(terms, lower=rng.integers(-3, 1), upper=rng.integers(1, 3), penalty=penalty))
    model = mb.Model.from_costs(scale * rng.integers(5, size=(4, 3)), [(0, 1)], scale * np.eye(3))
    model = model.subject_to(rows).given({3: 1} if seed % 2 else {})
    choices = [range(3)] * 3 + [[1] if seed % 2 else range(3)]
    optimum = min(model.exact_total(labels) for labels in itertools.product(*choices))
    for _ in range(10):
        step = {"step": "rows", "multipliers": scale * rng.normal(size=3) * rng.integers(2, size=3)}
        assert -math.inf < checked(model, step).lower_bound <= optimum


def test_multipliers_prove_an_assignment_problem():
    model = mb.Model.from_costs([[0, 5], [0, 3]], [], np.eye(2)).subject_to([mb.AllDifferent([0, 1])])
    assert checked(model, {"step": "rows"}).lower_bound == 0
    assert checked(model, {"step": "rows", "multipliers": [3.0, 0.0]}).lower_bound == 3
    assert checked(model, {"step": "solve", "variables": [0, 1]}).lower_bound == 3


def test_cuts_of_a_graph_with_even_degrees_are_even():
    ring = [(v, (v + 1) % 5) for v in range(5)]
    model = mb.Model.from_costs(np.zeros((5, 2)), ring, np.eye(2))
    assert checked(model, {"step": "dual"}).lower_bound == 1
    with_chord = mb.Model.from_costs(np.zeros((5, 2)), [*ring, (0, 2)], np.eye(2))
    assert checked(with_chord, {"step": "dual"}).lower_bound == 0
