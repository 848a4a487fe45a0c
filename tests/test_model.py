import dataclasses
import io
import itertools
import math
import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from scipy import sparse

import mapbench as mb
from tests import oracle
from tests.strategies import models

UNARY, PAIR = [[0, 1], [0, 2]], [[4, 0], [0, 4]]


@given(models(max_arity=4))
def test_energy_is_the_sum_of_the_tables(model):
    for labels, energy in itertools.islice(oracle.energies(model).items(), 20):
        assert model.energy(labels) == energy


def test_energy_of_a_model_of_many_blocks():
    rng = np.random.default_rng(0)
    unary, down, across = rng.normal(size=(150, 160, 3)), rng.random((149, 160)), rng.random((150, 159))
    table, image = rng.normal(size=(3, 3)), rng.integers(3, size=(150, 160))
    model = mb.Model.from_grid(unary, table, [down, across])
    expected = np.take_along_axis(unary, image[..., None], 2).sum()
    expected += (down * table[image[:-1], image[1:]]).sum() + (
        across * table[image[:, :-1], image[:, 1:]]
    ).sum()
    assert model.energy(image) == model.energy(image.ravel()) == pytest.approx(expected, rel=1e-12)
    assert len(model.table_entries) == unary.size + 9


@pytest.mark.parametrize(
    ("arguments", "fault"),
    [
        ((UNARY, [(0, 2)], PAIR), "names variable 2"),
        ((UNARY, [(-1, 0)], PAIR), "names variable -1"),
        ((UNARY, [(0, 2**32 + 1)], PAIR), "names variable 4294967297"),
        ((UNARY, [(1, 1)], PAIR), "repeats a variable"),
        ((UNARY, [(0, 0.5)], PAIR), "whole numbers"),
        ((UNARY, [0, 1], PAIR), r"shape \(m, 2\)"),
        (([[0, np.nan], [0, 0]], [(0, 1)], PAIR), r"factor 0 over \(0\) holds the cost nan"),
        ((UNARY, [(0, 1)], [[0, -np.inf], [0, 0]]), "holds the cost -inf"),
        ((UNARY, [(0, 1)], np.zeros((3, 3))), "pairwise must have shape"),
        ((UNARY, [(0, 1)], PAIR, [1, 2]), "weights must have shape"),
        ((UNARY, [(0, 1)], PAIR, [np.inf]), "a weight is finite"),
        ((UNARY, [(0, 1)], [[np.inf, 0], [0, 0]], [0]), "weight must be positive"),
        ((UNARY, [(0, 1)], [[1e308, 0], [0, 0]]), "forbid with inf"),
        (([[0, 1], [0]], [(0, 1)], PAIR), "rectangular"),
        (([["a", "b"]], [], PAIR), "real numbers"),
        (([[1j, 0]], [], PAIR), "real numbers"),
        ((np.ma.masked_equal(UNARY, 1), [], PAIR), "masked"),
        ((np.zeros((2, 0)), [], []), "at least one"),
    ],
)
def test_bad_arrays_are_refused_by_name(arguments, fault):
    with pytest.raises(mb.ModelError, match=fault):
        mb.Model.from_costs(*arguments)


@pytest.mark.parametrize(
    ("factors", "kind", "fault"),
    [
        ([((0, 1), np.zeros((3, 2)))], "costs", r"needs shape \(2, 3\)"),
        ([((0,), [1, -1])], "potentials", "not negative"),
        ([((0,), [1, np.inf])], "log_potentials", r"below \+inf"),
        ([], "weights", "kind must be"),
        ([(0,)], "costs", "pair"),
        ([((5,), [1, 2])], "costs", "names variable 5"),
    ],
)
def test_bad_factors_are_refused_by_name(factors, kind, fault):
    with pytest.raises(mb.ModelError, match=fault):
        mb.Model.from_factors([2, 3], factors, kind)


def test_a_table_cannot_be_shared_between_shapes():
    with pytest.raises(mb.ModelError, match="another shape"):
        mb.Model([2, 3], [0, 2, 4], [0, 1, 1, 0], [0, 0], [1, 1], [0, 6], np.zeros(6))


def test_a_model_is_immutable_and_owns_its_arrays():
    unary = np.array(UNARY, float)
    model = mb.Model.from_costs(unary, [(0, 1)], PAIR).given({0: 1})
    unary[:] = 9
    for copy in (model, pickle.loads(pickle.dumps(model)), dataclasses.replace(model, cutoff=9)):
        assert (copy.energy([1, 0]), copy.energy([0, 1])) == (1, math.inf)
        with pytest.raises(ValueError, match="read-only"):
            copy.table_entries[0] = 5
    with pytest.raises(dataclasses.FrozenInstanceError):
        model.constant = 1


def test_every_kind_of_table_gives_the_same_energy():
    weights, edges = np.array([[1, 2], [3, 1.0]]), [(0, 1)]
    pair = np.array([[1, 0], [2, 5.0]])
    with np.errstate(divide="ignore"):
        logs = np.log(weights), edges, np.log(pair)
    for model in (mb.Model.from_potentials(weights, edges, pair), mb.Model.from_log_potentials(*logs)):
        assert [model.energy(x) for x in ([1, 1], [0, 1])] == [pytest.approx(-math.log(10)), math.inf]


def test_ising_and_qubo_keep_their_offsets():
    ising = mb.Model.from_ising([0.5, 0, 0], [(0, 1), (1, 2)], [2, -3], constant=10)
    terms = {(0, 1): 5, (1, 0): 3, (1, 2): -12, (0, 0): -3, (1, 1): 2, (2, 2): 6}
    dense = np.zeros((3, 3))
    dense[tuple(zip(*terms, strict=True))] = list(terms.values())
    for model in (
        ising,
        *(mb.Model.from_qubo(q, constant=8.5) for q in (terms, dense, sparse.csr_array(dense))),
    ):
        assert oracle.energies(model) == oracle.energies(ising)
        result = mb.solve(model)
        assert (result.assignment.tolist(), result.energy) == ([0, 1, 1], 4.5)


def test_a_qubo_goes_by_its_labels():
    terms = {("a", "a"): -1, ("a", "b"): 2, ("b", "b"): -2}
    for q in (terms, pd.Series(terms)):
        assert mb.solve(mb.Model.from_qubo(q)).to_dict() == {"a": 0, "b": 1}
    assert mb.Model.from_qubo({((0, 1), 5): -1}).variable_names == ((0, 1), 5)
    for rows, columns in [("ab", "ba"), ([0, 1], [1, 0]), ([0, 1], ["1", "0"])]:
        frame = pd.DataFrame([[5, -3], [-1, 0]], list(rows), list(columns))
        assert mb.solve(mb.Model.from_qubo(frame)).to_dict() == dict(zip(rows, [1, 0], strict=True))
    assert mb.Model.from_qubo(pd.DataFrame(np.eye(2), columns=["a", "b"])).variable_names == ("a", "b")
    for rows, columns in [("ab", "ac"), ("aa", "aa"), ([0, 1], [1, 2])]:
        with pytest.raises(mb.ModelError, match="same labels"):
            mb.Model.from_qubo(pd.DataFrame(np.eye(2), list(rows), list(columns)))


def test_evidence_from_the_row_of_a_table():
    states = [["2", "4"], ["true", "false"], ["x", "y"], [1, 0], ["4", "4.0"], ["None", "Mild"]]
    model = mb.Model.from_factors([2] * 6, [], variable_names=list("abcdef"), state_names=states)
    table = pd.read_csv(io.StringIO("a,b,c,d\n4,false,,0\n,true,y,\n"))
    for frame in (table, table.convert_dtypes()):
        assert model.given_names(frame.iloc[0]).observed.tolist() == [1, 1, -1, 1, -1, -1]
        assert model.given_names(frame.iloc[1].to_dict()).observed.tolist() == [-1, 0, 1, -1, -1, -1]
    assert model.given_names({"d": "0", "e": "4.0", "f": ""}).observed.tolist() == [-1, -1, -1, 1, 1, -1]
    for row, cause in [({"e": 4}, "could be"), ({"f": math.nan}, "could mean"), ({"a": 1}, "no state")]:
        with pytest.raises(mb.InputError, match=cause):
            model.given_names(row)


def test_networkx_needs_a_direction_for_a_table_that_is_not_symmetric():
    graph = nx.DiGraph()
    graph.add_node("a", unary=[0, 1, 2])
    graph.add_edge("b", "a", pairwise=[[9, 9, 9], [9, 0, 9]])
    model = mb.Model.from_networkx(graph)
    assert (model.variable_names, mb.solve(model).assignment.tolist()) == (("a", "b"), [1, 1])
    with pytest.raises(mb.ModelError, match="use a DiGraph"):
        mb.Model.from_networkx(nx.Graph(graph))


def test_evidence_says_whether_it_is_by_name_or_by_index():
    model = mb.Model.from_factors([2], [], variable_names=["x"], state_names=[["1", "2"]])
    assert (model.given_names({"x": "1"}).observed[0], model.given({0: 1}).observed[0]) == (0, 1)
    assert model.observed[0] == -1
    for evidence in ({0: "1"}, {0: -1}, {-1: 0}, {0: 2}, {"x": 0}, [0]):
        with pytest.raises(mb.InputError):
            model.given(evidence)
    for evidence in ({"y": "1"}, {"x": 0}):
        with pytest.raises(mb.InputError, match=r"no (variable|state)"):
            model.given_names(evidence)
    with pytest.raises(mb.InputError, match="both 1 and 0"):
        model.given({0: 1}).given({0: 0})


@pytest.mark.parametrize("assignment", [[0], [0, 2], [0, -1], [0, 0.5], None, [[0, 0]]])
def test_bad_assignments_are_refused(assignment):
    model = mb.Model.from_costs(UNARY, [(0, 1)], PAIR)
    with pytest.raises(mb.InputError):
        model.energy(assignment)
