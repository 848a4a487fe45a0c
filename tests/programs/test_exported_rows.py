import dataclasses
import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests import oracle
from tests.formats.test_export import assert_same_optimum
from tests.strategies import constrained, models


@pytest.mark.parametrize("suffix", ["lp", "mps"])
@settings(max_examples=settings().max_examples // 2)
@given(model=constrained(models()), room=st.sampled_from([math.inf, 0, 2]))
def test_highs_finds_the_optimum_under_constraints(tmp_path_factory, suffix, model, room):
    rows = model.constraints
    assume(rows and np.abs(rows.coefficients).max(initial=0) < 100)
    # Small whole costs are far above HiGHS's tolerances, and let a cutoff equal the optimum.
    entries, weights, penalty = (
        np.where(np.isinf(costs), costs, np.ceil(costs).clip(-9, 9))
        for costs in (model.table_entries, model.weights, rows.penalty)
    )
    rounded = {"table_entries": entries, "weights": weights, "constraints": rows._replace(penalty=penalty)}
    model = dataclasses.replace(model, **rounded, constant=1, cutoff=math.inf)
    model = dataclasses.replace(model, cutoff=oracle.optimum(model) + room)
    assert_same_optimum(tmp_path_factory.getbasetemp(), model, suffix)
