"""Runs a study's jobs, and keeps the tally of the checks that must hold."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from mapbench.bench.batches import run_here, run_in_pool
from mapbench.bench.jobs import Job
from mapbench.bench.pools import WorkerPool
from mapbench.errors import MapbenchError, UnsupportedModelError
from mapbench.records import checks
from mapbench.records.record import NoResult, Record, has_result
from mapbench.solvers.local.loc import Loc

PAPER = 'Jung, Kohli and Shah, "Local Rules for Global MAP: When Do They Work?" (NIPS 2009)'


def loc(**settings: Any) -> Loc:
    """LOC-ALGO as the paper has it, whatever the solver's defaults: no region is ever shrunk."""
    settings.setdefault("record", False)
    return Loc(too_wide="exact", memory_mb=64, skip=True, **settings)


@dataclass
class Lab:
    pool: WorkerPool | None = None
    """None keeps every job in this process."""
    show: Callable[[str], None] = lambda _: None
    checks: int = 0
    failures: list[str] = field(default_factory=list)

    def require(self, holds: Iterable[bool], statement: str) -> bool:
        """Count one check for each of `holds`, and return whether all passed."""
        outcomes = [bool(outcome) for outcome in holds]
        self.checks += len(outcomes)
        if not all(outcomes):
            self.failures.append(f"{statement}: false in {outcomes.count(False)} of {len(outcomes)} cases")
        return all(outcomes)

    def run(self, title: str, jobs: Sequence[Job], *, alone: bool = False) -> pd.DataFrame:
        return self.checked(self.records(title, jobs, alone=alone))

    def records(
        self, title: str, jobs: Sequence[Job], *, alone: bool = False, may_fail: bool = False
    ) -> list[Record]:
        """A job without a result ends the study, unless `may_fail`.

        `alone` keeps them in this process: for timings, and for work too short to pay for starting others.
        """

        def show(done: int) -> None:
            self.show(f"{title}: {done}/{len(jobs)}")

        pool = self.pool if jobs and not alone else None
        records = run_in_pool(jobs, pool, show) if pool else run_here(jobs, show)
        lost = [record for record in records if not has_result(record)]
        if lost and not may_fail:
            error = UnsupportedModelError if lost[0]["status"] == NoResult.UNSUPPORTED else MapbenchError
            raise error(f"{lost[0]['instance']}: {lost[0]['note']}")
        return records

    def checked(self, records: Sequence[Record]) -> pd.DataFrame:
        """The records, cross-checked, each with the `optimum` proved for its instance or NaN."""
        by_instance: dict[str, list[Record]] = defaultdict(list)
        for record in records:
            by_instance[record["instance"]].append(record)
        for name, group in by_instance.items():
            # To find no assignment is no fault, and leaves nothing to check.
            if any(record["status"] != "unknown" for record in group):
                self.checks += 1
                self.failures += [f"{name}: {why}" for why in checks.failures(group, need_optimum=True)[:1]]
            optimum = checks.proved_optimum(group)
            for record in group:
                record["optimum"] = optimum
        return pd.DataFrame(records)


def excess(records: pd.DataFrame) -> pd.Series:
    """H* - H for each run, and exactly 0 where only rounding separates them."""
    distance = records["energy"] - records["optimum"]
    return distance.mask(distance.abs() <= records["tolerance"], 0.0)
