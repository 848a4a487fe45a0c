"""What a constraint means, as users state it."""

import dataclasses
import itertools
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.certificates.fingerprint import fingerprint
from mapbench.factors import Constraints
from tests import oracle, strategies


def free(*sizes, **fields):
    return mb.Model.from_factors(sizes, [], **fields)


def allowed(model):
    return [x for x in itertools.product(*map(range, model.cardinalities)) if model.energy(x) < math.inf]


def test_a_penalty_is_paid_once_and_the_first_model_is_unchanged():
    model = free(2, 2, 3)
    limited = model.subject_to([mb.Linear({(0, 1): 2, (1, 1): 5}, upper=1, penalty=3.5)])
    limited = limited.subject_to([mb.Linear({(2, 0): 1, (2, 1): 1}, lower=1)])
    assert [limited.energy(x) for x in ([0, 0, 0], [1, 0, 1], [1, 1, 0], [0, 0, 2])] == [
        0,
        3.5,
        3.5,
        math.inf,
    ]
    assert model.constraints is model.subject_to([]).constraints is None
    assert repr(limited).endswith("2 constraints>")
    assert "1 hard and 1 soft, with 4 terms" in limited._repr_html_()


@given(
    st.lists(st.integers(-30, 30), min_size=1, max_size=5),
    st.integers(-40, 40),
    st.sampled_from([1, 3, 7, 10, 1000, 10**9]),
    st.sampled_from([(0, 0), (None, 0), (0, None)]),
)
def test_fractions_count_as_they_were_meant(numerators, level, denominator, sides):
    level = sum(numerators[:2]) if level % 2 else level
    terms = {(v, 1): numerator / denominator for v, numerator in enumerate(numerators)}
    lower, upper = (None if side is None else level / denominator for side in sides)
    model = free(*[2] * len(terms)).subject_to([mb.Linear(terms, lower, upper)])
    sums = {x: np.dot(x, numerators) for x in itertools.product(range(2), repeat=len(terms))}
    assert allowed(model) == [
        x
        for x, total in sums.items()
        if (lower is None or total >= level) and (upper is None or total <= level)
    ]


def test_a_small_excess_breaks_a_constraint():
    for first, second, upper in [(0.1, 0.2, 0.3 - 1e-12), (2**51, 1, 2**51), (1, 1, Fraction(199, 100))]:
        model = free(2, 2).subject_to([mb.Linear({(0, 1): first, (1, 1): second}, upper=upper)])
        assert allowed(model) == [(0, 0), (0, 1), (1, 0)]


def test_repeated_terms_add_up():
    rows = Constraints([0, 4], [1, 0, 1, 0], [1, 1, 1, 1], [2, 3, 2, -3], [-np.inf], [3], [np.inf])
    assert allowed(free(2, 2, constraints=rows)) == [(0, 0), (1, 0)]


def test_names_serve_as_well_as_indices():
    model = free(2, 2, variable_names=["a", 0], state_names=[["no", "yes"], [-1, 1]])
    both = mb.Linear({("a", "yes"): 1, (0, 1): 1}, lower=2)
    assert allowed(model.subject_to([both], by_name=False)) == [(1, 0), (1, 1)]
    assert allowed(model.subject_to([mb.Linear({(0, -1): 1}, lower=1)], by_name=True)) == [(0, 0), (1, 0)]


def test_a_grids_cells_go_by_their_coordinates():
    grid = mb.Model.from_grid(np.zeros((1, 2, 2)), np.zeros((2, 2)))
    assert allowed(grid.subject_to([mb.Linear({((0, 1), 1): 1}, 1), mb.AllDifferent([(0, 0), (0, 1)])])) == [
        (0, 1)
    ]


def test_all_different_compares_states_by_name_or_else_by_label():
    assert allowed(free(1, 2, 3).subject_to([mb.AllDifferent(range(3))])) == [(0, 1, 2)]
    assert allowed(free(2, 2, 2).subject_to([mb.AllDifferent(range(3))])) == []
    named = free(2, 2, state_names=[["red", "green"], ["green", "blue"]])
    assert allowed(named.subject_to([mb.AllDifferent([0, 1])])) == [(0, 0), (0, 1), (1, 1)]
    soft = free(3, 3, 3, 3).subject_to([mb.AllDifferent(range(4), penalty=2)])
    assert [soft.energy(x) for x in ([0, 0, 0, 1], [0, 0, 1, 1])] == [2, 4]


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        (mb.Linear({(2, 0): 1}, lower=1), "constraint 0: the variables are 0 to 1, not 2"),
        (mb.Linear({(0, 2): 1}, lower=1), "labels 0 to 1, not 2"),
        (mb.Linear({("x", 0): 1}, lower=1), "no variable is named 'x'"),
        (mb.Linear({0: 1}, lower=1), "a .variable, label. pair"),
        (mb.Linear([(0, 1)], lower=1), "not a list"),
        (mb.Linear({(0, 0): 1}), "needs a lower or an upper"),
        (mb.Linear({(0, 0): 1}, 2, 1), "above upper"),
        (mb.Linear({(0, 0): math.nan}, 1), "one number, not nan"),
        (mb.Linear({(0, 0): "1"}, 1), "real numbers"),
        (mb.Linear({(0, 0): 1}, 1, penalty=-1), "0 or more"),
        (mb.Linear({(0, 0): 1e15, (1, 0): 0.5}, 1), "more digits"),
        (mb.Linear({(0, 0): 2.0**53, (1, 0): 1}, 1), "more digits"),
        (mb.AllDifferent([0, 0]), "twice"),
        ("x0 < x1", "not a str"),
    ],
)
def test_a_faulty_constraint_is_named(constraint, message):
    with pytest.raises(mb.ModelError, match=message):
        free(2, 2).subject_to([constraint])


@given(strategies.constrained_models())
def test_copies_and_files_keep_every_energy(tmp_path_factory, model):
    mb.write(model, path := tmp_path_factory.getbasetemp() / "constrained.npz")
    energies = oracle.energies(model)
    assert {labels: model.energy(labels) for labels in energies} == energies
    for copy in (mb.read(path), dataclasses.replace(model), pickle.loads(pickle.dumps(model))):
        assert oracle.rows_of(copy) == oracle.rows_of(model)
        assert fingerprint(copy) == fingerprint(model)
        assert not any(array.flags.writeable for array in copy.constraints or ())
    assert (fingerprint(model) == fingerprint(model.unconstrained())) == (model.constraints is None)


@pytest.mark.parametrize("export", ["to_dimod", "to_pgmpy", "to_networkx"])
def test_no_export_drops_constraints(export):
    with pytest.raises(mb.UnsupportedModelError, match="constraints"):
        getattr(free(2, 2).subject_to([mb.AllDifferent([0, 1])]), export)()


def test_an_integer_that_could_be_an_index_or_a_name_is_refused():
    plain = mb.Model.from_costs([[0, -1], [0, -2]], [], np.zeros((2, 2)))
    barred = [mb.Linear({(0, 1): 1}, upper=0)]
    for names in ({"variable_names": [1, 0]}, {"state_names": [[1, 2], [1, 2]]}):
        model = dataclasses.replace(plain, **names)
        with pytest.raises(mb.ModelError, match="by_name=True or False"):
            model.subject_to(barred)
        assert allowed(model.subject_to(barred, by_name=False)) == [(0, 0), (0, 1)]
        assert allowed(model.subject_to(barred, by_name=True)) != [(0, 0), (0, 1)]
    with pytest.raises(mb.ModelError, match="labels 0 to 1, not -1"):
        plain.subject_to([mb.Linear({(0, -1): 1}, lower=1)])
