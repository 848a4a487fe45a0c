"""Lemma 1 and Theorem 1 at the theorem's own φ, K and iteration count."""

import math
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mapbench import theory
from mapbench.bench.jobs import Job
from mapbench.graphs import growth_constant
from mapbench.model import Model
from mapbench.records.record import Record
from mapbench.result import Result
from mapbench.studies.intervals import (
    ALARM_CONFIDENCE,
    mean_interval,
    rate_interval,
    refutes_mean,
    share_ceiling,
)
from mapbench.studies.lab import Lab, loc
from mapbench.studies.starts import uniformly_random
from mapbench.studies.vacuity import vacuity
from mapbench.studies.validate.plan import TheoremCase
from mapbench.studies.validate.runs import TRIVIAL, loc_job, model_facts, scored, single_site_jobs

_LONGER = 4


class _Setting(NamedTuple):
    case: TheoremCase
    facts: Record
    steps: int
    short_steps: int


def experiment(lab: Lab, cases: tuple[TheoremCase, ...]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for each case, and the runs.

    A shorter run is the start of a longer one with its seed. So each run is made again, ever longer, until
    it is at the optimum or has the theorem's length; the solver is never told the optimum.
    """
    settings = [_setting(case) for case in cases]
    trivial = [job for one in settings for job in single_site_jobs(one.case.instance, one.steps)]
    exact = [Job(case.instance, "elimination", time_limit=None) for case in cases]
    records = lab.records("optima and single-site updates", exact + trivial)
    optima = {record["instance"]: record["energy"] for record in records[: len(exact)]}
    small = [Job(case.instance, loc(radius=(2,)), 0, None, uniformly_random) for case in cases]
    for one, run in zip(settings, lab.records("radius 2", small), strict=True):
        one.facts["radius_2_energy"] = run["energy"]
    pending, stage = [(one, seed) for one in settings for seed in range(one.case.full_runs)], 0
    while pending:
        jobs = [_job(one, seed, stage, optima[one.case.instance.name]) for one, seed in pending]
        made = lab.records(f"Theorem 1, round {stage + 1}", jobs)
        for (one, _), run in zip(pending, made, strict=True):
            at_optimum = run["energy"] <= optima[run["instance"]] + run["tolerance"]
            run["full"] = at_optimum or run["iterations"] >= one.steps
        pending = [task for task, run in zip(pending, made, strict=True) if not run["full"]]
        records, stage = records + made, stage + 1

    models, runs = scored(lab, records, [one.facts for one in settings])
    lab.require(models["proved"], "elimination proves the optimum")
    rows = pd.DataFrame(_row(one, runs[runs["instance"] == one.case.instance.name]) for one in settings)
    lab.require(rows["least_C"] <= rows["C"], "the graph has the growth that the theorem is given")
    lab.require(rows["proved_error"] <= rows["epsilon"], "the exact expected-gap bound is at most ε·H*")
    lab.require(~rows["theorem_refuted"], "Theorem 1")
    lab.require(~rows["lemma_refuted"], "Lemma 1")
    return rows, runs[runs["full"].astype(bool)]


def _setting(case: TheoremCase) -> _Setting:
    model = case.instance.load()
    n, (phi, K) = model.num_variables, theory.parameters(case.epsilon, *case.growth)
    facts = model_facts(case.instance.name, model) | {
        "least_C": growth_constant(model, case.growth.rho),
        "proved_gap": theory.expected_gap(model, phi, K).given_covered,
        "truncation": theory.truncation_term(model, phi, K).max(),
    }
    return _Setting(case, facts, theory.iterations(n, "theorem", case.delta), math.ceil(2 * phi * n))


def _job(setting: _Setting, seed: int, stage: int, optimum: float) -> Job:
    case, steps = setting.case, min(setting.steps, setting.short_steps * _LONGER**stage)
    solver = loc(epsilon=case.epsilon, **case.growth._asdict(), iterations=steps, record=True)
    at_epsilon = optimum + case.epsilon * (setting.facts["shift"] - optimum)
    return loc_job(case.instance, solver, seed, partial(_milestones, at_epsilon), stage=stage)


def _milestones(at_epsilon: float, model: Model, result: Result) -> dict[str, Any]:
    energies = result.details["record"]["energies"]
    at_lemma = energies[min(theory.iterations(model.num_variables, "lemma"), len(energies) - 1)]
    return {
        "gain_after_lemma": at_lemma - energies[-1],
        "steps_to_epsilon": np.argmax(energies <= at_epsilon) if energies[-1] <= at_epsilon else math.nan,
        "last_gain": np.argmax(energies <= energies[-1]),
    }


def _row(setting: _Setting, runs: pd.DataFrame) -> dict[str, Any]:
    case, first, share = setting.case, runs.iloc[0], runs["largest_share"].max()
    full, short = runs[runs["full"].astype(bool)], runs[runs["stage"] == 0]
    trivial = {name: first[f"{column}_error"] for name, column in TRIVIAL.items()}
    at_lemma = full["error"] + full["gain_after_lemma"] / first["best"]
    met = full["error"] <= 2 * case.epsilon
    intervals = {
        "short_error": mean_interval(short["error"]),
        "short_success": rate_interval(short["error"] <= 2 * case.epsilon),
        "success": rate_interval(met),
    }
    return {
        "instance": case.instance.name,
        "n": first["n"],
        **case.growth._asdict(),
        "least_C": first["least_C"],
        "epsilon": case.epsilon,
        "delta": case.delta,
        **theory.parameters(case.epsilon, *case.growth)._asdict(),
        "iterations": setting.steps,
        "largest_share": share,
        "random_error": first["random_error"],
        "lemma_vacuous": vacuity(share, trivial, case.epsilon),
        "theorem_vacuous": vacuity(share, trivial, 2 * case.epsilon),
        "proved_error": first["proved_gap"] / first["best"],
        "full_runs": len(full),
        "lemma_error": at_lemma.mean(),
        "worst_error": full["error"].max(),
        "steps_to_epsilon": full["steps_to_epsilon"].max(skipna=False),
        "short_runs": len(short),
        "short_iterations": int(short["iterations"].max()),
        **{f"{name}_{end}": value for name, one in intervals.items() for end, value in one._asdict().items()},
        "constant_error": first["constant_error"],
        "single_site_error": first["single_site_error"],
        "radius_2_error": max(0, first["radius_2_energy"] - first["upper"]) / first["best"],
        "lemma_error_high": share_ceiling(at_lemma),
        "at_optimum": int((full["error"] == 0).sum()),
        "last_gain": int(full["last_gain"].max()),
        "truncation": first["truncation"],
        "theorem_refuted": rate_interval(met, ALARM_CONFIDENCE).high < 1 - case.delta - 1 / first["n"],
        "lemma_refuted": refutes_mean(at_lemma, case.epsilon),
    }
