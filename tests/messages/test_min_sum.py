"""Each way of computing a message, against the definition."""

import numpy as np
import pytest

import mapbench as mb
from mapbench.kernels.dual_bound import dual_bound
from mapbench.kernels.messages import forms
from mapbench.solvers.messages.dual_ascent import DualAscent
from tests.messages.models import graph_of, image, truncated

RANDOM = np.random.default_rng(0).random((7, 7))
TABLES = [
    (RANDOM[:2, :2], forms.BINARY),
    (truncated(3, 1, 1), forms.POTTS),
    (truncated(16, 1, 1), forms.POTTS),
    (truncated(15, 1, 2.5), forms.NARROW_LINEAR),
    (truncated(4, 1, 99), forms.NARROW_LINEAR),
    (truncated(21, 2, 64), forms.NARROW_QUADRATIC),
    (truncated(19, 1, 7.5), forms.LINEAR),
    (truncated(12, 1, 99), forms.LINEAR),
    (truncated(23, 2, 150), forms.QUADRATIC),
    (truncated(14, 2, 999), forms.QUADRATIC),
    (RANDOM, forms.DENSE),
    (np.eye(5), forms.DENSE),
    (truncated(6, 1, 3) + 1e-7 * np.triu(RANDOM[:6, :6], 2), forms.DENSE),
]


def reference_messages(graph, order, sweeps):
    """The update rule in plain numpy."""
    scopes = np.split(graph.scope, graph.scope_start[1:-1])
    messages = [[np.zeros(graph.cardinalities[v]) for v in scope] for scope in scopes]
    for visits in [list(order), list(order)[::-1]] * sweeps:
        for v in visits:
            ends = [(f, list(scope).index(v)) for f, scope in enumerate(scopes) if v in scope]
            for f, axis in ends:
                if min(scopes[f], key=visits.index) != v:
                    shape = graph.cardinalities[scopes[f]]
                    table = graph.weight[f] * graph.tables[graph.table_offset[f] :][: shape.prod()]
                    others = [m for a, m in enumerate(np.ix_(*messages[f])) if a != axis]
                    residual = np.moveaxis(table.reshape(shape) - sum(others), axis, 0)
                    messages[f][axis] = residual.reshape(shape[axis], -1).min(axis=1)
            belief = graph.unary[graph.unary_start[v] : graph.unary_start[v + 1]]
            belief = belief + sum(messages[f][axis] for f, axis in ends)
            later = [(f, axis) for f, axis in ends if max(scopes[f], key=visits.index) != v]
            for f, axis in later:
                messages[f][axis] -= (belief - belief.min()) / max(len(later), len(ends) - len(later))
    return np.concatenate([message for factor in messages for message in factor])


def assert_follows_the_definition(graph):
    ascent = DualAscent(graph)
    ascent.sweep(2)
    assert ascent.messages == pytest.approx(reference_messages(graph, ascent.order, 2), abs=1e-9)
    assert ascent.bound() == pytest.approx(dual_bound(graph, ascent.messages), rel=1e-9)


@pytest.mark.parametrize(("table", "form"), TABLES)
def test_shared_table(table, form):
    graph = graph_of(image(table))
    assert set(forms.forms_of(graph).form) == {form}
    assert_follows_the_definition(graph)


@pytest.mark.parametrize(("table", "form"), TABLES)
def test_scaled_copies_that_went_through_potentials(table, form):
    rng = np.random.default_rng(1)
    edges = [(0, 1), (2, 1), (2, 3), (3, 0), (0, 2)]
    costs = 3 + rng.uniform(0.5, 2, (len(edges), 1, 1)) * table / table.max()
    graph = graph_of(mb.Model.from_potentials(rng.random((4, len(table))), edges, np.exp(-costs)))
    assert set(forms.forms_of(graph).form) == {form}
    assert_follows_the_definition(graph)


@pytest.mark.parametrize("power", [1, 2])
@pytest.mark.parametrize("cap", [1, 4, 100])
def test_a_nearly_matching_table_is_fitted_from_below(power, cap):
    table = truncated(12, power, cap) * (1 + 2e-11 * np.random.default_rng(2).uniform(-1, 1, (12, 12)))
    fit = forms.forms_of(graph_of(image(table)))
    assert fit.form[0] != forms.DENSE
    fitted = np.minimum(fit.slope[0] * truncated(12, power, np.inf), fit.cap[0])
    assert (fitted <= table * (1 + 1e-15)).all()


def test_mixed_label_counts_and_arities():
    rng = np.random.default_rng(3)
    sizes = np.array([2, 3, 9, 2, 4, 2])
    scopes = [[0], [2], [1, 0], [2, 1], [3, 0], [4, 2, 0], [5, 1, 3, 4], [3, 5], [1, 4], [1, 4]]
    factors = [(scope, rng.normal(size=sizes[scope])) for scope in scopes]
    assert_follows_the_definition(graph_of(mb.Model.from_factors(sizes, factors)))
