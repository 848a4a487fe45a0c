"""`mapbench validate` and `mapbench reproduce`."""

import importlib
import sys
from pathlib import Path

import click

from mapbench.cli import common

_quick = click.option("--quick", is_flag=True, help="Smaller sizes and fewer trials.")
_out = click.option(
    "--out", metavar="DIR", type=common.PATH, help="Default: mapbench-results/COMMAND, or COMMAND-quick."
)
_jobs = click.option(
    "--jobs", metavar="N", type=click.IntRange(1), help="Processes. Default: every core, or one with --quick."
)


@click.command()
@_quick
@_out
@_jobs
@common.scheduler
def validate(quick: bool, out: Path | None, jobs: int | None, scheduler: str | None) -> int:
    """Test Theorem 1 of the LOC-ALGO paper, and its lemmas.

    The exit status is 1 if a check that must hold fails.
    """
    return _run_study("validate", quick, out, jobs, scheduler)


@click.command()
@_quick
@_out
@_jobs
@common.scheduler
def reproduce(quick: bool, out: Path | None, jobs: int | None, scheduler: str | None) -> int:
    """Repeat the LOC-ALGO paper's Figure 3 and its table.

    The exit status is 1 if a check that must hold fails, not if a printed value differs from ours.
    """
    return _run_study("reproduce", quick, out, jobs, scheduler)


def _run_study(name: str, quick: bool, out: Path | None, jobs: int | None, scheduler: str | None) -> int:
    from mapbench.bench.pools import open_pool
    from mapbench.reporting.files import OutputFolder
    from mapbench.reporting.report import PAGE
    from mapbench.solvers.start import available_cores
    from mapbench.studies.lab import Lab

    out = out or Path("mapbench-results", f"{name}-quick" if quick else name)
    module = importlib.import_module(f"mapbench.studies.{name}")
    OutputFolder(out, module.FILES)
    jobs = jobs or (None if scheduler else 1 if quick else available_cores())
    with common.status_line("starting") as show, open_pool(jobs, scheduler) as pool:
        lab = Lab(pool if scheduler or pool.slots > 1 else None, show)
        report = module.study(lab, module.QUICK if quick else module.FULL)
        show("writing the report")
        report.write(out, module.FILES)
    for finding in report.findings:
        print(f"{finding.claim}: {finding.verdict}\n    {finding.evidence}")
    for failure in report.failures:
        print(f"FAILED {failure}", file=sys.stderr)
    print(f"\n{report.check_summary}\nSaved {out / PAGE}.")
    return 1 if report.failures else 0
