"""From pyAgrum's Bayesian networks and Markov random fields."""

from typing import Any

import numpy as np

from mapbench.errors import ModelError


def pyagrum_factors(network: Any) -> dict[str, Any]:
    bayesian = hasattr(network, "cpt") and not hasattr(network, "utility")
    if not hasattr(network, "variable") or not (bayesian or hasattr(network, "factor")):
        raise ModelError(f"a pyAgrum BayesNet or MarkovRandomField is needed, not a {type(network).__name__}")
    nodes = sorted(network.nodes())
    variables = [network.variable(node) for node in nodes]
    index_of = {variable.name(): v for v, variable in enumerate(variables)}
    tensors = map(network.cpt, nodes) if bayesian else map(network.factor, network.factors())
    return {
        "cardinalities": [variable.domainSize() for variable in variables],
        # A tensor's first variable changes fastest, and is the child.
        "factors": [([index_of[name] for name in t.names[::-1]], np.array(t.toarray())) for t in tensors],
        "variable_names": list(index_of),
        "state_names": [variable.labels() for variable in variables],
        "bayesian": bayesian,
    }
