"""The numbers behind the report, as CSV tables. Names are only ever cells, never column headings."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from mapbench.reporting.comparison.content.per_instance import authority
from mapbench.reporting.comparison.measures.contest import MEASURES, TIMES
from mapbench.reporting.comparison.measures.whole_campaign import Comparison

Rows = Iterator[list[Any]]
_ESTIMATED = (*MEASURES, "score_where_taken")


def _ranking(comparison: Comparison) -> Rows:
    groups = [("all", "", comparison.overall, comparison.contests)]
    groups += [("family", f, comparison.by_family[f], c) for f, c in comparison.families.items()]
    for scope, family, ranking, contests in groups:
        for place, s in ranking:
            numbers = (_rounded(number) for measure in _ESTIMATED for number in s.estimates[measure])
            yield [scope, family, place, s.solver, len(contests), s.taken, s.failed, *numbers]


def _references(comparison: Comparison) -> Rows:
    for contest in comparison.contests:
        reference, known = contest.reference, contest.reference.published or {}
        facts = (contest.records[0][field] for field in ("variables", "factors", "instance_hash", "floor"))
        yield [
            *(contest.name, contest.family, *facts, reference.energy, reference.standing, authority(contest)),
            *(known.get(field) for field in ("energy", "tolerance", "source")),
            reference.against_published,
        ]


def _measures(comparison: Comparison) -> Rows:
    for contest in comparison.contests:
        for solver, runs in contest.runs.items():
            for run, values in zip(runs, contest.values[solver].tolist(), strict=True):
                numbers = map(_rounded, (*values[: -len(TIMES)], run.to_target, run.to_proof))
                head = (contest.name, contest.family, solver, run.record["seed"])
                yield [*head, run.energies[-1], run.bounds[-1], run.refuted, run.overran, *numbers]


def _head_to_head(comparison: Comparison) -> Rows:
    met, on_energy, on_speed = comparison.duels
    for a in comparison.ranked:
        for b in comparison.ranked:
            if a != b:
                yield [a, b, met[a, b], on_energy[a, b], on_energy[b, a], on_speed[a, b], on_speed[b, a]]


def _rounded(number: float) -> float:
    return float(f"{number:.9g}") if math.isfinite(number) else number


_TABLES = {
    "ranking.csv": (
        _ranking,
        "scope family place solver instances taken failed_runs "
        + " ".join(f"{measure} {measure}_low {measure}_high" for measure in _ESTIMATED),
    ),
    "references.csv": (
        _references,
        "instance family variables factors instance_hash floor reference standing by "
        "published published_tolerance published_source against_published",
    ),
    "measures.csv": (
        _measures,
        "instance family solver seed energy lower_bound refuted late " + " ".join(MEASURES),
    ),
    "head-to-head.csv": (
        _head_to_head,
        "solver rival both_took energy_wins energy_losses speed_wins speed_losses",
    ),
}
NAMES = tuple(_TABLES)


def frames(comparison: Comparison) -> dict[str, pd.DataFrame]:
    return {
        name: pd.DataFrame(rows(comparison), columns=columns.split())
        for name, (rows, columns) in _TABLES.items()
    }
