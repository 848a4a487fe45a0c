"""A campaign: a plan's runs, each saved as it ends, and then its report."""

import contextlib
import json
import logging
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from mapbench.bench.jobs import Allowance
from mapbench.bench.plan import CampaignPlan
from mapbench.bench.pools import WorkerPool
from mapbench.errors import FormatError
from mapbench.records import checks
from mapbench.records import saved_runs as store
from mapbench.records.campaign import Campaign
from mapbench.records.record import Record
from mapbench.reporting import comparison
from mapbench.reporting.files import OutputFolder
from mapbench.runtime.interrupts import ctrl_c_held

RESULTS = "results.csv"

_FIRST_COLUMNS = ["instance", "solver", "seed", "energy", "lower_bound", "status", "seconds"]


def prepare(out: Path) -> None:
    """Refuse a folder in which a file of the user's would be replaced."""
    OutputFolder(out, [RESULTS, *comparison.FILES])
    store.require_ours(out)


def run_campaign(
    plan: CampaignPlan, pool: WorkerPool, out: Path, *, command: str, rerun: bool, show: Callable[[str], None]
) -> int:
    """Make the runs that `out` does not hold yet. After Ctrl-C it holds those that were under way too.

    Returns how many saved runs were to be made again and were not.
    """
    allowance = Allowance(plan.threads or _default_threads(pool, out, rerun), plan.memory_mb)
    jobs = plan.keyed_jobs(allowance)
    saved = store.compact(out) & jobs.keys()
    done, to_replace = (set(), saved) if rerun else (saved, set())
    described = {"title": plan.title, "command": command, "need_optimum": plan.need_optimum}
    store.save_plan(
        out, described | {"threads": allowance.threads, "instances": plan.instances, "keys": list(jobs)}
    )
    if done:
        notice = f"{len(done):,} of {len(jobs):,} runs are already saved in {out}; --rerun makes them again."
        logging.getLogger("mapbench").warning(notice)

    def save(_: int, records: list[Record]) -> None:
        for record in records:
            store.append(out, record)
            done.add(record["key"])
            if store.has_ended(record):
                to_replace.discard(record["key"])
            show(f"{len(done)}/{len(jobs)}  {record['solver']} on {record['instance']}: {record['status']}")

    show(f"{len(done)}/{len(jobs)}")
    batches = [[job] for key, job in jobs.items() if key not in done]
    with ctrl_c_held() as ctrl_c, contextlib.suppress(KeyboardInterrupt):
        ctrl_c.in_place(lambda: pool.run(batches, allowance, save))
    store.compact(out)
    return len(to_replace)


def write_outputs(out: Path) -> tuple[Campaign, str]:
    """results.csv and the report, from the saved records alone. The text is the report's summary."""
    campaign = store.load(out)
    if not campaign.records:
        return campaign, ""
    OutputFolder(out, [RESULTS, *comparison.FILES]).write_csv(RESULTS, results(campaign))
    return campaign, comparison.write_report(campaign, out)


def _default_threads(pool: WorkerPool, out: Path, rerun: bool) -> int:
    """A campaign that resumes with fewer jobs keeps its threads, and so its runs."""
    with contextlib.suppress(FormatError):
        return pool.fair_threads if rerun else min(pool.fair_threads, store.saved_plan(out)["threads"])
    return pool.fair_threads


def failures(campaign: Campaign, not_rerun: int) -> list[str]:
    failed = [f"{name}: {why}" for name, reasons in campaign.failures().items() for why in reasons]
    ended = sum(record.get("stop_reason") != "interrupted" for record in campaign.records)
    if ended < campaign.planned:
        failed.append(f"only {ended} of {campaign.planned} runs have ended; repeat the command to resume")
    if not_rerun:
        failed.append(f"{not_rerun} of the saved runs were not made again, and keep their earlier records")
    return failed


def results(campaign: Campaign) -> pd.DataFrame:
    def cell(value: object) -> object:
        return json.dumps(value) if isinstance(value, dict) else value

    rows = [
        {name: cell(value) for name, value in record.items() if name not in ("trace", "assignment")}
        | {"refuted": refutation}
        for group in campaign.by_instance().values()
        for record, refutation in zip(group, checks.refutations(group), strict=True)
    ]
    frame = pd.DataFrame(rows, columns=None if rows else _FIRST_COLUMNS)
    return frame[[*_FIRST_COLUMNS, *sorted(frame.columns.drop(_FIRST_COLUMNS))]]
