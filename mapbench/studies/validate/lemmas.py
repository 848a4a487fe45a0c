"""Lemmas 2, 3 and 5: inequalities that must hold for every model and every run."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from mapbench.bench.jobs import Job
from mapbench.model import Model
from mapbench.reporting.report import Finding, Section, Table
from mapbench.reporting.wording import count_of, number, percent
from mapbench.result import Result
from mapbench.studies.lab import Lab
from mapbench.studies.vacuity import NOT_VACUOUS, vacuity
from mapbench.studies.validate.plan import Plan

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


def _judged(lab: Lab, name: str, unit: str, left: pd.Series, right: pd.Series) -> dict[str, object]:
    """A row on left <= right: whether it holds, and how close it comes."""
    holds = left <= right * (1 + 1e-9)
    ratio = (left / right)[right > 0]
    row = {"inequality": name, "unit": unit, "cases": len(holds), "violations": int((~holds).sum())}
    lab.require(holds, name)
    return row | {"largest_ratio": ratio.max(), "median_ratio": ratio.median()}


def section(lab: Lab, plan: Plan, runs: pd.DataFrame) -> Section:
    pairs, covered = _lemma2(lab, plan), runs[runs["lemma3_paper"] < math.inf]
    models = runs.drop_duplicates("instance")
    degree, gap = models["max_degree"] + 1, covered["gap"]
    rows = pd.DataFrame(
        [
            _judged(lab, "Lemma 2: loss ≤ 2·Σ D", "pairs of models", pairs["left"], pairs["right"]),
            _judged(lab, "Lemma 3: gap ≤ 5·Σ range on B", "runs", gap, covered["lemma3_paper"]),
            _judged(
                lab,
                "Lemma 3 sharpened: gap ≤ Σ mixed difference on B",
                "runs",
                gap,
                covered["lemma3_sharpened"],
            ),
            _judged(
                lab, "Lemma 5: Σ range ≤ (d + 1)·H*", "models", models["total_range"], degree * models["best"]
            ),
        ]
    )

    def vacuous(bound: str) -> str:
        labels = map(
            vacuity, covered["largest_share"], covered["random_error"], covered[bound] / covered["best"]
        )
        return f" Vacuous in {count_of(label != NOT_VACUOUS for label in labels)}."

    remarks = [
        "",
        vacuous("lemma3_paper"),
        vacuous("lemma3_sharpened"),
        f" Without the shift it fails for {count_of(models['total_range'] > degree * -models['optimum'])}.",
    ]
    findings = [
        Finding(
            row.inequality,
            "FAILS" if row.violations else "holds" if row.cases else "says nothing",
            f"{row.violations:,} violations in {row.cases:,} {row.unit}; the closest reaches "
            f"{percent(row.largest_ratio)} of the bound.{remark}",
        )
        for row, remark in zip(rows.itertuples(), remarks, strict=True)
    ]
    text = (
        "Lemma 2 is tested by brute force on random triangles whose node potentials move by ±D. Lemma 3 is "
        "tested on every run whose optimum is known and whose balls covered the graph, and Lemma 5 on each "
        "of their models, with d the largest degree. A ratio is the left side over the right."
    )
    table = pd.DataFrame({"Inequality": rows["inequality"], "Cases": rows["cases"].map("{:,}".format)})
    table[["Median ratio", "Largest ratio"]] = rows[["median_ratio", "largest_ratio"]].map(number)
    return Section("Lemmas 2, 3 and 5", [text, Table.of(table, "Ratios")], findings, {"lemmas": rows})
