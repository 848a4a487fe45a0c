"""From a finished run to a result, in exact arithmetic on the model itself."""

import dataclasses
import logging
import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mapbench.kernels.exact_totals import exact_total
from mapbench.model.arrays import Ints
from mapbench.model.assignment_layout import Layout
from mapbench.result import BoundSource, Result, Status, StopReason, TraceRow
from mapbench.solvers.incumbent import Incumbent
from mapbench.solvers.run import Run
from mapbench.status import RELATIVE_GAP, Exact, rounded_down, status_of, tolerance


def is_beyond_floats(run: Run) -> bool:
    """Whether the gap is closed to nine digits, and yet rounding leaves the status open."""
    cost, gap = run.best_cost, run.best_cost - run.bound
    # An outside solver states its bound as an energy, whose last bits may be coarser than that.
    is_as_stated = run.bound_source == BoundSource.OUTSIDE_SOLVER and gap <= 16 * math.ulp(run.floor)
    shown = run.proof[1] if run.wants_proof and run.proof else run.bound
    if run.best is None or gap < 0 or shown >= run.cutoff or not (run.gap_nearly_closed or is_as_stated):
        return False
    if run.wants_proof and run.proof and cost - run.proof[1] <= RELATIVE_GAP * cost:
        gap = cost - run.proof[1]
    error, cutoff = run.baseline.error(cost, run.integer_costs), run.model.cutoff
    # It is the rounded energy that the cutoff is compared with.
    doubt = gap + 2 * error + math.ulp(cutoff) if gap or error else -1.0
    if cutoff < math.inf and abs(Fraction(cutoff) - run.baseline.floor - Fraction(cost)) <= doubt:
        return True
    return cost > 0 and gap + 2 * error > tolerance(cost, run.baseline.is_whole)


class Claims(NamedTuple):
    assignment: Ints | None
    total: Exact
    """The assignment's, whatever the cutoff; +inf without one."""
    highest: Exact
    """At least the true total, which marginal MAP knows only to rounding."""
    bound: Exact
    allowed_gap: float


def conclude(run: Run, solver: str, seed: int, stop_reason: StopReason) -> Result:
    run.close()
    assignment, total = _best_assignment(run)
    allowed = (
        tolerance(float(total - run.baseline.floor), run.baseline.is_whole) if assignment is not None else 0.0
    )
    bound = run.energy_bound(run.bound) if run.exact_optimum is None else run.exact_optimum
    result = result_of(run, run, Claims(assignment, total, total, bound, allowed), solver, seed, stop_reason)
    return _certified(run, result, total, allowed) if run.wants_proof else result


def result_of(
    run: Run, found: Incumbent, claims: Claims, solver: str, seed: int, stop_reason: StopReason
) -> Result:
    assignment, total, highest, bound, allowed_gap = claims
    # An outside solver's own sums may round up.
    if bound > highest and (found.bound_source != BoundSource.OUTSIDE_SOLVER or bound - total > allowed_gap):
        bound = _withdrawn_bound(run, found, solver, claims)
    status = status_of(highest, bound, allowed_gap, run.model.cutoff)
    is_feasible = status in (Status.OPTIMAL, Status.FEASIBLE)
    energy = float(total) if is_feasible else math.inf
    lower_bound = math.inf if status == Status.INFEASIBLE else rounded_down(min(bound, total))
    rows = [trace_row(run, found, *row) for row in found.trace]
    rows = [TraceRow(row.seconds, max(row.energy, energy), min(row.lower_bound, lower_bound)) for row in rows]
    seconds = run.clock.seconds
    return Result(
        assignment=assignment if is_feasible else None,
        energy=energy,
        lower_bound=lower_bound,
        tolerance=allowed_gap if is_feasible else 0.0,
        status=status,
        stop_reason=stop_reason,
        bound_source=found.bound_source,
        solver=solver,
        seed=seed,
        seconds=seconds,
        compile_seconds=run.clock.compile_seconds,
        trace=(*rows, TraceRow(seconds, energy, lower_bound)),
        details=dict(run.details),
        layout=Layout.of(run.source),
    )


def trace_row(run: Run, found: Incumbent, seconds: float, cost: float, bound: float) -> TraceRow:
    energy, lower_bound = run.floor + cost, rounded_down(run.energy_bound(bound, found.first_bound))
    return TraceRow(seconds, energy if energy < run.model.cutoff else math.inf, lower_bound)


def _best_assignment(run: Run) -> tuple[Ints | None, Exact]:
    """The start competes again here, since the graph's rounded costs can tie where the totals do not."""
    best, model = None, run.source
    lowest: Exact = math.inf
    for labels in (run.best, run.start) if run.best is not None else ():
        if labels is not None:
            assignment = np.maximum(labels[: model.num_variables], model.observed, dtype=np.int64)
            assignment.flags.writeable = False
            total = exact_total(model, assignment)
            if isinstance(total, Fraction) and (best is None or total < lowest):
                best, lowest = assignment, total
    return best, lowest


def _withdrawn_bound(run: Run, found: Incumbent, solver: str, claims: Claims) -> Exact:
    """Only a faulty solver gets here. Its assignment is checked, so that is what stands."""
    logging.getLogger("mapbench").error(
        f"{solver} is at fault: it claims the lower bound {float(claims.bound)!r}, but has an assignment of "
        f"energy {float(claims.total)!r}. The bound is withdrawn."
    )
    run.details["rejected_bound"], run.exact_optimum, run.proof = float(claims.bound), None, None
    found.bound, found.bound_source = found.first_bound, BoundSource.TABLE_MINIMA
    found.trace = [(seconds, cost, found.bound) for seconds, cost, _ in found.trace]
    return run.energy_bound(found.bound, found.bound)


def _certified(run: Run, result: Result, total: Exact, allowed_gap: float) -> Result:
    from mapbench.certificates.certificate import Certificate
    from mapbench.certificates.fingerprint import fingerprint

    proof, shown = run.stated_proof(), run.proof[1] if run.proof else 0.0
    checkable = min(run.energy_bound(shown) if run.exact_optimum is None else run.exact_optimum, total)
    status = status_of(total, checkable, allowed_gap, run.model.cutoff)
    claimed_bound = None if status == Status.INFEASIBLE else rounded_down(checkable)
    claims = (None if result.assignment is None else result.energy, claimed_bound)
    certificate = Certificate(run.fingerprint or fingerprint(run.source), result.assignment, *claims, proof)
    suffices = status in (Status.OPTIMAL, Status.INFEASIBLE) or (
        status == result.status and shown >= run.bound
    )
    source = BoundSource.CERTIFICATE if suffices else result.bound_source
    if suffices and claimed_bound is not None:
        rows = tuple(row._replace(lower_bound=min(row.lower_bound, claimed_bound)) for row in result.trace)
        rows = (*rows[:-1], rows[-1]._replace(lower_bound=claimed_bound))
        result = dataclasses.replace(result, lower_bound=claimed_bound, trace=rows)
    return dataclasses.replace(result, certificate=certificate, bound_source=source)
