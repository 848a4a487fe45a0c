"""How the campaign was run."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from typing import Any

from mapbench.records.campaign import Campaign
from mapbench.records.record import Record, has_result
from mapbench.reporting.comparison.content.cells import solver_cell
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.text_tables import Table
from mapbench.reporting.wording import counted, duration, number, number_span


def overview(comparison: Comparison) -> str:
    records = comparison.campaign.records
    if not records:
        return "No run has finished yet."
    families = counted(len(comparison.families), "family", "families")
    return (
        f"{counted(len(records), 'run')} of {counted(len({r['solver'] for r in records}), 'solver')} on "
        f"{counted(len(comparison.contests), 'instance')} in {families}, with "
        f"{counted(len({r['seed'] for r in records}), 'seed')}. Time limit: {_limits(records)}. "
        f"Finished on {max(record['finished'] for record in records)[:10]}."
    )


def without_results(campaign: Campaign) -> Table:
    missing = (record for record in campaign.records if not has_result(record))
    rows = [
        [solver_cell(solver), status, str(len(group)), group[0]["instance"], group[0]["note"]]
        for (solver, status), group in _grouped(missing, lambda r: (r["solver"], r["status"])).items()
    ]
    note = "Unsupported and not installed count as not taken. The others count as runs with no answer."
    header = ["Solver", "Status", "Runs", "First on", "Note"]
    return Table("Runs without a result", header, rows, note, words=[0, 1, 3, 4])


def solvers(campaign: Campaign) -> Table:
    groups = _grouped(campaign.records, lambda record: record["solver"])
    versions = {
        solver: {pair for r in group for pair in r["versions"].items()} for solver, group in groups.items()
    }
    shared = set.intersection(*versions.values()) if versions else set()
    rows = []
    for solver, group in groups.items():
        options = (
            f"{k}={json.dumps(v, ensure_ascii=False, default=str)}" for k, v in group[0]["options"].items()
        )
        memory = max((record.get("peak_memory_mb") or 0 for record in group), default=0)
        rows.append(
            [
                *(solver_cell(solver), group[0]["method"], ", ".join(options) or "defaults"),
                _packages(versions[solver] - shared) or "-",
                ", ".join(map(str, sorted({record["seed"] for record in group}))),
                _limits(group),
                number_span({record["threads"] for record in group}),
                f"{number(memory)} MB" if memory > 0 else "-",
            ]
        )
    header = ["Solver", "Method", "Options", "Own packages", "Seeds", "Time limit", "Threads", "Peak memory"]
    return Table("Solvers", header, rows, f"All ran with {_packages(shared)}." * bool(shared), words=range(5))


def hardware(campaign: Campaign) -> Table:
    rows = [[*machine, f"{count:,}"] for machine, count in Counter(map(machine_of, campaign.records)).items()]
    return Table("Hardware", ["Processor", "System", "Cores", "Memory", "Runs"], rows, words=[0, 1])


def machine_of(record: Record) -> tuple[str, ...]:
    machine = record["hardware"]
    return machine["cpu"], machine["system"], str(machine["cores"]), f"{machine['memory_gb']:.3g} GB"


def _packages(versions: set[tuple[str, str]]) -> str:
    return ", ".join(sorted(f"{name} {version}" for name, version in versions))


def _limits(records: Iterable[Record]) -> str:
    limits = {record["time_limit"] for record in records}
    return number_span(limits, lambda seconds: duration(seconds) if seconds < math.inf else "none")


def _grouped(records: Iterable[Record], key: Callable[[Record], Any]) -> dict[Any, list[Record]]:
    groups = defaultdict(list)
    for record in records:
        groups[key(record)].append(record)
    return groups
