"""`mapbench bench` and `mapbench report`."""

import shlex
import sys
from pathlib import Path
from typing import Any

import click

from mapbench.cli import common

# The cluster's address and the data's folder are left out of the report, which is meant to be published.
_REPEATABLE_BY_ANYONE = ("solver", "time_limit", "seed", "format", "threads", "memory_mb", "jobs", "out")


@click.command()
@click.argument("sources", metavar="[SUITE | FILE]...", nargs=-1)
@click.option(
    "--solver",
    metavar="NAME",
    multiple=True,
    help="Repeatable; yours as module:Class. Default: the suite's, or loc, lp, milp and cpsat.",
)
@click.option("--time-limit", metavar="S", type=float, help="Seconds for a run. Default: the suite's, or 60.")
@click.option("--seed", metavar="N", type=int, multiple=True, help="Repeatable. Default: the suite's, or 0.")
@common.format
@click.option("--jobs", metavar="N", type=click.IntRange(1, 4096), help="Runs at a time. Default: 1.")
@common.scheduler
@click.option("--threads", metavar="N", type=int, help="For each run. Default: its share of the cores.")
@click.option("--memory-mb", metavar="MB", type=float, help="For each run. Default: its share of the memory.")
@common.data
@click.option(
    "--out", metavar="DIR", type=common.PATH, help="For runs and report. Default: mapbench-results."
)
@click.option(
    "--allow-commands", is_flag=True, help="Run a suite's programs and modules. Only if you trust it."
)
@click.option("--rerun", is_flag=True, help="Make every run again, even those saved under --out.")
def bench(sources: tuple[str, ...], **given: Any) -> int:
    """Compare solvers, and have them check one another.

    A suite is a built-in name or a .toml file. With no argument this checks LOC-ALGO against two exact
    solvers and the LP bound. A campaign that was stopped resumes when the command is repeated.
    The exit status is 1 if a check fails.
    """
    from mapbench.bench.campaigns import DEFAULT_FOLDER, campaign
    from mapbench.bench.plan import Overrides
    from mapbench.bench.suites.reading import DEFAULT_SUITE, suite_of
    from mapbench.bench.suites.values import checked_memory

    distinct = dict.fromkeys(sources or [DEFAULT_SUITE])
    chosen = [suite_of(one, given["format"], given["allow_commands"]) for one in distinct]
    memory_mb, out = checked_memory(given["memory_mb"]), given["out"] or Path(DEFAULT_FOLDER)
    overrides = Overrides(given["solver"], given["seed"], given["time_limit"], given["threads"], memory_mb)
    settings = given["data"], given["jobs"], given["scheduler"], given["rerun"], _command_line(sources, given)
    with campaign(chosen, overrides, out, *settings, common.status_line) as not_rerun:
        return _report(out, not_rerun)


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
def report(folder: Path) -> int:
    """Write a campaign's report again, from its saved runs alone.

    The campaign may be unfinished, or still running. The exit status is as for `bench`.
    """
    return _report(folder)


def _report(folder: Path, not_rerun: int = 0) -> int:
    from mapbench.bench.runner import RESULTS, failures, write_outputs
    from mapbench.reporting.text_tables import printable

    with common.status_line("writing the report"):
        campaign, summary = write_outputs(folder)
    if campaign.records:
        print(summary)
        print(f"\nSaved {folder / RESULTS}, {folder / 'report.md'} and {folder / 'report.html'}.")
    for failure in (failed := failures(campaign, not_rerun)):
        print(f"FAILED {printable(failure)}", file=sys.stderr)
    if not failed:
        count = len(campaign.by_instance())
        print(f"All checks passed on {count} instance{'s' * (count != 1)}.")
    return 1 if failed else 0


def _command_line(sources: tuple[str, ...], given: dict[str, Any]) -> str:
    from mapbench.records.privacy import publishable_command

    words = ["mapbench", "bench", *sources]
    for name in _REPEATABLE_BY_ANYONE:
        for value in given[name] if isinstance(given[name], tuple) else [given[name]]:
            words += [] if value is None else [f"--{name.replace('_', '-')}", str(value)]
    return publishable_command(shlex.join(words + ["--allow-commands"] * given["allow_commands"]))
