"""`mapbench solve`."""

import json
import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mapbench.cli import common

if TYPE_CHECKING:
    from mapbench.model import Model
    from mapbench.result import Result, TraceRow

_SHOWN_LABELS = 60


def solve(
    path: common.ModelPath,
    format: common.Format = None,
    evidence: common.Evidence = None,
    solver: Annotated[str | None, typer.Option(metavar="NAME", help="See `mapbench solvers`.")] = None,
    option: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="See `mapbench solvers NAME`. Repeatable.")
    ] = None,
    time_limit: Annotated[float, typer.Option(metavar="S", help="Seconds, or inf.")] = 60.0,
    seed: common.Seed = 0,
    threads: Annotated[int | None, typer.Option(metavar="N", help="Default: every core.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Save the answer: as JSON if .json, else as a UAI result."),
    ] = None,
    as_json: common.AsJson = False,
) -> int:
    """Find the best assignment of a model, and a bound on how good it is."""
    from mapbench import api, formats
    from mapbench.formats.files import check_writable
    from mapbench.solvers import registry
    from mapbench.solvers.start import Budget

    Budget.of(time_limit, seed, threads)
    method = registry.configured(solver or registry.DEFAULT_SOLVER, common.key_values(option or []))
    if output:
        common.check_not_an_input(output, path, evidence)
        check_writable(output)
    with common.status_line(f"reading {path}") as show:
        model = formats.read(path, format=format, evidence=evidence)
        if evidence is None:
            _mention_evidence_beside(path)
        show(method.name)

        def progress(row: "TraceRow") -> None:
            show(
                f"{method.name}  {row.seconds:.1f} s  energy {row.energy:.10g}  bound {row.lower_bound:.10g}"
            )

        result = api.solve(
            model, method, time_limit=time_limit, seed=seed, threads=threads, progress=progress
        )
    try:
        if output:
            _save(output, result)
    finally:
        if as_json:
            common.print_json(result.to_json())
        else:
            common.print_fields(_fields(model, result))
    return 1 if result.status == "unknown" else 0


def _mention_evidence_beside(path: Path) -> None:
    for beside in (Path(f"{path}.evid"), path.with_suffix(".evid")):
        # Competition models come with a file that holds a lone 0.
        if beside.is_file() and beside.stat().st_size > 4:
            logging.getLogger("mapbench").warning(f"{beside} is not used; pass it with --evidence.")
            return


def _save(output: Path, result: "Result") -> None:
    from mapbench import formats
    from mapbench.formats.files import atomic_write, unpacked_name

    if unpacked_name(output).lower().endswith(".json"):
        with atomic_write(output) as file:
            file.write(json.dumps(result.to_json(), allow_nan=False).encode())
    elif result.assignment is None:
        logging.getLogger("mapbench").warning(f"There is no assignment, so {output} was not written.")
    else:
        formats.write_result(output, result.assignment)


def _fields(model: "Model", result: "Result") -> Iterator[tuple[str, object]]:
    reason = result.details.get("infeasible_because")
    yield "status", f"{result.status}: {reason}" if reason else result.status
    if result.assignment is not None:
        yield "energy", f"{result.energy:.15g}"
        yield model.objective, f"{model.objective.of(result.energy):.15g}"
    yield "lower bound", f"{result.lower_bound:.15g} ({result.bound_source})"
    yield "gap", f"{result.gap:.3g}" if math.isfinite(result.gap) else "none"
    yield "solver", f"{result.solver} ({result.stop_reason})"
    yield "seconds", f"{result.seconds:.3f}, and {result.compile_seconds:.3f} to compile or load kernels"
    if result.assignment is not None:
        labels = result.assignment[:_SHOWN_LABELS].tolist()
        if model.state_names:
            names = model.variable_names or range(len(labels))
            labels = [f"{names[v]}={model.state_names[v][label]}" for v, label in enumerate(labels)]
        more = len(result.assignment) > _SHOWN_LABELS
        yield "assignment", " ".join(map(str, labels)) + " ... (--output or --json gives all)" * more
