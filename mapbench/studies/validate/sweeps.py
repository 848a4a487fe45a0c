"""Runs of 2n ln n steps over a grid of (φ, K), each setting beside what is proved for it."""

import dataclasses
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mapbench import theory
from mapbench.bench.instances import Instance
from mapbench.bench.jobs import Job
from mapbench.errors import MapbenchError
from mapbench.graphs import ball_sizes, estimate_growth
from mapbench.model import Model
from mapbench.records.record import NoResult, Record, has_result
from mapbench.result import StopReason
from mapbench.solvers.local.loc import Loc
from mapbench.studies import starts
from mapbench.studies.intervals import ALARM_CONFIDENCE, mean_interval, refutes_mean
from mapbench.studies.lab import Lab
from mapbench.studies.vacuity import vacuity
from mapbench.studies.validate.runs import (
    TRIVIAL,
    Measure,
    Start,
    loc_job,
    model_facts,
    scored,
    single_site_jobs,
    trivial_gaps,
)
from mapbench.theory.views import ball_graph

BALL_MEMORY_MB = 16
"""For the tables of one ball, which then takes milliseconds at most."""
SAMPLED_CENTRES = 200
NO_GUARANTEE = "yes: no guarantee"


@dataclass(frozen=True)
class Subject:
    instance: Instance
    phis: Sequence[float]
    radii: Sequence[int]
    runs: int
    start: Start = starts.uniformly_random
    further: Measure | None = None
    tags: Mapping[str, Any] = field(default_factory=dict)
    """Further columns for its rows."""
    instance_hash: str | None = None


class Sweep(NamedTuple):
    models: pd.DataFrame
    points: pd.DataFrame
    """A row for each model, φ and K."""
    runs: pd.DataFrame


def experiment(lab: Lab, subjects: Sequence[Subject], time_limit: float) -> Sweep:
    """`time_limit` is for each proof and run. A setting whose first run meets it gets no more."""
    facts: list[Record] = []
    first: list[Job] = []
    repeats: dict[int, list[Job]] = {}
    for subject in subjects:
        lab.show(f"measuring {subject.instance.name}")
        instance, model = subject.instance, subject.instance.load()
        growth = estimate_growth(ball_graph(model))
        facts.append(
            model_facts(instance.name, model) | {"rho": growth.rho, "C": growth.C, "C_exact": growth.exact}
        )
        limits: dict[str, Any] = {"time_limit": time_limit, "instance_hash": subject.instance_hash}
        trivial = single_site_jobs(instance, theory.iterations(model.num_variables), subject.start)
        first += [dataclasses.replace(job, **limits) for job in (Job(instance, "auto"), *trivial)]
        # At least two variables at a time, however many labels they have.
        memory_mb = min(1e6, max(BALL_MEMORY_MB, 32 * int(model.cardinalities.max(initial=1)) ** 2 / 2**20))
        for phi, K in itertools.product(subject.phis, subject.radii):
            solver = Loc(phi=phi, K=K, too_wide="refuse", memory_mb=memory_mb, skip=True, record=True)
            pilot, *repeats[len(first)] = (
                dataclasses.replace(
                    loc_job(instance, solver, seed, subject.further, subject.start, phi=phi, K=K), **limits
                )
                for seed in range(subject.runs)
            )
            first.append(pilot)
    records = _whole_or_shrunk(lab, "optima and first runs", first)
    if not any(has_result(records[index]) for index in repeats):
        raise MapbenchError(f"{records[-1]['instance']}: {records[-1]['note']}")
    rest = [job for index, jobs in repeats.items() if _ended(records[index]) for job in jobs]
    records += _whole_or_shrunk(lab, "sweep", rest)

    models, runs = scored(lab, [record for record in records if has_result(record)], facts)
    lost = {
        (one["instance"], one.get("phi"), one.get("K")): one["note"] for one in records if not has_result(one)
    }
    rows = []
    for subject, row in zip(subjects, models.itertuples(), strict=True):
        lab.show(f"guarantees for {row.instance}")
        rows += _points(subject, row, runs[runs["instance"] == row.instance], lost)
    return Sweep(models, pd.DataFrame(rows), runs)


def _whole_or_shrunk(lab: Lab, title: str, jobs: Sequence[Job]) -> list[Record]:
    """Whole balls are tried first, as the solver searches harder for an order when it may not shrink."""
    records = lab.records(title, jobs, may_fail=True)
    retries = {
        index: dataclasses.replace(job, solver=dataclasses.replace(job.solver, too_wide="shrink"))
        for index, job in enumerate(jobs)
        if isinstance(job.solver, Loc) and records[index]["status"] == NoResult.UNSUPPORTED
    }
    again = dict(
        zip(retries, lab.records(f"{title}, shrunk", list(retries.values()), may_fail=True), strict=True)
    )
    return [again.get(index, record) for index, record in enumerate(records)]


def _ended(record: Record) -> bool:
    return has_result(record) and record["stop_reason"] != StopReason.TIME_LIMIT


def _points(subject: Subject, facts: Any, runs: pd.DataFrame, lost: Mapping[Any, str]) -> list[Record]:
    model = subject.instance.load()
    graph, rows = ball_graph(model), []
    centres = np.random.default_rng(0).permutation(graph.num_nodes)[:SAMPLED_CENTRES].tolist()
    layers = np.zeros(graph.num_nodes)
    for centre in centres:
        sizes = np.diff(ball_sizes(graph, centre))
        layers[: len(sizes)] += sizes / len(centres)
    for phi, K in itertools.product(subject.phis, subject.radii):
        group = runs[(runs["phi"] == phi) & (runs["K"] == K)] if len(runs) else runs
        row = {
            "instance": facts.instance,
            **subject.tags,
            "n": facts.n,
            "phi": phi,
            "K": K,
            "runs": len(group),
        }
        row |= _BLANK | {f"{column}_error": getattr(facts, f"{column}_error") for column in TRIVIAL.values()}
        row["mean_ball"] = float(theory.RadiusLaw(phi=phi, K=K).survival(np.arange(len(layers))) @ layers)
        if len(group):
            row |= _errors(facts, group)
        departures = [lost[key]] if (key := (facts.instance, phi, K)) in lost else _departures(group)
        if not departures and group["boundary_share"].notna().all():
            row |= _boundary(model, phi, K, group)
        row["note"] = "; ".join(filter(None, [*departures, _unproved(facts, group)]))
        if not row["note"]:
            row |= _guarantee(model, facts, phi, K, group)
        rows.append(row)
    return rows


_BLANK: Record = dict.fromkeys(
    [
        *(
            "mean_error",
            "low",
            "high",
            "least_error",
            "mean_gap",
            "feasible_runs",
            "largest_share",
            "seconds",
        ),
        *("guarantee", "paper_guarantee", "boundary", "boundary_exact", "boundary_allowed"),
    ],
    math.nan,
) | {"vacuous": NO_GUARANTEE, "guarantee_shown": False, "guarantee_refuted": False, "boundary_refuted": False}


def _errors(facts: Any, group: pd.DataFrame) -> Record:
    feasible = group[group["energy"] < math.inf]
    found = {
        "feasible_runs": len(feasible),
        "largest_share": group["largest_share"].max(),
        "seconds": group["seconds"].median(),
        "mean_error": feasible["error"].mean(),
        "least_error": feasible["least_error"].mean(),
        "mean_gap": feasible["gap"].mean(),
    }
    if len(feasible) > 1:
        _, low, high = mean_interval(feasible["error"])
        found |= {"low": max(0.0, low), "high": high}
    return found


def _departures(group: pd.DataFrame) -> list[str]:
    """Why these runs are not the LOC-ALGO that Lemma 4 speaks of, if they are not."""
    reasons = {
        "stopped by the time limit": (group["stop_reason"] == StopReason.TIME_LIMIT).any(),
        "balls too wide were shrunk": group["shrunk"].any(),
    }
    return [reason for reason, applies in reasons.items() if applies]


def _unproved(facts: Any, group: pd.DataFrame) -> str:
    """Why no bound on the mean gap applies to whole runs on this model, if none does."""
    if facts.lower == math.inf:
        return "the model is infeasible"
    if (infeasible := int((group["energy"] == math.inf).sum())) > 0:
        return f"{infeasible} of {len(group)} runs ended infeasible"
    if not facts.pairwise:
        return "a factor has more than two variables"
    return "an edge has a forbidden entry" if facts.total_range == math.inf else ""


def _boundary(model: Model, phi: float, K: int, group: pd.DataFrame) -> Record:
    graph = ball_graph(model)
    exact = theory.boundary_probability(graph, phi, K).mean()
    mean, _, high = mean_interval(group["boundary_share"], ALARM_CONFIDENCE)
    # Student's interval cannot see an outcome that no run had. As in Bernstein's inequality, it is widened
    # by the share of the edges that one ball can change.
    degrees = np.sort(np.diff(graph.start))
    one_ball = min(1, 2 * degrees[::-1][: max(1, int(group["largest_region"].max()))].sum() / degrees.sum())
    allowed = high - mean - one_ball * math.log((1 - ALARM_CONFIDENCE) / 2) / len(group)
    found = {"boundary": mean, "boundary_exact": exact, "boundary_allowed": allowed}
    return found | {"boundary_refuted": abs(mean - exact) > allowed}


def _guarantee(model: Model, facts: Any, phi: float, K: int, group: pd.DataFrame) -> Record:
    bounds, covered = theory.expected_gap(model, phi, K), group[group["lemma3_paper"] < math.inf]
    bound = bounds.given_covered

    def as_share(gap: float) -> float:
        return gap / facts.least_best if facts.least_best > 0 else math.nan

    return {
        "guarantee": as_share(bound),
        "paper_guarantee": as_share(bounds.paper) if bounds.paper >= bound else math.nan,
        "guarantee_shown": len(covered) > 0 and mean_interval(covered["gap"]).high <= bound,
        "guarantee_refuted": refutes_mean(covered["least_gap"], bound),
        "vacuous": vacuity(group["largest_share"].max(), trivial_gaps(facts), bound),
    }
