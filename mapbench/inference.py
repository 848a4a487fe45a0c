"""What exact elimination gives besides the MAP assignment.

Each call takes the `elimination` solver's options, and raises `UnsupportedModelError` before
allocating if the model is too wide. All respect the model's evidence.
"""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mapbench.errors import InputError, OptionError, UnsupportedModelError
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, starts_of
from mapbench.model.assignment_layout import Layout, Marginals
from mapbench.model.evidence import Assignment
from mapbench.options import checked
from mapbench.runtime.interrupts import Answer, Arguments, interruptible
from mapbench.solvers.exact import distribution
from mapbench.solvers.exact.bucket_tree import MINIMISE, SUM, BucketTree
from mapbench.solvers.exact.clique_tree import CliqueTree, per_variable
from mapbench.solvers.exact.elimination import Elimination
from mapbench.solvers.exact.orders import Forecast
from mapbench.solvers.start import Budget, untimed_run
from mapbench.spare_memory import TooLargeError


class MinMax(NamedTuple):
    assignment: Ints | None
    """None when every assignment is forbidden."""
    largest_cost: float


def _by_elimination(function: Callable[Arguments, Answer]) -> Callable[Arguments, Answer]:
    """A refusal drops its advice, which names solvers that give only the MAP assignment."""

    @functools.wraps(function)
    def call(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Answer:
        try:
            return function(*arguments, **keywords)
        except TooLargeError as error:
            raise TooLargeError(str(error).partition("; ")[0]) from None

    return interruptible(call)


@_by_elimination
def forecast(model: Model, **options: Any) -> Forecast:
    """The order that elimination would use, with its width and memory. No table is allocated."""
    return Elimination.configure(options, "forecast").forecast(untimed_run(model)[0])


@_by_elimination
def log_partition(model: Model, **options: Any) -> float:
    """ln Z = ln Σ exp(-energy). For a Bayesian network, the log-probability of the evidence."""
    tree, value = _summed(model, options, "log_partition")
    return 0.0 - (tree.run.floor + value)


@_by_elimination
def probability(model: Model, assignment: Assignment, **options: Any) -> float:
    """exp(-energy) / Z: the probability of a full assignment, given the evidence."""
    tree, value = _summed(model, options, "probability")
    _require_possible(value)
    if model.energy(assignment := model.check_assignment(assignment)) == math.inf:
        return 0.0
    return math.exp(min(0.0, value - float(model.exact_total(assignment) - tree.run.baseline.floor)))


@_by_elimination
def marginals(model: Model, **options: Any) -> Marginals:
    """For each variable, the probability of each of its labels given the evidence."""
    tree, value = _summed(model, options, "marginals", calibrated=True)
    _require_possible(value)
    weights, graph = np.exp(-tree.calibrate(SUM)), tree.run.graph
    weights /= np.repeat(np.add.reduceat(weights, graph.unary_start[:-1]), graph.cardinalities)
    return per_variable(model, graph, weights, 0.0)


@_by_elimination
def factor_marginals(model: Model, **options: Any) -> list[Floats]:
    """For each factor, the probability of each entry of its table given the evidence."""
    tree, value = _summed(model, options, "factor_marginals", calibrated=True)
    _require_possible(value)
    return distribution.factor_chances(tree, model)


@_by_elimination
def sample(model: Model, count: int, seed: int = 0, **options: Any) -> Ints:
    """(count, n) labels: independent draws with probability exp(-energy) / Z, given the evidence."""
    if (count := checked("count", count, int)) < 0:
        raise OptionError(f"count must be at least 0, not {count}")
    rng = np.random.default_rng(Budget(seed=seed).seed)
    tree, value = _summed(model, options, "sample")
    _require_possible(value)
    return distribution.samples(tree, model, count, rng)


@_by_elimination
def max_marginals(model: Model, **options: Any) -> Marginals:
    """For each variable and label, the lowest energy of any assignment that uses it."""
    run, possible = untimed_run(model)
    if not possible:
        return Marginals((np.full(size, np.inf) for size in model.cardinalities), Layout.of(model))
    CliqueTree.configure(options, "max_marginals").search(run)
    return run.details["max_marginals"]


@_by_elimination
def min_max(model: Model, **options: Any) -> MinMax:
    """The assignment whose costliest factor is cheapest. The constant and the cutoff play no part."""
    method = Elimination.configure(options, "min_max")
    shifted, _ = untimed_run(model)
    model.require_no_constraints("min_max")
    # Here each table counts as it is, so the solvers' form, which shifts and merges them, is no use.
    run = shifted.part(_unshifted_graph(model))
    plan = method.forecast(shifted)
    plan = dataclasses.replace(plan, order=plan.order[shifted.graph.cardinalities[plan.order] > 1])
    method.require_memory(run, plan)
    tree = BucketTree(run, plan, np.maximum(model.observed, 0), by_maximum=True, memory_mb=method.memory_mb)
    tree.eliminate(MINIMISE)
    assignment = tree.decode().astype(np.int64)
    largest = max((float(costs.max()) for costs in model.factor_costs(assignment)), default=-math.inf)
    return MinMax(assignment if largest < math.inf else None, largest)


def _summed(
    model: Model, options: dict[str, Any], name: str, calibrated: bool = False
) -> tuple[BucketTree, float]:
    """The tree, and its value: -ln Z less its run's floor."""
    run, possible = untimed_run(model)
    require_no_cutoff(run.model, name)
    method = Elimination.configure(options, name)
    tree = method.tree(run, calibrated=calibrated)
    tree.eliminate(SUM)
    if not possible:
        return tree, math.inf
    # A large ln Z needs only its leading digits, but a probability needs those after the point.
    unit = max(1.0, abs(run.floor + tree.value())) if name == "log_partition" else 1.0
    tree = method.precise(tree, SUM, calibrated, unit)
    return tree, tree.value()


def require_no_cutoff(model: Model, name: str) -> None:
    """Refuse a cutoff that some finite total might reach, since sums cannot leave those out."""
    if model.cutoff == math.inf:
        return
    tables = (model.table(factor) for factor in range(model.num_factors))
    highest = math.fsum(
        [model.constant, *(table.max(where=table < np.inf, initial=table.min()) for table in tables)]
    )
    if model.cutoff <= highest < math.inf:
        raise UnsupportedModelError(
            f"{name} sums over assignments, which cannot honour this model's cutoff; remove it with "
            "dataclasses.replace(model, cutoff=math.inf), or use the elimination solver for the joint MAP"
        )


def _require_possible(value: float) -> None:
    if value == math.inf:
        raise InputError("the model and its evidence allow no assignment, so probabilities are undefined")


def _unshifted_graph(model: Model) -> FactorGraph:
    unary_start = starts_of(model.cardinalities)
    factors = np.flatnonzero(np.diff(model.scope_start))
    return FactorGraph(
        cardinalities=model.cardinalities.copy(),
        unary_start=unary_start,
        unary=np.full(unary_start[-1], -np.inf),
        scope_start=np.append(model.scope_start[factors], model.scope_start[-1]),
        scope=model.scope_variables.copy(),
        table_offset=model.table_start[model.table_index[factors]],
        weight=model.weights[factors],
        tables=model.table_entries.copy(),
        origin=factors.astype(np.int32),
    )
