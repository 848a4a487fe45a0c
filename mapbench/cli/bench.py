"""`mapbench bench` and `mapbench report`."""

import shlex
import sys
from contextlib import ExitStack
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
    help="Repeatable. Default: the suite's, or loc, lp, milp and cpsat.",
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
    "--allow-commands", is_flag=True, help="Run the programs that a suite names. Only for a suite you trust."
)
@click.option("--rerun", is_flag=True, help="Make every run again, even those saved under --out.")
def bench(sources: tuple[str, ...], **given: Any) -> int:
    """Compare solvers, and have them check one another.

    A suite is a built-in name or a .toml file. With no argument this checks LOC-ALGO against two exact
    solvers and the LP bound. A campaign that was stopped resumes when the command is repeated.
    The exit status is 1 if a check fails.
    """
    from mapbench.bench import runner
    from mapbench.bench.downloads import Library
    from mapbench.bench.plan import Overrides, make_plan
    from mapbench.bench.pools import open_pool
    from mapbench.bench.suites.reading import DEFAULT_SUITE, suite_of
    from mapbench.bench.suites.values import checked_memory
    from mapbench.records import saved_runs as store
    from mapbench.runtime.interrupts import ctrl_c_held

    distinct = dict.fromkeys(sources or [DEFAULT_SUITE])
    chosen = [suite_of(one, given["format"], given["allow_commands"]) for one in distinct]
    memory_mb, out = checked_memory(given["memory_mb"]), given["out"] or Path("mapbench-results")
    overrides = Overrides(given["solver"], given["seed"], given["time_limit"], given["threads"], memory_mb)
    # Before anything is downloaded or loaded; but a new folder is made only for a sound plan.
    if existed := out.exists():
        runner.prepare(out)
    with common.status_line("loading the instances") as show, Library(given["data"], show) as library:
        plan = make_plan(chosen, overrides, library)
    if not existed:
        runner.prepare(out)
    with store.locked(out), ExitStack() as until_reported:
        with common.status_line("starting") as show, open_pool(given["jobs"], given["scheduler"]) as pool:
            # Schedulers often send their signal twice, and the second must not cost the report.
            until_reported.enter_context(ctrl_c_held())
            command = _command_line(sources, given)
            kept = runner.run_campaign(plan, pool, out, command=command, rerun=given["rerun"], show=show)
        return _report(out, not_rerun=kept)


@click.command()
@click.argument("folder", metavar="DIR", type=common.PATH)
def report(folder: Path) -> int:
    """Write a campaign's report again, from its saved runs alone.

    The campaign may be unfinished, or still running. The exit status is as for `bench`.
    """
    return _report(folder)


def _report(folder: Path, not_rerun: int = 0) -> int:
    from mapbench.bench.runner import RESULTS, write_outputs
    from mapbench.reporting.text_tables import printable

    with common.status_line("writing the report"):
        campaign, summary = write_outputs(folder)
    if campaign.records:
        print(summary)
        print(f"\nSaved {folder / RESULTS}, {folder / 'report.md'} and {folder / 'report.html'}.")
    failures = [f"{name}: {why}" for name, reasons in campaign.failures().items() for why in reasons]
    ended = sum(record.get("stop_reason") != "interrupted" for record in campaign.records)
    if ended < campaign.planned:
        failures.append(f"only {ended} of {campaign.planned} runs have ended; repeat the command to resume")
    if not_rerun:
        failures.append(f"{not_rerun} of the saved runs were not made again, and keep their earlier records")
    for failure in failures:
        print(f"FAILED {printable(failure)}", file=sys.stderr)
    if not failures:
        count = len(campaign.by_instance())
        print(f"All checks passed on {count} instance{'s' * (count != 1)}.")
    return 1 if failures else 0


def _command_line(sources: tuple[str, ...], given: dict[str, Any]) -> str:
    from mapbench.records.privacy import publishable_command

    words = ["mapbench", "bench", *sources]
    for name in _REPEATABLE_BY_ANYONE:
        for value in given[name] if isinstance(given[name], tuple) else [given[name]]:
            words += [] if value is None else [f"--{name.replace('_', '-')}", str(value)]
    return publishable_command(shlex.join(words + ["--allow-commands"] * given["allow_commands"]))
