"""One trial of either experiment: its jobs, its errors, and the check on its optimum."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from mapbench import theory
from mapbench.bench.instances import Generated
from mapbench.bench.jobs import Job
from mapbench.errors import OptionError
from mapbench.model import Model
from mapbench.reporting.report import Section
from mapbench.reporting.wording import count_of, listed
from mapbench.result import Result
from mapbench.studies.lab import Lab, excess
from mapbench.studies.reproduce import readings
from mapbench.studies.reproduce.readings import Procedure

PAPER_TRIALS = 100
RADII = (1, 2, 3)
_MOST_TRIALS = 1000
"""Beyond it, two cells would share seeds."""
Shape = tuple[int, int]


@dataclass(frozen=True)
class Plan:
    trials: int = PAPER_TRIALS
    cross_checked: int = 1
    """The first so many trials of each grid and α are also solved by MILP; with spins, of the first grid."""
    table_grids: tuple[Shape, ...] = ((10, 10), (30, 10), (100, 10))
    figure_grids: tuple[Shape, ...] = ((10, 10), (100, 10))
    alphas: tuple[float, ...] = (0.125, 0.25, 0.5, 1, 2, 4, 8, 16, 32, 64)

    def __post_init__(self) -> None:
        if not 2 <= self.trials <= _MOST_TRIALS:
            raise OptionError(f"trials must be from 2 to {_MOST_TRIALS:,}, not {self.trials}")
        if not self.alphas or min(self.alphas) <= 0:
            raise OptionError("alphas needs at least one value, and each must be above 0")
        for name in ("table_grids", "figure_grids"):
            printed = getattr(Plan, name)
            if not getattr(self, name) or not set(map(tuple, getattr(self, name))) <= set(printed):
                raise OptionError(f"{name} must be among the paper's: {listed(map(grid_name, printed))}")


FULL = Plan(cross_checked=2)
QUICK = Plan(
    trials=10, table_grids=((10, 10), (30, 10)), figure_grids=((10, 10),), alphas=(0.25, 1, 4, 16, 64)
)


def grid_name(shape: Shape) -> str:
    return "×".join(map(str, shape))


def reference_jobs(instance: Generated, cross_check: bool, tags: Mapping[str, Any]) -> list[Job]:
    exact = [Job(instance, "elimination", time_limit=None, measure=_baselines, tags=tags)]
    return exact + [Job(instance, "milp", time_limit=None, tags=tags)] * cross_check


def loc_jobs(instance: Generated, procedures: Iterable[Procedure], tags: Mapping[str, Any]) -> list[Job]:
    nodes = math.prod(instance.parameters["shape"])
    return [
        Job(
            instance,
            readings.solver(procedure, nodes),
            seed=instance.seed,
            time_limit=None,
            start=readings.STARTS[procedure.start],
            measure=_largest_share,
            tags={**tags, "procedure": procedure.name},
        )
        for procedure in procedures
    ]


def _baselines(model: Model, result: Result) -> dict[str, float]:
    return {"shift": theory.shift(model), "random_energy": theory.random_energy(model)}


def _largest_share(model: Model, result: Result) -> dict[str, float]:
    return {"largest_share": result.details["largest_region"] / model.num_variables}


def scored(records: pd.DataFrame) -> pd.DataFrame:
    """LOC-ALGO's runs with the paper's error, the error on shifted potentials, and a random guess's."""
    baselines = records.groupby("instance")[["shift", "random_energy"]].transform("first")
    best = -records["optimum"]
    return records.assign(
        error=excess(records) / best,
        shifted_error=excess(records) / (baselines["shift"] + best),
        random_error=(baselines["random_energy"] + best) / best,
    )[records["solver"] == "loc"]


def optima_section(lab: Lab, experiments: Sequence[pd.DataFrame]) -> Section:
    records = pd.concat(experiments, ignore_index=True)
    reached = (records["status"] == "optimal") & (excess(records) == 0)
    by_elimination, by_milp = (reached[records["solver"] == name] for name in ("elimination", "milp"))
    lab.require(by_elimination, "elimination proves the optimum")
    lab.require(by_milp, "MILP proves the same optimum as elimination")
    text = (
        f"Dynamic programming (variable elimination) proved the optimum of {count_of(by_elimination)} "
        "instances. On a sample from every grid and α (with ±1 spins, of the first grid), MILP proved the "
        f"same value in {count_of(by_milp)}. The energy and lower bound of each of the "
        f"{(records['solver'] == 'loc').sum():,} runs of LOC-ALGO were checked against the optimum."
    )
    return Section("The exact optima", [text])
