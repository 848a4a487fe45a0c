"""The main job's table: each instance's optimum, beside LOC-ALGO's value and the LP bound."""

import math
from collections.abc import Sequence

from mapbench.records import checks
from mapbench.records.campaign import Campaign
from mapbench.records.record import Record, has_result
from mapbench.reporting.text_tables import Table

_LEGEND = (
    "Values are energies. An error is the distance above the optimum, as a share of |optimum|; "
    "the LP gap is the distance below it. Columns ending in s are seconds."
)


def summary(campaign: Campaign) -> Table:
    """One row of text for each instance and seed."""
    groups, failed = campaign.by_instance(), campaign.failures()
    fullest = max(map(len, groups.values()), default=1)
    stopped_early = len(campaign.records) < campaign.planned
    several_seeds = len({record["seed"] for record in campaign.records}) > 1
    rows = []
    for name, group in groups.items():
        short = stopped_early and (len(group) < fullest or campaign.planned % fullest)
        interrupted = any(record.get("stop_reason") == "interrupted" for record in group)
        check = "FAILED" if name in failed else "incomplete" if short or interrupted else "ok"
        optimum = checks.proved_optimum(group)
        for seed in dict.fromkeys(record["seed"] for record in group):
            head = {"instance": name} | ({"seed": str(seed)} if several_seeds else {})
            rows.append(head | _row([r for r in group if r["seed"] == seed], optimum) | {"check": check})
    columns = dict.fromkeys(column for row in rows for column in row if column != "check")
    header = [*columns, "check"]
    texts = [[row.get(column, "-") for column in header] for row in rows]
    return Table("Against the optimum", header, texts, _LEGEND, words=(0, len(columns)))


def _row(records: Sequence[Record], optimum: float) -> dict[str, str]:
    def share(distance: float, tolerance: float) -> str:
        if not math.isfinite(distance):
            return "-"
        if abs(distance) <= tolerance:
            return "0"
        return f"{100 * distance / abs(optimum):.3g}%" if optimum else "-"

    values, errors = {}, {}
    for record in records:
        name, tolerance = record["solver"], record["tolerance"]
        if name == "lp":
            values["LP bound"] = _value(record["lower_bound"], record)
            errors["LP gap"] = share(optimum - record["lower_bound"], tolerance)
        elif name not in checks.EXACT_SOLVERS or math.isnan(optimum) or record["status"] not in checks.PROVED:
            values[name] = _value(record["energy"], record)
            errors[f"{name} error"] = share(record["energy"] - optimum, tolerance)
    shown = "unproved" if math.isnan(optimum) else "infeasible" if optimum == math.inf else f"{optimum:.9g}"
    times = {f"{r['solver']} s": f"{r['seconds']:.3f}" if has_result(r) else "-" for r in records}
    return {"n": str(records[0]["variables"]), "optimum": shown} | values | errors | times


def _value(value: float, record: Record) -> str:
    return f"{value:.9g}" if math.isfinite(value) else record["status"]
