import math

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from mapbench.kernels.factor_graph import total_cost
from mapbench.kernels.normal_form import normal_form
from mapbench.polytope import Rows
from mapbench.solvers.programs.integer_program import integer_program
from tests.strategies import any_models


@given(model=any_models(), seed=st.integers(0, 99))
def test_a_warm_start_is_a_feasible_point_of_about_its_own_cost(model, seed):
    graph = normal_form(model).graph
    labels = np.random.default_rng(seed).integers(graph.cardinalities, dtype=np.int32)
    cost = total_cost(graph, labels)
    assume(cost < math.inf)
    program = integer_program(graph, Rows.of_constraints(None, graph), False, cost, lambda: None)
    solution = program.solution_of(labels)
    totals = program.matrix @ solution
    assert ((program.lower <= totals) & (totals <= program.upper)).all()
    assert (solution <= program.allowed).all()
    assert program.labels_of(solution).tolist() == labels.tolist()
    assert cost * (1 - 1e-10) <= program.unit * (program.costs @ solution) <= cost * (1 + 1e-14)
