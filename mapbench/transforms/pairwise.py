"""Any model as a pairwise one (Wainwright and Jordan 2008).

Each factor of three or more variables gets a variable of its own, with a label for each entry.
The table becomes that variable's unary cost, and an edge to each variable of the scope keeps the
two consistent.
"""

import dataclasses
import functools
import itertools
import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import InputError, ModelError
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, starts_of
from mapbench.model.rewriting import Rewriting, rewritten
from mapbench.spare_memory import fits, refusal
from mapbench.transforms.penalties import finite_extremes, with_finite_costs

MAX_CONSISTENCY_ENTRIES = 2**27


@dataclass(frozen=True, eq=False)
class PairwiseForm:
    """`model.energy(lift(x))` is `original.energy(x)`, and `project` never raises an energy."""

    model: Model
    """The original's variables and factors keep their indices, and the new ones follow."""
    original: Model
    factors: Ints
    """The original's factor that each new variable stands for. Constraints become tables first."""
    rewriting: Rewriting

    def project(self, assignment: ArrayLike) -> Ints:
        """The original variables' labels, from an assignment of `model`."""
        return self.model.check_assignment(assignment)[: self.original.num_variables].astype(np.int64)

    def lift(self, assignment: ArrayLike) -> Ints:
        """The consistent assignment of `model` that extends one of the original."""
        original = self.rewriting.model
        labels = self.rewriting.extended(self.original.check_assignment(assignment).astype(np.int64))
        entries = np.zeros(original.num_factors, np.int64)
        for factors, scopes in original.blocks():
            for variables in scopes.T:
                entries[factors] = entries[factors] * original.cardinalities[variables] + labels[variables]
        return np.concatenate([labels, entries[self.factors]])


def to_pairwise(model: Model, consistency: Literal["forbid", "penalty"] = "forbid") -> PairwiseForm:
    """An equivalent model whose factors have at most two variables.

    With "forbid" an inconsistent pair of labels costs +inf. With "penalty" it costs twice the
    factor's range, more than it can gain, and the model's own forbidden entries become finite too.
    """
    if not isinstance(model, Model):
        raise InputError(f"to_pairwise takes a Model, not a {type(model).__name__}")
    if not isinstance(consistency, str) or consistency not in ("forbid", "penalty"):
        raise InputError(f"consistency must be 'forbid' or 'penalty', not {consistency!r}")
    rewriting = rewritten(model)
    model = rewriting.model
    pairwise = with_finite_costs(model) if consistency == "penalty" else model
    factors = np.flatnonzero(np.diff(model.scope_start) > 2)
    if len(factors):
        pairwise = _with_factor_variables(pairwise, factors, consistency == "penalty")
    return PairwiseForm(pairwise, rewriting.source, factors, rewriting)


def _with_factor_variables(model: Model, factors: Ints, penalise: bool) -> Model:
    arities = np.diff(model.scope_start)
    new_variables = model.num_variables + np.arange(len(factors))
    in_large_scope = np.repeat(arities > 2, arities)
    edges = np.stack([np.repeat(new_variables, arities[factors]), model.scope_variables[in_large_scope]], 1)

    # Each large scope shrinks to its first slot, which then holds the new variable.
    scopes, kept = model.scope_variables.astype(np.int64), ~in_large_scope
    scopes[model.scope_start[factors]], kept[model.scope_start[factors]] = new_variables, True

    table_of_slot, tables = _consistency_tables(model, 1.0 if penalise else math.inf)
    weights = np.ones(len(factors))
    if penalise:
        low, high = finite_extremes(model)
        weights = np.where(high > low, 2 * (high - low), 1.0)[factors]
    sizes = np.diff(model.table_start)
    return dataclasses.replace(
        model,
        cardinalities=np.concatenate([model.cardinalities, sizes[model.table_index[factors]]]),
        scope_start=starts_of(np.concatenate([np.where(arities > 2, 1, arities), np.full(len(edges), 2)])),
        scope_variables=np.concatenate([scopes[kept], edges.ravel()]),
        table_index=np.concatenate([model.table_index, len(sizes) + table_of_slot[in_large_scope]]),
        weights=np.concatenate([model.weights, np.repeat(weights, arities[factors])]),
        table_start=starts_of(np.concatenate([sizes, [len(table) for table in tables]])),
        table_entries=np.concatenate([model.table_entries, *tables]),
        observed=np.concatenate([model.observed, np.full(len(factors), -1)]),
        grid_shape=None,
        bayesian=False,
        **_names(model, factors),
    )


def _consistency_tables(model: Model, mismatch: float) -> tuple[Ints, list[Floats]]:
    """One table for each axis of each shape, and the table of every slot of a large scope."""
    first_table: dict[tuple[int, ...], int] = {}
    table_of_slot, count = np.zeros(len(model.scope_variables), np.int64), 0
    for factors, scopes in model.blocks():
        if (arity := scopes.shape[1]) <= 2:
            continue
        distinct, which = np.unique(model.cardinalities[scopes], axis=0, return_inverse=True)
        shapes = [tuple(shape) for shape in distinct.tolist()]
        for shape in shapes:
            if shape not in first_table:
                first_table[shape], count = count, count + arity
        firsts = np.array([first_table[shape] for shape in shapes])[which.ravel(), None]
        table_of_slot[model.scope_start[:-1][factors, None] + np.arange(arity)] = firsts + np.arange(arity)

    if (entries := sum(math.prod(shape) * sum(shape) for shape in first_table)) > MAX_CONSISTENCY_ENTRIES:
        raise ModelError(
            f"the pairwise form needs {entries:,} entries for consistency, more than the limit of "
            f"{MAX_CONSISTENCY_ENTRIES:,}; loc and trws take the model as it is"
        )
    # A model copies and checks its arrays, and the pieces are alive until then.
    needed = 26 * (entries + len(model.table_entries)) + 90 * len(model.scope_variables)
    if not fits(needed := needed + 50 * (model.num_variables + model.num_factors)):
        raise refusal("the pairwise form", needed, "loc and icm take the model as it is")
    tables = []
    for shape in first_table:
        for axis, labels in enumerate(shape):
            label_of_entry = np.arange(math.prod(shape)) // math.prod(shape[axis + 1 :]) % labels
            tables.append(np.where(label_of_entry[:, None] == np.arange(labels), 0.0, mismatch).ravel())
    return table_of_slot, tables


def _names(model: Model, factors: Ints) -> dict[str, Any]:
    """A new variable is named after its factor, and its states are tuples of its scope's."""
    names: dict[str, Any] = {}
    if model.variable_names is not None:
        prefix, taken = "factor_", set(model.variable_names)
        while any(f"{prefix}{factor}" in taken for factor in factors):
            prefix = f"_{prefix}"
        names["variable_names"] = (*model.variable_names, *(f"{prefix}{factor}" for factor in factors))
    if (states := model.state_names) is not None:
        joint = functools.cache(lambda *axes: tuple(itertools.product(*axes)))
        names["state_names"] = (*states, *(joint(*(states[v] for v in model.scope(f))) for f in factors))
    return names
