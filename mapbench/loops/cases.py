"""From the arguments of `solve_batch` to checked cases of one template."""

import operator
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import InputError, ModelError
from mapbench.kernels.cases.scoring import Cases
from mapbench.loops.template import Screen, changed, model_of, with_own_unary, writable_source
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, as_floats, starts_of
from mapbench.model.validation import check_tables

Tables = ArrayLike | Mapping[int, ArrayLike]


class CaseSet:
    def __init__(
        self,
        model: Model,
        unary: ArrayLike | None,
        tables: Tables | None,
        weights: ArrayLike | None,
        observed: Ints | None,
    ) -> None:
        template, further = with_own_unary(model)
        arities, count = np.diff(template.scope_start), model.num_variables
        joint, given = np.flatnonzero(arities > 1), {}
        self.has_new_costs = np.zeros(template.num_factors, bool)
        """For each factor: whether its table or weight differs between cases."""
        if unary is not None:
            given["unary"] = _unary_rows(model, unary)
            entries = template.table_entries.copy()
            entries[: template.table_start[count + len(further)]] = 0
            template = changed(template, table_entries=entries, bayesian=False)
            self.has_new_costs |= arities == 1
        if tables is not None:
            factors, places, sizes, given["tables"] = _table_rows(model, tables, joint)
            if unary is not None and (arities[factors] == 1).any():
                raise InputError("unary takes the place of every unary factor, so tables cannot name one")
            template = _with_last_tables(template, factors, places, sizes, model.weights[factors])
            self.has_new_costs[factors] = True
        if weights is not None:
            given["weights"] = _rows(weights, "weights", (len(joint),))
            self.has_new_costs[joint] = True
        if observed is not None:
            given["evidence"] = observed
        if not given:
            raise InputError("a batch needs unary, tables, weights or evidence, with a row for each case")
        if len(counts := {len(rows) for rows in given.values()}) > 1:
            lengths = " and ".join(f"{name} has {len(rows)}" for name, rows in given.items())
            raise InputError(f"the numbers of cases differ: {lengths}")
        self.template, self.count = template, counts.pop()
        self.is_contradicted, self.has_new_evidence = np.zeros(self.count, bool), np.zeros(count, bool)
        if observed is not None:
            self.is_contradicted = (
                (observed != model.observed) & (observed >= 0) & (model.observed >= 0)
            ).any(1)
            self.has_new_evidence = (observed >= 0).any(axis=0) & (model.observed < 0)
            observed = np.where(model.observed < 0, observed, model.observed)
        none = np.empty((self.count, 0))
        self.cases = Cases(
            frozen(given.get("unary", none), np.float64),
            frozen(given.get("tables", none), np.float64),
            frozen(given.get("weights", none), np.float64),
            joint if weights is not None else joint[:0],
            frozen(none if observed is None else observed, np.int32),
        )
        self._check()

    def model(self, case: int) -> Model:
        source, cases = writable_source(self.template), self.cases
        source.entries[: cases.unary.shape[1]] = cases.unary[case]
        source.entries[len(source.entries) - cases.tables.shape[1] :] = cases.tables[case]
        source.weights[cases.weighted] = cases.weights[case]
        source.observed[: cases.observed.shape[1]] = cases.observed[case]
        return model_of(self.template, source)

    def _check(self) -> None:
        screen, cases = Screen(self.template), self.cases
        passes = screen.passes_costs(cases.unary)
        if cases.tables.size:
            passes &= screen.passes_tables(cases.tables, self.template.weights)
        if passes and screen.passes_weights(cases.weights):
            return
        for case in range(self.count):
            try:
                check_tables(self.model(case))
            except ModelError as error:
                raise ModelError(f"case {case}: {error}") from None


def frozen(rows: Any, dtype: type) -> Any:
    """One type for the kernels, and no copy of what has it already."""
    view = np.require(rows, dtype, ("C", "A")).view()
    view.flags.writeable = False
    return view


def _rows(values: ArrayLike, name: str, *shapes: tuple[int, ...]) -> Floats:
    array = as_floats(values, name)
    if array.ndim == 0 or array.shape[1:] not in shapes:
        wanted = " or ".join(dict.fromkeys(f"({', '.join(map(str, ('B', *shape)))})" for shape in shapes))
        raise ModelError(f"{name} must have shape {wanted} for B cases, not {array.shape}")
    return array.reshape(len(array), int(np.prod(array.shape[1:])))


def _unary_rows(model: Model, unary: ArrayLike) -> Floats:
    sizes, most = model.cardinalities, int(model.cardinalities.max(initial=0))
    rows = _rows(unary, "unary", (len(sizes), most), (*(model.grid_shape or sizes.shape), most))
    return rows if (sizes == most).all() else rows[:, (np.arange(most) < sizes[:, None]).ravel()]


def _table_rows(model: Model, tables: Any, joint: Ints) -> tuple[Ints, Ints, Ints, Floats]:
    """The factors, the new table that each takes, those tables' sizes, and their entries in each case."""

    def shape_of(factor: int) -> tuple[int, ...]:
        return tuple(model.cardinalities[model.scope(factor)].tolist())

    if isinstance(tables, Mapping):
        try:
            factors = np.array([range(model.num_factors).index(operator.index(f)) for f in tables], np.int64)
        except (TypeError, ValueError):
            raise InputError(f"the keys of tables must be factors, 0 to {model.num_factors - 1}") from None
        rows = [_rows(table, f"the tables of factor {f}", shape_of(f)) for f, table in tables.items()]
        if len({len(row) for row in rows}) != 1:
            raise InputError("tables must give one or more factors a table for each case")
        return factors, np.arange(len(rows)), np.array([row.shape[1] for row in rows]), np.hstack(rows)
    scopes = (scopes for _, scopes in model.blocks() if scopes.shape[1] > 1)
    shapes = {
        tuple(row) for block in scopes for row in np.unique(model.cardinalities[block], axis=0).tolist()
    }
    if len(shapes) != 1:
        raise InputError("the model's tables have no one shape, so give tables as {factor: its tables}")
    shape, tables = shapes.pop(), as_floats(tables, "tables")
    entries = _rows(tables, "tables", shape, (len(joint), *shape))
    places = np.arange(len(joint)) * (tables.shape[1:] != shape)
    return joint, places, np.full(places[-1] + 1, np.prod(shape)), entries


def _with_last_tables(
    template: Model, factors: Ints, places: Ints, sizes: Ints, own_weights: Floats
) -> Model:
    table_index, weights = template.table_index.copy(), template.weights.copy()
    table_index[factors], weights[factors] = len(template.table_start) - 1 + places, own_weights
    return changed(
        template,
        table_index=table_index,
        weights=weights,
        table_start=np.append(template.table_start, template.table_start[-1] + starts_of(sizes)[1:]),
        table_entries=np.append(template.table_entries, np.zeros(sizes.sum())),
        bayesian=False,
    )
