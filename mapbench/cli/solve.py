"""`mapbench solve`."""

import json
import logging
import math
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mapbench.cli import common
from mapbench.cli.best import solve_best, with_best
from mapbench.cli.cases import solve_cases, with_cases
from mapbench.cli.model_input import ModelInput, Query, with_problem, with_query
from mapbench.errors import OptionError

if TYPE_CHECKING:
    from mapbench.model import Model
    from mapbench.result import Result, TraceRow

_SHOWN_LABELS = 60


@click.command()
@with_problem
@with_query
@with_best
@with_cases
@click.option("--solver", metavar="NAME", help="See `mapbench solvers`. Default: auto.")
@click.option("--option", metavar="KEY=VALUE", multiple=True, help="See `mapbench solvers NAME`. Repeatable.")
@common.time_limit
@common.seed
@click.option("--threads", metavar="N", type=int, help="Default: every core.")
@click.option(
    "--output",
    metavar="FILE",
    type=common.PATH,
    help="Save the answer: as JSON if .json, else as a UAI result.",
)
@click.option(
    "--certificate",
    metavar="FILE",
    type=common.PATH,
    help="Work until the proof can be checked, and save it.",
)
@common.as_json
def solve(
    problem: ModelInput,
    query: Query,
    best: str | None,
    min_distance: int | None,
    cases: Path | None,
    id_column: str | None,
    skip_column: tuple[str, ...],
    solver: str | None,
    option: tuple[str, ...],
    time_limit: float,
    seed: int,
    threads: int | None,
    output: Path | None,
    certificate: Path | None,
    as_json: bool,
) -> int:
    """Find the best assignment, and a bound on its error."""
    import mapbench
    from mapbench.runtime.interrupts import ctrl_c_held
    from mapbench.solvers import registry
    from mapbench.solvers.start import Budget

    budget, options = vars(Budget.of(time_limit, seed, threads)), common.key_values(option)
    others: dict[str, object] = {"the query": query, "--certificate": certificate}
    if cases or id_column is not None or skip_column:
        others |= {"--best": best, "--min-distance": min_distance, "--json": as_json}
        chosen = registry.configured(solver or registry.DEFAULT_SOLVER, options)
        columns = {"id_column": id_column, "skip_columns": skip_column}
        return solve_cases(problem, cases, columns, chosen, budget, others, output)
    if best is not None or min_distance:
        others |= {"--solver": solver not in (None, "auto"), "--option": option}
        return solve_best(problem, best, min_distance, budget, others, output, as_json)
    if query and (certificate or solver not in (None, "auto")):
        raise OptionError(
            "a query has its own method and no certificate; leave out --solver and --certificate"
        )
    method = None if query else registry.configured(solver or registry.DEFAULT_SOLVER, options)
    common.check_outputs([output, certificate], inputs=[problem.path, problem.evidence, query.query])
    with common.status_line(f"reading {problem.path}") as show:
        model = problem.read()
        # Until the command ends, so that a second Ctrl-C cannot cost the output.
        click.get_current_context().with_resource(ctrl_c_held())
        show("solving")

        def progress(row: "TraceRow") -> None:
            show(f"{row.seconds:.1f} s  energy {row.energy:.10g}  bound {row.lower_bound:.10g}")

        if method:
            result = mapbench.solve(model, method, certificate=bool(certificate), progress=progress, **budget)
        else:
            if clash := options.keys() & {*budget, "model", "query", "progress"}:
                raise OptionError(f"marginal MAP has no option {min(clash)!r}")
            budget.update(options)
            result = mapbench.marginal_map(model, query.variables(model), progress=progress, **budget)
    try:
        if output:
            _save(output, result)
        if certificate and result.certificate:
            result.certificate.save(certificate)
    finally:
        if as_json:
            common.print_json(result.to_json())
        else:
            common.print_fields(_fields(model, result))
    sys.stdout.flush()
    return 1 if result.status == "unknown" or "rejected_bound" in result.details else 0


def _save(output: Path, result: "Result") -> None:
    from mapbench import formats
    from mapbench.formats.text.paths import atomic_write, unpacked_name

    if unpacked_name(output).lower().endswith(".json"):
        with atomic_write(output) as file:
            file.write(json.dumps(result.to_json(), allow_nan=False).encode())
    elif result.assignment is None:
        logging.getLogger("mapbench").warning(f"There is no assignment, so {output} was not written.")
    else:
        formats.write_result(output, result.assignment, result.details.get("query"))


def _fields(model: "Model", result: "Result") -> Iterator[tuple[str, object]]:
    reason = result.details.get("infeasible_because")
    yield "status", f"{result.status}: {reason}" if reason else result.status
    if result.assignment is not None:
        is_exact = result.details.get("energy_is_exact", True)
        yield (
            "energy",
            f"{result.energy:.15g}" + ("" if is_exact else " (an upper bound: the sum is not exact)"),
        )
        yield model.objective, f"{model.objective.of(result.energy):.15g}"
    yield "lower bound", f"{result.lower_bound:.15g} ({result.bound_source})"
    if result.certificate and result.bound_source != "certificate":
        yield "certified bound", f"{result.certificate.lower_bound:.15g}"
    yield "gap", f"{result.gap:.3g}" if math.isfinite(result.gap) else "none"
    yield "solver", f"{result.solver} ({result.stop_reason})"
    simple = {name: value for name, value in result.details.items() if isinstance(value, int | float | tuple)}
    if simple:
        yield (
            "details",
            " ".join(
                f"{name}={value:.6g}" if isinstance(value, float) else f"{name}={value}"
                for name, value in simple.items()
            ),
        )
    yield (
        "seconds",
        f"{result.seconds:.3f}, and {result.compile_seconds:.3f} off the clock (compiling and loading)",
    )
    if result.assignment is not None:
        layout = result.layout
        labels = layout.states(result.assignment[:_SHOWN_LABELS])
        if layout.has_names or layout.query is not None:
            labels = [f"{name}={state}" for name, state in zip(layout.variables, labels, strict=False)]
        more = len(result.assignment) > _SHOWN_LABELS
        yield "assignment", " ".join(map(str, labels)) + " ... (--output or --json gives all)" * more
