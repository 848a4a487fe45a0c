"""From suites and the command line's settings to the runs of a campaign, each with a key."""

import base64
import dataclasses
import hashlib
import json
import os
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from mapbench import api, formats
from mapbench.bench import provenance
from mapbench.bench.downloads import Library, PublicFile
from mapbench.bench.instances import Instance, Stored
from mapbench.bench.jobs import Allowance, Job
from mapbench.bench.own_solvers import is_reference, referenced_class
from mapbench.bench.suites.suite import Contender, Entry, Files, Suite
from mapbench.bench.suites.values import errors_at
from mapbench.errors import InputError
from mapbench.kernels.normal_form import normal_form
from mapbench.model import Model
from mapbench.records.privacy import short_names
from mapbench.records.record import Record
from mapbench.result import Result, json_value
from mapbench.solvers import plugins, registry
from mapbench.solvers.base import Solver
from mapbench.solvers.start import Budget

DEFAULT_SOLVERS = ("loc", "lp", "milp", "cpsat")
MAX_RUNS = 1_000_000

Value = TypeVar("Value")


@dataclass(frozen=True)
class Overrides:
    """Settings that take the place of the suites' own."""

    solvers: Sequence[str | tuple[str | None, Any]] = ()
    """Each by name, or as a label and a name, a class or a configured solver."""
    seeds: Sequence[int] = ()
    time_limit: float | None = None
    threads: int | None = None
    memory_mb: float | None = None


@dataclass(frozen=True)
class CampaignPlan:
    title: str
    need_optimum: bool
    instances: dict[str, Record]
    """By name: what a report needs and no run depends on."""
    jobs: list[Job]
    threads: int | None
    memory_mb: float | None

    def keyed_jobs(self, allowance: Allowance) -> dict[str, Job]:
        """A key changes with anything that could change its run's answer, the machine aside."""
        versions: dict[str, dict[str, str]] = {}
        keyed = {}
        for job in self.jobs:
            label = job.tags["solver"]
            versions[label] = versions.get(label) or provenance.versions(job.method)
            settings = [
                job.tags[name] for name in ("instance_hash", "solver", "method", "options", "time_limit")
            ]
            identity = json.dumps(
                [job.instance.name, job.seed, settings, allowance, versions[label]], sort_keys=True
            )
            key = hashlib.sha256(identity.encode()).hexdigest()[:20]
            keyed[key] = dataclasses.replace(job, tags={**job.tags, "key": key})
        return keyed


def make_plan(suites: Sequence[Suite], overrides: Overrides, library: Library) -> CampaignPlan:
    """Every instance is loaded once, so that a fault in the last shows before the first run."""
    for seed in overrides.seeds or [0]:
        Budget.of(overrides.time_limit, seed, overrides.threads)
    named = _by_label(one for suite in suites for one in suite.contenders)
    chosen = _by_label(_contender(solver, named) for solver in overrides.solvers)
    fallback = named or _by_label(_contender(name, {}) for name in DEFAULT_SOLVERS)
    names = iter(_distinct_names([entry for suite in suites for entry in suite.entries]))
    instances: dict[str, Record] = {}
    jobs: list[Job] = []
    for suite in suites:
        contenders = list((chosen or _by_label(suite.contenders) or fallback).values())
        solvers = [_allowed(one) for one in contenders]
        seeds = list(dict.fromkeys(overrides.seeds or suite.seeds or [0]))
        if len(jobs) + len(suite.entries) * len(contenders) * len(seeds) > MAX_RUNS:
            raise InputError(f"a campaign may have at most {MAX_RUNS:,} runs")
        for entry in suite.entries:
            instance, facts = _loaded(entry, next(names), library)
            instances[instance.name] = {
                "family": entry.group,
                "reference": entry.reference and vars(entry.reference),
            }
            for one, solver in zip(contenders, solvers, strict=True):
                limits = (overrides.time_limit, one.time_limit, entry.time_limit, suite.time_limit)
                seconds = next((limit for limit in limits if limit is not None), api.DEFAULT_TIME_LIMIT)
                tags = facts | {"solver": one.label, **_described(solver), "time_limit": float(seconds)}
                job = Job(instance, solver, 0, seconds, None, _answer, tags, facts["instance_hash"])
                jobs += [dataclasses.replace(job, seed=seed) for seed in seeds]
    return CampaignPlan(
        "; ".join(suite.description for suite in suites if suite.description) or "Benchmark",
        not (chosen or named),
        instances,
        jobs,
        overrides.threads or _agreed("threads", [suite.threads for suite in suites]),
        overrides.memory_mb or _agreed("memory_mb", [suite.memory_mb for suite in suites]),
    )


def _contender(chosen: str | tuple[str | None, Any], named: dict[str, Contender]) -> Contender:
    label, solver = (None, chosen) if isinstance(chosen, str) else chosen
    if isinstance(solver, str) and solver in named:
        return dataclasses.replace(named[solver], label=label or solver)
    if is_reference(solver):
        solver = referenced_class(solver, Path())
    if isinstance(solver, type):
        solver = plugins.checked_class(lambda: solver, solver.__name__).configure({}, solver.__name__)
    solver = registry.configured(solver, {})
    return Contender(label or solver.name, solver)


def _allowed(contender: Contender) -> Solver:
    if contender.solver is None:
        raise InputError(
            f"{contender.place}{contender.label!r} is a command or module, or could name one; "
            "read the suite, and if you trust it add --allow-commands"
        )
    return contender.solver


def _by_label(contenders: Iterable[Contender]) -> dict[str, Contender]:
    labelled: dict[str, Contender] = {}
    for one in contenders:
        if labelled.setdefault(one.label, one) != one:
            raise InputError(
                f"{one.place}two solvers with other settings are called {one.label!r}; give each a label"
            )
    return labelled


def _described(solver: Solver) -> Record:
    options = dataclasses.asdict(solver)
    # Its files are among its versions, and so a campaign may move with its folder.
    options.pop(solver.folder_option or "", None)
    return {"method": solver.name, "options": json.loads(json.dumps(json_value(options), default=repr))}


def _distinct_names(entries: Sequence[Entry]) -> list[str]:
    """Files of one name go by the ends of their paths."""
    uses = Counter(entry.name for entry in entries)
    files = [entry.source.model if isinstance(entry.source, Files) else None for entry in entries]
    paths = {
        index: Path(os.path.abspath(file))
        for index, file in enumerate(files)
        if isinstance(file, Path) and uses[entries[index].name] > 1
    }
    short = short_names(paths.values())
    names = [short[paths[index]] if index in paths else entry.name for index, entry in enumerate(entries)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        place = entries[names.index(name)].place
        raise InputError(f"{place}{count} instances are named {name!r}; give each its own name")
    return names


def _loaded(entry: Entry, name: str, library: Library) -> tuple[Instance, Record]:
    def local(file: Any) -> Any:
        return library.path_of(file) if isinstance(file, PublicFile) else file

    source = entry.source
    with errors_at(entry.place):
        instance: Instance = (
            Stored(name, local(source.model), local(source.evidence), source.format)
            if isinstance(source, Files)
            else source
        )
        model = instance.load()
    if isinstance(source, Files) and isinstance(source.model, Path) and not source.evidence:
        formats.mention_unused_evidence(source.model)
    digest = provenance.instance_hash(model)
    sizes = {"variables": model.num_variables, "factors": model.num_factors}
    return instance, sizes | {"instance_hash": digest, "floor": normal_form(model.unconstrained()).floor}


def _agreed(setting: str, values: Iterable[Value | None]) -> Value | None:
    if len(given := {value for value in values if value is not None}) > 1:
        raise InputError(f"the suites differ in {setting}; choose with --{setting.replace('_', '-')}")
    return next(iter(given), None)


def _answer(model: Model, result: Result) -> Record:
    """Enough for a reader to score the answer again."""
    labels = None
    if result.assignment is not None:
        narrow = np.min_scalar_type(int(model.cardinalities.max(initial=1)) - 1).newbyteorder("<")
        labels = base64.b64encode(zlib.compress(result.assignment.astype(narrow).tobytes(), 1)).decode()
    *steps, last = result.trace
    trace = [*([min(round(seconds, 6), last.seconds), *rest] for seconds, *rest in steps), list(last)]
    return {"trace": np.array(trace, float).tolist(), "assignment": labels}
