import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapbench.kernels.dual_bound import dual_bound, message_starts
from mapbench.kernels.normal_form import normal_form
from tests.strategies import models


def exact_dual_value(graph, messages):
    starts = message_starts(graph)
    unary = np.split(graph.unary, graph.unary_start[1:-1])[: graph.num_variables]
    beliefs = [{a: Fraction(cost) for a, cost in enumerate(costs) if cost < math.inf} for costs in unary]
    total = Fraction(0)
    for factor in range(graph.num_factors):
        slots = range(graph.scope_start[factor], graph.scope_start[factor + 1])
        values = []
        for entry, labels in enumerate(
            itertools.product(*(range(graph.cardinalities[graph.scope[s]]) for s in slots))
        ):
            cost = graph.tables[graph.table_offset[factor] + entry]
            pairs = list(zip(slots, labels, strict=True))
            if cost < math.inf and all(a in beliefs[graph.scope[s]] for s, a in pairs):
                taken = sum(Fraction(messages[starts[s] + a]) for s, a in pairs)
                values.append(Fraction(graph.weight[factor]) * Fraction(cost) - taken)
        total += min(values, default=math.inf)
        for slot in slots:
            for label in beliefs[graph.scope[slot]]:
                beliefs[graph.scope[slot]][label] += Fraction(messages[starts[slot] + label])
    return total + sum(min(belief.values(), default=math.inf) for belief in beliefs)


@given(model=models(), seed=st.integers(0, 99), size=st.sampled_from([0, 1e-9, 1, 1e15]))
def test_bound_is_just_below_the_exact_dual_value(model, seed, size):
    graph = normal_form(model).graph
    messages = size * np.random.default_rng(seed).normal(size=message_starts(graph)[-1])
    exact, bound = exact_dual_value(graph, messages), dual_bound(graph, messages)
    assert bound <= exact
    assert bound == pytest.approx(float(exact), rel=1e-13, abs=1e-12 * size)
