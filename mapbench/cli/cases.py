"""`mapbench solve --cases`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mapbench.cli import common
from mapbench.errors import OptionError

if TYPE_CHECKING:
    from mapbench.cli.model_input import ModelInput
    from mapbench.solvers.base import Solver

Command = TypeVar("Command", bound=Callable[..., Any])


def with_cases(command: Command) -> Command:
    ids = click.option("--id-column", metavar="NAME", help="With --cases: it tells the rows apart.")
    skip = click.option("--skip-column", metavar="NAME", multiple=True, help="One that is no evidence.")
    cases = click.option(
        "--cases",
        metavar="FILE",
        type=common.PATH,
        help="A CSV file of evidence: solve each row, and write CSV.",
    )
    return cases(ids(skip(command)))


def solve_cases(
    problem: "ModelInput",
    cases: Path | None,
    columns: dict[str, Any],
    method: "Solver",
    budget: dict[str, Any],
    others: dict[str, object],
    output: Path | None,
) -> int:
    """`others` has the options that do not go with this."""
    from mapbench.formats.text.paths import unpacked_name
    from mapbench.loops.batch import solve_batch
    from mapbench.runtime.interrupts import ctrl_c_held

    if cases is None:
        raise OptionError("--id-column and --skip-column need --cases")
    if clash := [name for name, value in others.items() if value]:
        raise OptionError(f"--cases gives one answer a row, as CSV; leave out {clash[0]}")
    if output and unpacked_name(output).lower().endswith((".json", ".xls", ".xlsx", ".ods")):
        raise OptionError(f"{output}: --cases writes CSV, so name the file .csv")
    common.check_outputs([output], inputs=[problem.path, problem.evidence, cases])
    model = problem.read()
    # Until the command ends, so that a second Ctrl-C cannot cost the output.
    click.get_current_context().with_resource(ctrl_c_held())
    batch = solve_batch(model, method, evidence=cases, **columns, **budget)
    counts = batch.counts()
    summary = ", ".join(
        [f"{len(batch):,} cases", *(f"{count:,} {status}" for status, count in counts.items())]
    )
    if output:
        batch.to_csv(output)
    else:
        sys.stdout.write(batch.to_csv())
    print(
        summary + "; interrupted" * batch.interrupted, file=sys.stdout if output else sys.stderr, flush=True
    )
    return int("unknown" in counts)
