"""`mapbench bench`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from mapbench.cli import common


def bench(
    sources: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUITE | FILE]...", help="Suites, by name or .toml file, and model files."),
    ] = None,
    solver: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Repeatable. Default: loc, lp, milp and cpsat.")
    ] = None,
    time_limit: Annotated[float, typer.Option(metavar="S", help="Seconds for each run.")] = 60.0,
    seed: common.Seed = 0,
    format: common.Format = None,
    jobs: common.Jobs = 1,
    out: Annotated[Path, typer.Option(metavar="DIR", help="For results.csv and report.md.")] = Path(
        "mapbench-results"
    ),
) -> int:
    """Check LOC-ALGO against two exact solvers and the LP bound.

    With no argument this runs the built-in suite. The exit status is 1 if a check fails.
    """
    from mapbench.bench import campaign, suites
    from mapbench.reporting.tables import plain_table

    instances = suites.instances_of(sources or [suites.DEFAULT_SUITE], format)
    with common.status_line("starting") as show:
        outcome = campaign.run_campaign(
            instances, solver, out, time_limit=time_limit, seed=seed, processes=jobs or 1, on_start=show
        )
    print(plain_table(outcome.summary))
    print(f"\n{outcome.legend}\nSaved {out / 'results.csv'} and {out / 'report.md'}.")
    for failure in outcome.failures:
        print(f"FAILED {failure}", file=sys.stderr)
    if not outcome.failures:
        print(f"All checks passed on {len(instances)} instance{'s' * (len(instances) != 1)}.")
    return 1 if outcome.failures else 0
