import itertools

import numpy as np
from hypothesis import given

from mapbench.kernels.reduction.propagation import arc_consistent
from mapbench.kernels.structure.adjacency import incidence_of
from tests.messages.models import graph_of
from tests.strategies import models


def live_labels(graph):
    """The fixed point, by going over every factor until nothing changes."""
    live = np.split(graph.unary < np.inf, graph.unary_start[1:-1]) if graph.num_variables else []
    for _ in range(len(graph.unary)):
        for f in range(graph.num_factors):
            scope = graph.scope[graph.scope_start[f] : graph.scope_start[f + 1]]
            shape = graph.cardinalities[scope]
            allowed = graph.tables[graph.table_offset[f] :][: shape.prod()].reshape(shape) < np.inf
            rows = [x for x in np.argwhere(allowed) if all(live[v][a] for v, a in zip(scope, x, strict=True))]
            for axis, v in enumerate(scope):
                live[v] &= np.isin(range(shape[axis]), [x[axis] for x in rows])
    return live


@given(model=models(max_arity=4))
def test_removes_exactly_the_unsupported_labels(model):
    graph = graph_of(model)
    incidence = incidence_of(graph.num_variables, graph.scope_start, graph.scope)
    pruned, live = arc_consistent(graph, incidence, itertools.repeat(1)), live_labels(graph)
    if all(labels.any() for labels in live):
        expected = np.where(list(itertools.chain(*live)), graph.unary, np.inf)
        assert pruned.unary.tolist() == expected.tolist()
    else:
        assert pruned is None
