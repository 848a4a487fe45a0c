"""A model that is edited and solved again."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mapbench.api import DEFAULT_TIME_LIMIT, solve
from mapbench.errors import InputError, ModelError
from mapbench.kernels.source import Source
from mapbench.loops.plans import Plan
from mapbench.loops.resuming import Resumed, ResumedCut, ResumedProgram, with_kept_messages
from mapbench.loops.template import Screen, changed, model_of, with_own_unary, writable, writable_source
from mapbench.model import Model
from mapbench.model.arrays import Ints, as_floats, as_integers, as_numbers, first_true, ranges_of
from mapbench.model.assignment_layout import Layout
from mapbench.model.evidence import Lookup, indices_of_names
from mapbench.model.validation import check_tables
from mapbench.result import BoundSource, Result, Status, StopReason, TraceRow
from mapbench.runtime.clock import Clock
from mapbench.runtime.interrupts import ctrl_c_held
from mapbench.solvers import registry
from mapbench.solvers.base import Solver
from mapbench.solvers.start import Budget, check_model, check_progress


class Session:
    """Edits and solves of one structure. Each solve starts from what the last one learnt.

    An edit that is refused changes nothing. One thread at a time may use a session.
    """

    def __init__(self, model: Model, solver: str | Solver = registry.DEFAULT_SOLVER, **options: Any) -> None:
        check_model(model)
        self._method = registry.configured(solver, options)
        self._template, self._further_unary = with_own_unary(model)
        self._source, self._screen = writable_source(self._template), Screen(self._template)
        self._model: Model | None = model
        self._layout, self._num_factors = Layout.of(model), model.num_factors
        self._most_labels = int(model.cardinalities.max(initial=0))
        self._is_uniform = bool((model.cardinalities == self._most_labels).all())
        self._plan: Plan | None = None
        self._resumed: Resumed | None = None
        self._plain: Solver | None = None
        self._labels: Ints | None = None

    @property
    def model(self) -> Model:
        """As it now is. Later edits leave it alone."""
        if self._model is None:
            self._model = model_of(self._template, writable(self._source))
        return self._model

    def set_unary(self, variables: ArrayLike, costs: ArrayLike) -> None:
        """Costs (k, L), or (L,) for all, take the place of these variables' unary costs.

        Here and in `set_evidence`, `variables` are k indices, or a mask over the variables or the grid.
        """
        chosen, costs, most = self._variables(variables), as_floats(costs, "costs"), self._most_labels
        starts, sizes = self._template.table_start, self._template.cardinalities
        if not self._is_uniform and costs.shape[-1:] != (most,):
            most = int(sizes[chosen].max(initial=0))
        if costs.shape not in ((len(chosen), most), (most,)) and (len(chosen) or costs.size):
            raise ModelError(f"costs must have shape {(len(chosen), most)} or {(most,)}, not {costs.shape}")
        if not len(chosen):
            return
        places = starts[chosen][:, None] + np.arange(most)
        if not self._is_uniform:
            exists = np.arange(most) < sizes[chosen][:, None]
            places, costs = places[exists], np.broadcast_to(costs, exists.shape)[exists]

        def write(source: Source) -> None:
            source.entries[places] = costs
            if len(self._further_unary):
                tables = len(sizes) + np.flatnonzero(np.isin(self._further_unary, chosen))
                source.entries[ranges_of(starts[tables], starts[tables + 1] - starts[tables])] = 0

        self._edit(write, self._screen.passes_costs(costs), chosen)

    def set_weights(self, factors: ArrayLike, weights: ArrayLike) -> None:
        """Of factors over two or more variables. From costs or a grid, edge e is factor n + e."""
        chosen, weights = _indices(factors, "factor", self._num_factors), as_floats(weights, "weights")
        if weights.shape not in ((), chosen.shape):
            raise ModelError(f"weights must be one number or have shape {chosen.shape}, not {weights.shape}")
        starts = self._template.scope_start
        arities = starts[chosen + 1] - starts[chosen]
        if (index := first_true(arities < 2)) is not None:
            factor = self._template.describe_factor(chosen[index])
            raise InputError(
                f"{factor} joins no variables; edge e is factor n + e, and set_unary changes the rest"
            )
        ends = self._template.scope_variables[ranges_of(starts[chosen], arities)].astype(np.int64)
        self._edit(
            lambda source: np.put(source.weights, chosen, weights),
            self._screen.passes_weights(weights),
            ends,
            chosen,
        )

    def set_evidence(self, variables: ArrayLike | Mapping[Any, Any], labels: ArrayLike | None = None) -> None:
        """Observe these variables, whatever was observed of them before; the label -1 frees one.

        Or give just {variable name: state name}, where None frees one.
        """
        if labels is None:
            if not hasattr(variables, "items"):
                raise InputError("give variables and their labels, or {variable name: state name}")
            states, lookup = dict(variables.items()), Lookup(self._template)
            seen = indices_of_names(
                self._template, {name: "" if s is None else s for name, s in states.items()}
            )
            variables = [lookup.variable(name) for name in states]
            labels = [seen.get(variable, -1) for variable in variables]
        chosen, values = self._variables(variables), as_integers(labels, "labels", InputError)
        if values.shape not in ((), chosen.shape):
            raise InputError(f"labels must be one number or have shape {chosen.shape}, not {values.shape}")
        values, sizes = np.broadcast_to(values, chosen.shape), self._template.cardinalities[chosen]
        if (i := first_true((values < -1) | (values >= sizes))) is not None:
            raise InputError(f"variable {chosen[i]} has labels 0 to {sizes[i] - 1}, not {values[i]}")
        self._edit(lambda source: np.put(source.observed, chosen, values), True, chosen)

    def solve(
        self,
        *,
        time_limit: float | None = DEFAULT_TIME_LIMIT,
        seed: int = 0,
        threads: int | None = None,
        certificate: bool = False,
        progress: Callable[[TraceRow], None] | None = None,
    ) -> Result:
        """As `mapbench.solve` of `model`, with the last assignment as its start."""
        budget = Budget.of(time_limit, seed, threads)
        check_progress(progress)
        with Clock().running() as clock, ctrl_c_held() as ctrl_c:
            if self._plan is None and certificate is False:
                with suppress(KeyboardInterrupt):
                    self._plan, self._resumed = ctrl_c.beside(lambda: self._prepared(seed), clock)

            def goes_on() -> bool:
                return not ctrl_c.pressed and (budget.time_limit is None or clock.seconds < budget.time_limit)

            if self._resumed and certificate is False:
                if self._resumed.settle(goes_on):
                    result = self._settled(self._resumed, clock, budget.seed, ctrl_c.pressed)
                    self._labels = result.assignment
                    if progress:
                        progress(result.trace[-1])
                    return result
                self._labels = self._resumed.labels_so_far(self._labels)
            spent, paused = clock.seconds, clock.compile_seconds
            left = None if budget.time_limit is None else max(0.0, budget.time_limit - spent)
            result = self._solve_plainly(
                certificate, time_limit=left, seed=seed, threads=threads, progress=progress
            )
        self._labels = self._labels if result.assignment is None else result.assignment
        trace = tuple(row._replace(seconds=row.seconds + spent) for row in result.trace)
        seconds, paused = result.seconds + spent, result.compile_seconds + paused
        return replace(result, solver=self._method.name, seconds=seconds, compile_seconds=paused, trace=trace)

    def _prepared(self, seed: int) -> tuple[Plan, Resumed | None]:
        """Evidence comes and goes, so the plan has none."""
        model, source = self._template, self._source
        example = changed(model_of(model, writable(source)), observed=np.full_like(source.observed, -1))
        plan = Plan(example, self._method, seed)
        return plan, ResumedCut.of(plan, model, source) or ResumedProgram.of(plan, model, source)

    def _solve_plainly(self, certificate: bool, **keywords: Any) -> Result:
        if self._plan is None or certificate is not False:
            return solve(self.model, self._method, start=self._labels, certificate=certificate, **keywords)
        self._plain = self._plain or with_kept_messages(self._plan.method(), self._template)
        return self._plan.solve(self.model, self._plain, start=self._labels, **keywords)

    def _settled(self, resumed: Resumed, clock: Clock, seed: int, was_interrupted: bool) -> Result:
        labels = resumed.answers.assignments[0].copy()
        energy, bound, tolerance = (array.item() for array in resumed.answers[1:4])
        labels.flags.writeable = False
        row = TraceRow(clock.seconds, energy, bound)
        return Result(
            assignment=labels,
            energy=energy,
            lower_bound=bound,
            tolerance=tolerance,
            status=Status.OPTIMAL,
            stop_reason=StopReason.INTERRUPTED if was_interrupted else StopReason.COMPLETED,
            bound_source=BoundSource.EXACT_METHOD,
            solver=self._method.name,
            seed=seed,
            seconds=row.seconds,
            compile_seconds=clock.compile_seconds,
            trace=(row,),
            details={"reused": resumed.kept},
            layout=self._layout,
        )

    def _edit(
        self, write: Callable[[Source], object], is_safe: bool, variables: Ints, edges: Ints | None = None
    ) -> None:
        if not is_safe:
            write(trial := writable(self._source))
            check_tables(model_of(self._template, trial))
        self._model = None
        if self._resumed:
            self._resumed.note(variables, edges)
        write(self._source)

    def _variables(self, variables: Any) -> Ints:
        model, shape = self._template, self._template.grid_shape
        if as_numbers(variables, "variables", InputError).dtype != bool:
            return _indices(variables, "variable", model.num_variables)
        if np.shape(variables) not in (shape, (model.num_variables,)):
            raise InputError(
                f"a mask must have shape {shape or (model.num_variables,)}, not {np.shape(variables)}"
            )
        return np.flatnonzero(variables)


def _indices(values: ArrayLike, kind: str, count: int) -> Ints:
    """A copy."""
    indices = as_integers(values, f"{kind}s", InputError)
    if indices.ndim > 1 or np.asarray(values).dtype == bool:
        raise InputError(
            f"{kind}s must be a list of indices; np.ravel_multi_index gives those of a grid's cells"
        )
    indices = indices.astype(np.int64).ravel()
    if len(indices) and indices.view(np.uint64).max() >= count:
        wrong = indices[(indices < 0) | (indices >= count)][0]
        raise InputError(f"there is no {kind} {wrong}; the {kind}s are 0 to {count - 1}")
    return indices
