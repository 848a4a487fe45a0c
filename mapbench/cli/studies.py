"""`mapbench validate` and `mapbench reproduce`."""

import dataclasses
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from mapbench.cli import common
from mapbench.errors import OptionError

if TYPE_CHECKING:
    from mapbench.reporting.report import Report
    from mapbench.studies.lab import Lab

_quick = click.option("--quick", is_flag=True, help="Smaller sizes and fewer trials.")
_out = click.option(
    "--out", metavar="DIR", type=common.PATH, help="Default: mapbench-results/COMMAND, or COMMAND-quick."
)
_jobs = click.option(
    "--jobs", metavar="N", type=click.IntRange(1), help="Processes. Default: every core, or one with --quick."
)


@click.command()
@click.argument("sources", metavar="[MODEL | SUITE]...", nargs=-1)
@click.option("--phi", metavar="LIST", help="With models: the values of φ. Default: 0.05,0.3.")
@click.option("--K", "K", metavar="LIST", help="With models: the largest radii. Default: 2,4,8.")
@click.option("--runs", metavar="N", help="With models: runs for each φ and K. Default: 10.")
@click.option("--time-limit", metavar="S", help="With models: seconds for each proof and run. Default: 30.")
@click.option("--evidence", metavar="FILE", help="With one model: its observed variables.")
@common.format
@common.data
@_quick
@_out
@_jobs
@common.scheduler
def validate(
    sources: tuple[str, ...],
    data: Path | None,
    quick: bool,
    out: Path | None,
    jobs: int | None,
    scheduler: str | None,
    **options: str | None,
) -> int:
    """Test Theorem 1 of the LOC-ALGO paper and its lemmas, or sweep φ and K on your own models.

    The exit status is 1 if a check that must hold fails.
    """
    given = {name: value for name, value in options.items() if value is not None}
    if not sources:
        if given:
            raise OptionError(f"--{next(iter(given)).replace('_', '-')} needs a model or a suite to sweep")
        return _run_study("validate", quick, out, jobs, scheduler)
    from mapbench.bench.downloads import Library
    from mapbench.bench.plan import Overrides, make_plan
    from mapbench.bench.suites.reading import suite_of
    from mapbench.bench.suites.suite import Files, Suite
    from mapbench.studies.validate import models

    format, evidence = given.pop("format", None), given.pop("evidence", None)
    settings = models.Settings.configure(({"runs": 3, "time_limit": 5} if quick else {}) | given, "validate")
    suites = [suite_of(source, format) for source in dict.fromkeys(sources)]
    if evidence is not None:
        entry = suites[0].entries[0]
        if len(suites) > 1 or entry.source != Files(Path(sources[0]), format=format):
            raise OptionError("--evidence goes with one model file; a suite names its own")
        suites = [Suite([dataclasses.replace(entry, source=Files(Path(sources[0]), Path(evidence), format))])]
    with common.status_line("loading the models") as show, Library(data, show) as library:
        plan = make_plan(suites, Overrides(solvers=["loc"], seeds=[0]), library)
    instances = [(job.instance, job.instance_hash) for job in plan.jobs]
    out = out or Path("mapbench-results", "validate-models")
    return _report(
        lambda lab: models.study(lab, instances, settings), models.FILES, quick, out, jobs, scheduler
    )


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
    module = importlib.import_module(f"mapbench.studies.{name}")
    out = out or Path("mapbench-results", f"{name}-quick" if quick else name)
    plan = module.QUICK if quick else module.FULL
    return _report(lambda lab: module.study(lab, plan), module.FILES, quick, out, jobs, scheduler)


def _report(
    study: Callable[["Lab"], "Report"],
    files: list[str],
    quick: bool,
    out: Path,
    jobs: int | None,
    scheduler: str | None,
) -> int:
    from mapbench.bench.pools import open_pool
    from mapbench.reporting.files import OutputFolder
    from mapbench.reporting.report import PAGE
    from mapbench.reporting.text_tables import printable
    from mapbench.solvers.start import available_cores
    from mapbench.studies.lab import Lab

    OutputFolder(out, files)
    jobs = jobs or (None if scheduler else 1 if quick else available_cores())
    with common.status_line("starting") as show, open_pool(jobs, scheduler) as pool:
        report = study(Lab(pool if scheduler or pool.slots > 1 else None, lambda text: show(printable(text))))
        show("writing the report")
        report.write(out, files)
    for finding in report.findings:
        print(f"{finding.claim}: {finding.verdict}\n    {finding.evidence}")
    for failure in report.failures:
        print(f"FAILED {printable(failure)}", file=sys.stderr)
    print(f"\n{report.check_summary}\nSaved {out / PAGE}.")
    return 1 if report.failures else 0
