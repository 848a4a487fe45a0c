"""The paper's printed table, and how far each reading lies from it."""

import numpy as np
import pandas as pd
from scipy import special

from mapbench.studies.reproduce.readings import READINGS
from mapbench.studies.reproduce.trials import PAPER_TRIALS, RADII
from mapbench.studies.vacuity import vacuity

PRINTED = {
    "10×10": (0.219734, 0.016032, 0.001539),
    "30×10": (0.205429, 0.019145, 0.002616),
    "100×10": (0.208446, 0.019305, 0.002445),
}
"""Mean errors for r = 1, 2 and 3. They are compared with, and never feed a run."""
FALSE_REJECTION = 0.01
"""The chance of rejecting the right reading, over all of its cells together."""


def cells(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each reading, r and grid, with z = (mean - printed) / (s·sqrt(1/trials + 1/100)).

    The paper prints no spread. Under the right reading its trials have ours, s. A cell whose
    trials were all equal has no estimate of s, and so no z.
    """
    groups = dict(list(runs.groupby(["procedure", "grid"], sort=False)))
    rows = []
    for reading in READINGS:
        for index, r in enumerate(RADII):
            for grid in runs["grid"].unique():
                group = groups[reading.procedure(r).name, grid]
                errors = group["error"]
                rows.append(
                    {"region": reading.region, "variation": reading.variation, "r": r, "grid": grid}
                    | {"printed": PRINTED[grid][index], "trials": len(errors), "mean": errors.mean()}
                    | {"deviation": errors.std(), "standard_error": errors.sem()}
                    | {"vacuous": vacuity(group["largest_share"].max())}
                )
    frame = pd.DataFrame(rows)
    spread = frame["deviation"] * np.sqrt(1 / frame["trials"] + 1 / PAPER_TRIALS)
    frame["z"] = (frame["mean"] - frame["printed"]) / spread.where(spread > 0)
    frame["limit"] = limit(frame["trials"].min(), len(frame) // len(READINGS))
    return frame


def limit(trials: int, cell_count: int) -> float:
    """The largest |z| that fits: Student's quantile, with Bonferroni's correction."""
    return float(special.stdtrit(trials - 1, 1 - FALSE_REJECTION / (2 * cell_count)))


def by_reading(frame: pd.DataFrame) -> pd.DataFrame:
    """For each reading: how many cells fit, the root mean square of z, and the worst z at each r."""
    rows = []
    for (region, variation), group in frame.groupby(["region", "variation"], sort=False):
        fits = group["z"].abs() <= group["limit"]
        worst = {f"z{r}": max(z.dropna(), key=abs, default=np.nan) for r, z in group.groupby("r")["z"]}
        rows.append(
            {"region": region, "variation": variation, "fitting": fits.sum(), "cells": len(group)}
            | {"rms": np.sqrt((group["z"] ** 2).mean()), **worst}
            | {f"fits{r}": flags.all() for r, flags in fits.groupby(group["r"])}
        )
    return pd.DataFrame(rows)
