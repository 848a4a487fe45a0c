"""To and from pgmpy's discrete networks."""

import itertools
import math
from collections.abc import Hashable
from typing import Any

import numpy as np

from mapbench.errors import ModelError
from mapbench.factors import Factors, Floats
from mapbench.interop.refusals import check_unshared_size, exported_names, refusal
from mapbench.optional import require

_TARGET = "a pgmpy network"
_OFFSET = "energy_offset"
_NORMALISED_WITHIN = 0.01
"""As in pgmpy's own check of a conditional table."""
_Tables = dict[tuple[int, ...], Floats]


def pgmpy_factors(network: Any) -> dict[str, Any]:
    models, discrete = require("pgmpy.models", "pgmpy"), require("pgmpy.factors.discrete", "pgmpy")
    bayesian = isinstance(network, models.DiscreteBayesianNetwork)
    undirected = models.DiscreteMarkovNetwork, models.FactorGraph, models.ClusterGraph
    if not bayesian and not isinstance(network, undirected):
        raise ModelError(
            f"a discrete Bayesian network, Markov network, factor graph or junction tree is needed, "
            f"not a {type(network).__name__}"
        )
    # These lists keep equal factors, which a factor graph's nodes do not.
    given = network.cpds if bayesian else network.factors
    for factor in given:
        if not isinstance(factor, discrete.DiscreteFactor):
            raise ModelError(f"the network holds a {type(factor).__name__}, which is not a table")
    nodes = itertools.chain(*network) if isinstance(network, models.ClusterGraph) else network
    names = list(dict.fromkeys(node for node in nodes if not isinstance(node, discrete.DiscreteFactor)))
    if bayesian:
        _check_conditionals(network)
    elif {node for node in network if isinstance(node, discrete.DiscreteFactor)} - set(given):
        raise ModelError("a factor is a node of the graph, but was not given to add_factors")

    states = _states(names, given, bayesian)
    index_of = {name: v for v, name in enumerate(names)}
    factors = []
    for factor in given:
        scope, table = [index_of[name] for name in factor.variables], _values(factor)
        for axis, name in enumerate(factor.variables):
            listed = _listed(factor, axis)
            if listed != states[name] and set(listed) == set(states[name]):
                position = {state: label for label, state in enumerate(listed)}
                table = table.take([position[state] for state in states[name]], axis)
        # pgmpy puts a conditional table's own variable first.
        factors.append(([*scope[1:], scope[0]], np.moveaxis(table, 0, -1)) if bayesian else (scope, table))
    return {
        "cardinalities": [len(states[name]) for name in names],
        "factors": factors,
        "variable_names": names,
        "state_names": None if all(map(_is_numbering, states.values())) else [states[name] for name in names],
        "constant": network.graph.get(_OFFSET, 0.0),
        "bayesian": bayesian,
    }


def _check_conditionals(network: Any) -> None:
    parents = {cpd.variables[0]: set(cpd.variables[1:]) for cpd in network.cpds}
    for name in network:
        if name not in parents:
            raise ModelError(f"variable {name!r} has no conditional table")
        if parents[name] != set(network.predecessors(name)):
            raise ModelError(f"the table of {name!r} is not conditional on its parents in the graph")


def _states(names: list[Hashable], factors: list[Any], bayesian: bool) -> dict[Hashable, tuple[Any, ...]]:
    """Each variable's states, in the order of its own conditional table or of the first that names them."""
    orders: dict[Hashable, list[tuple[Any, ...]]] = {name: [] for name in names}
    for factor in factors:
        for axis, name in enumerate(factor.variables):
            if name not in orders:
                raise ModelError(f"a factor is over {name!r}, which is not in the network")
            orders[name].insert(0 if bayesian and axis == 0 else len(orders[name]), _listed(factor, axis))
    states = {}
    for name, listings in orders.items():
        if not listings:
            raise ModelError(f"variable {name!r} is in no factor, so its states are unknown")
        states[name] = first = listings[0]
        if all(set(listed) == set(first) for listed in listings):
            continue
        # A table with no names goes by position, if that has only one reading.
        named = {listed for listed in listings if not _is_numbering(listed)}
        if len(named) != 1 or len(set(map(len, listings))) > 1 or set(*named) & set(range(len(first))):
            ways = " and ".join(str(list(listed)) for listed in list(dict.fromkeys(listings))[:3])
            raise ModelError(f"the factors list the states of {name!r} as {ways}, which cannot be matched")
        states[name] = named.pop()
    return states


def _listed(factor: Any, axis: int) -> tuple[Any, ...]:
    name, size = factor.variables[axis], factor.values.shape[axis]
    listed = tuple(factor.state_names.get(name, range(size)))
    if len(listed) != size:
        raise ModelError(f"a factor has {size} states of {name!r}, but {len(listed)} names for them")
    return listed


def _is_numbering(states: tuple[Any, ...]) -> bool:
    """Whether these are what pgmpy makes up for a table with no names."""
    return all(type(state) is int and state == label for label, state in enumerate(states))


def _values(factor: Any) -> Any:
    return require("pgmpy.utils.compat_fns", "pgmpy").to_numpy(factor.values)


def pgmpy_network(model: Factors) -> Any:
    models, discrete = require("pgmpy.models", "pgmpy"), require("pgmpy.factors.discrete", "pgmpy")
    if model.cutoff < math.inf:
        raise refusal(f"the model has the cutoff {model.cutoff:g}", _TARGET)
    check_unshared_size(model, _TARGET)
    names = exported_names(model, _TARGET)
    states = model.state_names or [range(size) for size in model.cardinalities.tolist()]
    tables, constant = _merged_tables(model)
    bayesian = constant == 0 and _is_bayesian(model, tables)
    # pgmpy can be configured to hold single precision.
    floats = np.finfo(_values(discrete.DiscreteFactor([0], [1], [1])).dtype)
    potentials, offset = _potentials(model, tables, constant, bayesian, floats)

    network = models.DiscreteBayesianNetwork() if bayesian else models.DiscreteMarkovNetwork()
    network.graph[_OFFSET] = offset
    network.add_nodes_from(names)
    # add_cpds and add_factors take time in the size of the network for each table.
    for scope, table in potentials.items():
        variables, listed = [names[v] for v in scope], {names[v]: list(states[v]) for v in scope}
        if bayesian:
            *parents, child = variables
            *sizes, size = table.shape
            network.add_edges_from([(parent, child) for parent in parents])
            columns = table.reshape(-1, size).T
            network.cpds.append(
                discrete.TabularCPD(child, size, columns, parents or None, sizes or None, listed)
            )
        else:
            network.add_edges_from(list(itertools.combinations(variables, 2)))
            network.factors.append(discrete.DiscreteFactor(variables, table.shape, table, listed))
    return network


def _merged_tables(model: Factors) -> tuple[_Tables, float]:
    """One table for each set of variables, since pgmpy's inference counts equal factors once.

    Evidence becomes forbidden entries, and every variable is in some table.
    """
    factors = [(tuple(model.scope(f).tolist()), model.table(f)) for f in range(model.num_factors)]
    unused = np.bincount(model.scope_variables, minlength=model.num_variables) == 0
    for v in np.flatnonzero(unused | (model.observed >= 0)).tolist():
        allowed = (np.arange(model.cardinalities[v]) == model.observed[v]) | (model.observed[v] < 0)
        factors.append(((v,), np.where(allowed, 0.0, np.inf)))
    tables: _Tables = {}
    orders: dict[frozenset[int], tuple[int, ...]] = {}
    for scope, table in factors:
        order = orders.setdefault(frozenset(scope), scope)
        tables[order] = tables.get(order, 0.0) + table.transpose([scope.index(v) for v in order])
    constant = model.constant + float(tables.pop((), 0.0))
    if constant == math.inf:
        raise refusal("a factor over no variables forbids everything", _TARGET)
    return tables, constant


def _is_bayesian(model: Factors, tables: _Tables) -> bool:
    """Whether the tables are still what the model's flag says, and so pass pgmpy's check."""
    import networkx as nx

    if not model.bayesian or sorted(scope[-1] for scope in tables) != list(range(model.num_variables)):
        return False
    with np.errstate(over="ignore"):
        sums = [np.exp(-table).sum(axis=-1) for table in tables.values()]
    arcs = nx.DiGraph([(parent, scope[-1]) for scope in tables for parent in scope[:-1]])
    return all(abs(row - 1).max() <= _NORMALISED_WITHIN for row in sums) and nx.is_directed_acyclic_graph(
        arcs
    )


def _potentials(
    model: Factors, tables: _Tables, constant: float, bayesian: bool, floats: "np.finfo[Any]"
) -> tuple[_Tables, float]:
    """Tables and an offset with energy = offset - ln(product). The offset is 0 if floats allow it."""
    finite = [table[table < np.inf] for table in tables.values()]
    low, high = np.array([(c.min(), c.max()) if c.size else (0, 0) for c in finite]).reshape(-1, 2).T
    limit, widest = -math.log(floats.tiny), float((high - low).max(initial=0))
    if 0 < widest < 1e4 * floats.eps:
        raise refusal(
            f"costs differ by at most {widest:g}, so their potentials would round to one value", _TARGET
        )
    unshifted = high.max(initial=0) + abs(constant) < limit and abs(low).sum() + abs(constant) < limit
    if tables and (unshifted or (bayesian and high.max() < limit)):
        shifts, offset = np.zeros(len(tables)), 0.0
        shifts[0] = -constant
    elif widest < limit:
        shifts, offset = low, math.fsum([constant, *low])
    else:
        names = model.variable_names or range(model.num_variables)
        over = ", ".join(repr(names[v]) for v in list(tables)[np.argmax(high - low)])
        raise refusal(
            f"the costs over ({over}) span {widest:g}, a ratio of potentials above e^{limit:.0f}", _TARGET
        )
    return {scope: np.exp(shift - tables[scope]) for scope, shift in zip(tables, shifts, strict=True)}, offset
