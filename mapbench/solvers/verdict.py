"""From a finished run to a result. This is the only place that says `optimal` or `infeasible`."""

import math
import sys

import numpy as np

from mapbench.kernels.normal_form import NormalForm
from mapbench.model import Model
from mapbench.model.assignment_layout import Layout
from mapbench.result import BoundSource, Result, Status, StopReason, TraceRow
from mapbench.solvers.run import EXACT_INTEGERS, RELATIVE_GAP, Run


def energy_bound(model: Model, form: NormalForm, bound: float) -> float:
    """A bound on the graph's cost as one on the model's energy, rounded to the safe side."""
    magnitude = form.floor_magnitude + bound
    exact = form.integer_costs and model.constant.is_integer() and magnitude < EXACT_INTEGERS
    if exact or bound == math.inf:
        return form.floor + bound
    return form.floor + bound - 2 * sys.float_info.epsilon * magnitude


def _tolerance(form: NormalForm, energy: float) -> float:
    """How far above the optimum an energy may be when it is called optimal."""
    if energy == math.inf:
        return 0.0
    cost = max(0.0, energy - form.floor)
    exact = form.integer_costs and cost < EXACT_INTEGERS
    return (0 if exact else RELATIVE_GAP * cost) + 4 * sys.float_info.epsilon * (form.floor_magnitude + cost)


def conclude(run: Run, form: NormalForm, solver: str, seed: int, stop_reason: StopReason) -> Result:
    model = run.model
    run.close()
    if run.bound > run.best_cost * (1 + RELATIVE_GAP):
        # Only a faulty solver gets here. Its assignment is checked, so that is what stands.
        run.details["rejected_bound"] = form.floor + run.bound
        run.bound, run.bound_source, run.proved = 0.0, BoundSource.TABLE_MINIMA, False
        run.trace = [(seconds, cost, 0.0) for seconds, cost, _ in run.trace]

    assignment, energy = None, math.inf
    if run.best is not None:
        assignment = np.maximum(run.best, model.observed, dtype=np.int64)
        assignment.flags.writeable = False
        energy = model.energy(assignment)
    lower_bound = min(energy_bound(model, form, run.bound), energy)
    if energy < math.inf:
        status = Status.OPTIMAL if run.gap_closed else Status.FEASIBLE
    elif lower_bound >= model.cutoff or run.proved:
        assignment, lower_bound, status = None, math.inf, Status.INFEASIBLE
    else:
        assignment, status = None, Status.UNKNOWN

    certificate, source = None, run.bound_source
    if run.wants_proof:
        from mapbench.certificates.certificate import Certificate
        from mapbench.certificates.fingerprint import fingerprint

        proof, bound = run.proof or ([[]], math.inf if form.impossible_factor is not None else 0.0)
        checkable = min(energy_bound(model, form, bound), energy)
        claims = (energy if energy < math.inf else None, checkable if checkable < model.cutoff else None)
        certificate = Certificate(fingerprint(model), assignment, *claims, proof)
        suffices = (
            checkable >= model.cutoff
            if status == Status.INFEASIBLE
            else bound >= run.bound or run.closes_gap(bound)
        )
        if suffices:
            source = BoundSource.CERTIFICATE
            lower_bound = lower_bound if status == Status.INFEASIBLE else checkable

    rows = [trace_row(model, form, *row) for row in run.trace]
    rows = [TraceRow(row.seconds, max(row.energy, energy), min(row.lower_bound, lower_bound)) for row in rows]
    seconds = run.clock.seconds
    return Result(
        assignment=assignment,
        energy=energy,
        lower_bound=lower_bound,
        tolerance=_tolerance(form, energy),
        status=status,
        stop_reason=stop_reason,
        bound_source=source,
        solver=solver,
        seed=seed,
        seconds=seconds,
        compile_seconds=run.clock.compile_seconds,
        trace=(*rows, TraceRow(seconds, energy, lower_bound)),
        details=dict(run.details),
        layout=Layout.of(model),
        certificate=certificate,
    )


def trace_row(model: Model, form: NormalForm, seconds: float, cost: float, bound: float) -> TraceRow:
    energy = form.floor + cost
    return TraceRow(seconds, energy if energy < model.cutoff else math.inf, energy_bound(model, form, bound))
