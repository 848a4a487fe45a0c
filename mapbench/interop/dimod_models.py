"""To and from dimod's models."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from mapbench.errors import InputError, ModelError, UnsupportedModelError
from mapbench.factors import Factors, Floats, Ints
from mapbench.interop.refusals import check_expanded_size, exported_names, refusal
from mapbench.optional import require

_TARGET = "a binary quadratic model"
_VALUES = {"BINARY": (0, 1), "SPIN": (-1, 1)}
# Row k weighs the costs of labels 0 and 1 into the coefficient of value^k.
_COEFFICIENTS = {"BINARY": np.array([[1.0, 0], [-1, 1]]), "SPIN": np.array([[0.5, 0.5], [-0.5, 0.5]])}


def binary_quadratic_model(model: Factors, vartype: Any) -> Any:
    dimod = require("dimod", "dimod")
    if vartype is None:
        vartype = "SPIN" if set(model.state_names or ()) == {_VALUES["SPIN"]} else "BINARY"
    try:
        vartype = dimod.as_vartype(vartype)
    except TypeError:
        raise InputError(f"vartype must be 'BINARY' or 'SPIN', not {vartype!r}") from None
    free = (model.observed < 0) & (model.cardinalities > 1)
    names = exported_names(model, _TARGET)
    for v in np.flatnonzero(free & (model.cardinalities > 2))[:1]:
        raise refusal(f"variable {names[v]!r} has {model.cardinalities[v]} labels", _TARGET)
    if model.cutoff < math.inf:
        raise refusal(f"the model has the cutoff {model.cutoff:g}", _TARGET)
    order = (
        [names[v] for v in np.flatnonzero(free).tolist()] if model.variable_names or not free.all() else None
    )

    position, basis = np.cumsum(free) - 1, _COEFFICIENTS[vartype.name]
    offset, linear = [model.constant], np.zeros(np.count_nonzero(free))
    pairs, couplings = [np.empty((0, 2), np.int64)], [np.empty(0)]
    for scopes, terms in _free_tables(model, free):
        ends, arity = position[scopes], scopes.shape[1]
        for _ in range(arity):
            terms = np.tensordot(terms, basis, (1, 1))
        terms = terms.reshape(len(ends), -1)
        offset += terms[:, 0].tolist()
        for axis in range(arity):
            np.add.at(linear, ends[:, axis], terms[:, arity - axis])
        if arity == 2:
            pairs.append(ends)
            couplings.append(terms[:, 3])
    quadratic = (*np.concatenate(pairs).T, np.concatenate(couplings))
    return dimod.BinaryQuadraticModel.from_numpy_vectors(
        linear, quadratic, math.fsum(offset), vartype, variable_order=order
    )


def _free_tables(model: Factors, free: Ints) -> Iterator[tuple[Ints, Floats]]:
    """Groups of factors as their free variables (k, a) and their costs (k, 2, ...), with the others fixed."""
    fixed_labels = np.maximum(model.observed, 0)
    for block, scopes in model.blocks():
        factors = np.arange(block.start, block.stop) if isinstance(block, slice) else block
        sizes, is_free = model.cardinalities[scopes], free[scopes]
        strides = np.cumprod(sizes[:, ::-1], axis=1, dtype=np.int64)[:, ::-1] // sizes
        first = model.table_start[model.table_index[factors]] + (strides * fixed_labels[scopes]).sum(axis=1)
        arities = is_free.sum(axis=1)
        for i in np.flatnonzero(arities > 2)[:1]:
            raise refusal(f"{model.describe_factor(factors[i])} has more than two variables", _TARGET)
        for arity in np.flatnonzero(np.bincount(arities)):
            rows = np.flatnonzero(arities == arity)
            variables, steps = (a[rows][is_free[rows]].reshape(len(rows), arity) for a in (scopes, strides))
            corners = np.indices((2,) * arity).reshape(arity, 2**arity)
            costs = model.table_entries[first[rows, None] + steps @ corners]
            for i in np.flatnonzero(np.isinf(costs).any(axis=1))[:1]:
                raise refusal(f"{model.describe_factor(factors[rows[i]])} forbids entries", _TARGET)
            yield variables, (costs * model.weights[factors[rows], None]).reshape(-1, *(2,) * arity)


def dimod_arrays(source: Any) -> dict[str, Any]:
    dimod = require("dimod", "dimod")
    if isinstance(source, dimod.DiscreteQuadraticModel):
        return _discrete_arrays(source)
    if isinstance(source, dimod.ConstrainedQuadraticModel):
        return _constrained_arrays(source)
    if isinstance(source, dimod.BinaryQuadraticModel):
        arrays = _quadratic_arrays(source)
    elif isinstance(source, dimod.BinaryPolynomial):
        arrays = _polynomial_arrays(source)
    else:
        raise ModelError(
            "a BinaryQuadraticModel, ConstrainedQuadraticModel, DiscreteQuadraticModel or BinaryPolynomial "
            f"is needed, not a {type(source).__name__}"
        )
    return arrays | {"state_names": [_VALUES[source.vartype.name]] * len(arrays["cardinalities"])}


def _arrays(
    names: list[Any], arities: Any, variables: Any, sizes: Any, entries: Any, **fields: Any
) -> dict[str, Any]:
    """By default, variables are binary and each factor has a table of its own, with these sizes."""
    return {
        "variable_names": names,
        "cardinalities": np.full(len(names), 2),
        "scope_start": np.append(0, arities).cumsum(),
        "scope_variables": variables,
        "table_index": np.arange(len(arities)),
        "weights": np.ones(len(arities)),
        "table_start": np.append(0, sizes).cumsum(),
        "table_entries": entries,
    } | fields


def _graph_scopes(count: int, edges: Ints) -> tuple[Ints, Ints]:
    return np.repeat([1, 2], [count, len(edges)]), np.append(np.arange(count), edges)


def _quadratic_arrays(bqm: Any) -> dict[str, Any]:
    names, values = list(bqm.variables), _VALUES[bqm.vartype.name]
    linear, (rows, columns, couplings), offset = bqm.to_numpy_vectors(names)
    if not np.isfinite(linear := linear.astype(np.float64)).all():
        raise ModelError("the model's biases must be finite")
    count, scopes = len(names), _graph_scopes(len(names), np.stack([rows, columns], axis=1))
    tables = np.repeat([2, 4], [count, 1]), np.append(np.outer(linear, values), np.outer(values, values))
    index, weights = np.minimum(np.arange(count + len(rows)), count), np.append(np.ones(count), couplings)
    return _arrays(names, *scopes, *tables, table_index=index, weights=weights, constant=offset)


def _constrained_arrays(cqm: Any) -> dict[str, Any]:
    """A discrete variable stays the binary ones that dimod holds, so that a result is a sample."""
    from mapbench.interop.dimod_constraints import constraints_of

    names, objective, index = list(cqm.variables), cqm.objective, cqm.variables.index
    vartypes = [cqm.vartype(name).name for name in names]
    for name, vartype in zip(names, vartypes, strict=True):
        if vartype not in _VALUES:
            raise UnsupportedModelError(
                f"variable {name!r} is {vartype.lower()}, but only binary, spin and discrete ones are taken"
            )
    count, kinds = len(names), np.array([vartype == "SPIN" for vartype in vartypes], np.int64)
    values, linear = np.array([_VALUES["BINARY"], _VALUES["SPIN"]], np.float64), np.zeros(len(names))
    linear[[index(name) for name in objective.linear]] = list(objective.linear.values())
    if not np.isfinite(linear).all():
        raise ModelError("the model's biases must be finite")
    products = list(objective.iter_quadratic())
    edges = np.array([(index(u), index(v)) for u, v, _ in products], np.int64).reshape(-1, 2)
    entries = np.append(linear[:, None] * values[kinds], np.einsum("ai,bj->abij", values, values))
    return _arrays(
        names,
        *_graph_scopes(count, edges),
        np.repeat([2, 4], [count, 4]),
        entries,
        table_index=np.append(np.arange(count), count + kinds[edges] @ [2, 1]),
        weights=np.append(np.ones(count), [bias for *_, bias in products]),
        constant=objective.offset,
        state_names=[_VALUES[vartype] for vartype in vartypes],
        constraints=constraints_of(cqm, values[kinds]),
    )


def _discrete_arrays(dqm: Any) -> dict[str, Any]:
    names = list(dqm.variables)
    first_case, linear, (rows, columns, couplings), _, offset = dqm.to_numpy_vectors(return_offset=True)
    case_start = np.append(first_case.astype(np.int64), len(linear))
    sizes, count = np.diff(case_start), len(names)
    cases = np.sort(np.stack([rows, columns], axis=1).astype(np.int64), axis=1)
    ends = np.searchsorted(case_start, cases, side="right") - 1
    keys, edge_of = np.unique(ends[:, 0] * count + ends[:, 1], return_inverse=True)
    edges = np.stack(np.divmod(keys, count), axis=1)
    table_start = np.concatenate([[0], sizes, sizes[edges].prod(axis=1)]).cumsum()
    check_expanded_size(table_start[-1], "the discrete quadratic model")
    entries, labels = np.zeros(table_start[-1]), cases - case_start[ends]
    entries[: len(linear)] = linear
    entries[table_start[count + edge_of] + labels[:, 0] * sizes[ends[:, 1]] + labels[:, 1]] = couplings
    states = [dqm.get_cases(name) for name in names]
    named = None if all(isinstance(listed, range) for listed in states) else states
    fields = {"cardinalities": sizes, "constant": offset, "state_names": named}
    return _arrays(names, *_graph_scopes(count, edges), np.diff(table_start), entries, **fields)


def _polynomial_arrays(polynomial: Any) -> dict[str, Any]:
    """The terms of one degree share a table. The variables are a set, so they are sorted to fix an order."""
    try:
        names = sorted(polynomial.variables)
    except TypeError:
        names = sorted(polynomial.variables, key=repr)
    index_of = {name: v for v, name in enumerate(names)}
    scopes = [sorted(index_of[name] for name in term) for term in polynomial]
    arities = np.array([len(scope) for scope in scopes], np.int64)
    degrees, table_index = np.unique(arities, return_inverse=True)
    sizes = [2**degree for degree in degrees.tolist()]
    check_expanded_size(sum(sizes), f"a term of degree {arities.max(initial=0)}")
    values: Any = np.array(_VALUES[polynomial.vartype.name], np.float64)
    tables = [
        functools.reduce(np.multiply.outer, [values] * degree, np.ones(1)).ravel() for degree in degrees
    ]
    variables, entries = [v for scope in scopes for v in scope], np.concatenate([np.empty(0), *tables])
    weights = list(polynomial.values())
    return _arrays(names, arities, variables, sizes, entries, table_index=table_index, weights=weights)
