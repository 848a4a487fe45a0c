"""`mapbench bench`."""

import sys
from pathlib import Path

import click

from mapbench.cli import common


@click.command()
@click.argument("sources", metavar="[SUITE | FILE]...", nargs=-1)
@click.option("--solver", metavar="NAME", multiple=True, help="Repeatable. Default: loc, lp, milp and cpsat.")
@common.time_limit
@common.seed
@common.format
@click.option(
    "--jobs", metavar="N", type=click.IntRange(1), default=1, help="Runs at a time, each in its own process."
)
@click.option(
    "--out",
    metavar="DIR",
    type=common.PATH,
    default="mapbench-results",
    help="For results.csv and report.md.",
)
def bench(
    sources: tuple[str, ...],
    solver: tuple[str, ...],
    time_limit: float,
    seed: int,
    format: str | None,
    jobs: int,
    out: Path,
) -> int:
    """Check LOC-ALGO against two exact solvers and the LP bound.

    A suite is a built-in name or a .toml file. With no argument this runs the main suite.
    The exit status is 1 if a check fails.
    """
    from mapbench.bench import campaign, suites
    from mapbench.reporting.tables import plain_table

    instances = suites.instances_of(sources or [suites.DEFAULT_SUITE], format)
    with common.status_line("starting") as show:
        outcome = campaign.run_campaign(
            instances, solver, out, time_limit=time_limit, seed=seed, processes=jobs, on_start=show
        )
    print(plain_table(outcome.summary))
    print(f"\n{outcome.legend}\nSaved {out / 'results.csv'} and {out / 'report.md'}.")
    for failure in outcome.failures:
        print(f"FAILED {failure}", file=sys.stderr)
    if not outcome.failures:
        print(f"All checks passed on {len(instances)} instance{'s' * (len(instances) != 1)}.")
    return 1 if outcome.failures else 0
