"""Lemmas 2, 3 and 5: inequalities that must hold for every model and every run."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from mapbench.bench.jobs import Job
from mapbench.model import Model
from mapbench.reporting.report import Finding, Section
from mapbench.reporting.wording import count_of, counted, percent
from mapbench.result import Result
from mapbench.studies.lab import Lab
from mapbench.studies.validate import properties
from mapbench.studies.validate.plan import Plan
from mapbench.studies.validate.verdicts import verdict

_TRIANGLE = ((0, 1), (1, 2), (0, 2))
_LABELS = 3


@dataclass(frozen=True)
class Perturbed:
    """A random triangle. If `changed`, the costs of one to three nodes each move by their own ±D_i."""

    seed: int
    changed: bool

    @property
    def name(self) -> str:
        return f"triangle {self.seed}{', changed' * self.changed}"

    def _draw(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rng = np.random.default_rng(self.seed)
        distances = rng.random((3, 1)) * (np.arange(3)[:, None] <= self.seed % 3)
        change = distances * rng.choice([-1, 1], (3, _LABELS))
        return rng.random((3, _LABELS)), rng.random((3, _LABELS, _LABELS)), change

    def total_change(self) -> float:
        return float(np.abs(self._draw()[2]).max(axis=1).sum())

    def load(self) -> Model:
        unary, pairwise, change = self._draw()
        return Model.from_costs(unary + change * self.changed, _TRIANGLE, pairwise)


def _on_original(original: Perturbed, model: Model, result: Result) -> dict[str, float]:
    assert result.assignment is not None
    return {"on_original": original.load().energy(result.assignment), "change": original.total_change()}


def _lemma2(lab: Lab, plan: Plan) -> pd.DataFrame:
    jobs = [
        Job(
            Perturbed(seed, changed),
            "brute-force",
            time_limit=None,
            measure=partial(_on_original, Perturbed(seed, False)),
        )
        for seed in range(plan.perturbations)
        for changed in (False, True)
    ]
    records = lab.run("Lemma 2", jobs, alone=True)
    original, changed = (records[first::2].reset_index() for first in (0, 1))
    return pd.DataFrame({"left": changed["on_original"] - original["energy"], "right": 2 * changed["change"]})


def _judged(lab: Lab, claim: str, unit: str, left: pd.Series, right: pd.Series, remark: str = "") -> Finding:
    holds = left <= right * (1 + 1e-9)
    lab.require(holds, claim)
    evidence = (
        f"{counted(int((~holds).sum()), 'violation')} in {len(holds):,} {unit}. The closest reaches "
        f"{percent((left / right)[right > 0].max())} of its bound.{remark}"
    )
    return Finding(claim, verdict(~holds, holds), evidence)


def section(lab: Lab, plan: Plan, runs: pd.DataFrame) -> Section:
    pairs, models = _lemma2(lab, plan), runs.drop_duplicates("instance")
    ranges, degree = models["total_range"], models["max_degree"] + 1
    unshifted = f" Without the shift it fails for {count_of(ranges > degree * -models['upper'])}."
    findings = [
        _judged(lab, "Lemma 2: loss ≤ 2·Σ D", "pairs of models", pairs["left"], pairs["right"]),
        properties.within_lemma3(lab, runs, "Lemma 3: gap ≤ 5·Σ range on B", "lemma3_paper"),
        properties.within_sharpened_lemma3(lab, runs),
        _judged(lab, "Lemma 5: Σ range ≤ (d + 1)·H*", "models", ranges, degree * models["best"], unshifted),
    ]
    text = (
        "One violation would fail any of these. Lemma 2 is tested by brute force on triangles with "
        f"{_LABELS} labels and costs from U[0, 1], where the costs of one to three nodes each move by ±D, "
        "with D from U[0, 1]. Lemma 3 is tested on every run at the theorem's parameters, of the sweeps "
        "and of the coverage test whose balls covered the graph; a run is vacuous if its ball is large or a "
        "trivial answer's gap is within that run's bound. Lemma 5 is tested on each of their models, with d "
        "the largest degree."
    )
    return Section("Lemmas 2, 3 and 5", [text], findings)
