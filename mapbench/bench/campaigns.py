"""A campaign from its sources to its report, for the command and for Python."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any

import pandas as pd

from mapbench.bench import runner
from mapbench.bench.downloads import Library
from mapbench.bench.instances import Shipped
from mapbench.bench.plan import Overrides, make_plan
from mapbench.bench.pools import open_pool
from mapbench.bench.suites.reading import DEFAULT_SUITE, suite_of
from mapbench.bench.suites.suite import Entry, Suite
from mapbench.bench.suites.values import checked_memory
from mapbench.errors import InputError, OptionError
from mapbench.formats.text.paths import FilePath
from mapbench.model import Model
from mapbench.options import checked
from mapbench.records import saved_runs as store
from mapbench.runtime.interrupts import ctrl_c_held

DEFAULT_FOLDER = "mapbench-results"

StatusLine = Callable[[str], AbstractContextManager[Callable[[str], None]]]


def benchmark(
    instances: Any = DEFAULT_SUITE,
    solvers: Any = (),
    *,
    time_limit: float | None = None,
    seeds: Iterable[int] = (),
    out: FilePath = DEFAULT_FOLDER,
    jobs: int | None = None,
    scheduler: str | None = None,
    threads: int | None = None,
    memory_mb: float | None = None,
    data: FilePath | None = None,
    rerun: bool = False,
    allow_commands: bool = False,
) -> pd.DataFrame:
    """`mapbench bench`. It returns the rows of results.csv, with the failed checks in `attrs["failures"]`.

    `instances` are suites, model files and models, or {name: model}. `solvers` are names, `module:Class`,
    classes and configured solvers, or {label: solver}.
    """
    suites = [_suite_of(name, source, allow_commands) for name, source in _named(instances)]
    if not suites:
        raise InputError("benchmark needs at least one instance")
    if jobs is not None and (jobs := checked("jobs", jobs, int)) < 1:
        raise OptionError(f"jobs must be at least 1, not {jobs}")
    chosen = [(label if isinstance(solvers, Mapping) else None, solver) for label, solver in _named(solvers)]
    seeds = checked("seeds", seeds, tuple[int, ...])
    overrides = Overrides(chosen, seeds, time_limit, threads, checked_memory(memory_mb))
    folder = data or os.environ.get("MAPBENCH_DATA")
    settings = Path(folder) if folder else None, jobs, scheduler, rerun
    with campaign(suites, overrides, Path(out), *settings, "mapbench.benchmark(...)") as not_rerun:
        saved, _ = runner.write_outputs(Path(out))
    frame = runner.results(saved)
    frame.attrs["failures"] = runner.failures(saved, not_rerun)
    for failure in frame.attrs["failures"]:
        logging.getLogger("mapbench").warning(f"FAILED {failure}")
    return frame


@contextmanager
def campaign(
    suites: Sequence[Suite],
    overrides: Overrides,
    out: Path,
    data: Path | None,
    jobs: int | None,
    scheduler: str | None,
    rerun: bool,
    command: str,
    status_line: StatusLine = lambda _: nullcontext(lambda _: None),
) -> Iterator[int]:
    """Make the runs, and keep the folder for the report. Gives how many `rerun` did not get to."""
    # Before anything is downloaded or loaded; but a new folder is made only for a sound plan.
    if existed := out.exists():
        runner.prepare(out)
    with status_line("loading the instances") as show, Library(data, show) as library:
        plan = make_plan(suites, overrides, library)
    if not existed:
        runner.prepare(out)
    with store.locked(out), ExitStack() as until_reported:
        with status_line("starting") as show, open_pool(jobs, scheduler) as pool:
            # Schedulers often send their signal twice, and the second must not cost the report.
            until_reported.enter_context(ctrl_c_held())
            not_rerun = runner.run_campaign(plan, pool, out, command=command, rerun=rerun, show=show)
        yield not_rerun


def _named(items: Any) -> list[tuple[str, Any]]:
    """From a mapping, a list or one item."""
    if isinstance(items, Mapping):
        return [(str(name), item) for name, item in items.items()]
    is_list = isinstance(items, Iterable) and not isinstance(items, str)
    return [(f"model-{number}", item) for number, item in enumerate(items if is_list else [items], 1)]


def _suite_of(name: str, source: Any, allow_commands: bool) -> Suite:
    if isinstance(source, Model):
        return Suite([Entry(name, "models", Shipped.of(name, source))])
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"an instance is a suite, a file or a Model, not a {type(source).__name__}")
    return suite_of(os.fspath(source), allow_commands=allow_commands)
