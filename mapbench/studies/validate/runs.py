"""What is measured on a model and on a run of LOC-ALGO, and the errors that follow."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from mapbench import theory
from mapbench.bench.instances import Instance
from mapbench.bench.jobs import Job
from mapbench.kernels.normal_form import normal_form
from mapbench.model import Model
from mapbench.model.arrays import Ints
from mapbench.records.checks import PROVED
from mapbench.records.record import Record
from mapbench.result import Result
from mapbench.solvers.local.loc import Loc
from mapbench.studies import starts
from mapbench.studies.lab import Lab, loc
from mapbench.studies.vacuity import SINGLE_SITE_RUNS
from mapbench.theory.views import ball_graph

Measure = Callable[[Model, Result], Mapping[str, Any]]
Start = Callable[[Model, int], Ints]

TRIVIAL = {"random": "random", "constant": "constant", "single-site": "single_site"}
"""Each trivial answer, and how its columns begin."""
_NO_SEARCH: Record = {
    **dict.fromkeys(["iterations", "largest_region", "shrunk"], 0),
    **dict.fromkeys(["all_centres", "rose"], False),
    **dict.fromkeys(["hidden_loss", "boundary_share"], math.nan),
    **dict.fromkeys(["lemma3_paper", "lemma3_sharpened"], math.inf),
}
"""Of a run that ended before its first step: one table forbids everything, or the time was up."""


def model_facts(name: str, model: Model) -> Record:
    """Its graph is the one in which balls grow, without the observed variables."""
    form, graph = normal_form(model), ball_graph(model)
    links = sparse.csr_array(
        (np.ones(len(graph.neighbours)), graph.neighbours, graph.start), 2 * [graph.num_nodes]
    )
    components = sparse.csgraph.connected_components(links, directed=False)[1]
    pairwise = form.graph.is_pairwise
    every_edge = theory.gap_bounds(model, np.arange(graph.num_nodes)).twice_range if pairwise else math.nan
    return {
        "instance": name,
        "n": model.num_variables,
        "edges": len(graph.neighbours) // 2,
        "max_degree": np.diff(graph.start).max(initial=0),
        "largest_component": np.bincount(components).max(initial=1),
        "pairwise": pairwise,
        "total_range": every_edge / 2,
        "shift": theory.shift(model),
        "floor": form.floor,
        "random_energy": theory.random_energy(model),
        "constant_energy": theory.constant_energy(model),
    }


def _run_facts(start: Start, seed: int, further: Measure | None, model: Model, result: Result) -> Record:
    if "record" not in result.details:
        return _NO_SEARCH
    details, record, graph = result.details, result.details["record"], ball_graph(model)
    energies, first = record["energies"], model.energy(start(model, seed))
    bounds = theory.GapBounds(math.inf, math.inf, math.inf)
    if normal_form(model).graph.is_pairwise:
        bounds = theory.gap_bounds(model, record["last_step"])
    # The solver leaves an infeasible ball out of T(v), and Lemma 4 speaks of every ball.
    last_step = record["last_step"]
    if energies[0] == math.inf:
        last_step = theory.last_steps(graph, record["centres"], record["radii"])
    split = theory.boundary(graph, last_step)
    return {
        **{name: details[name] for name in ("iterations", "largest_region", "shrunk")},
        "all_centres": np.bincount(record["centres"], minlength=model.num_variables).all(),
        "rose": bool((energies[1:] > energies[:-1]).any()),
        # The record is summed backwards from the scored end, so a loss that it hides shows at its start.
        "hidden_loss": energies[0] - first if first < math.inf else math.nan,
        "boundary_share": split.mean() if len(split) else math.nan,
        "lemma3_paper": bounds.paper,
        "lemma3_sharpened": bounds.sharpened,
        **(further(model, result) if further else {}),
    }


def loc_job(
    instance: Instance,
    solver: Loc,
    seed: int,
    further: Measure | None = None,
    start: Start = starts.uniformly_random,
    **tags: Any,
) -> Job:
    """From random labels by default, so that the start earns no credit. `solver` must keep its record."""
    return Job(instance, solver, seed, None, start, partial(_run_facts, start, seed, further), tags)


def single_site_jobs(instance: Instance, steps: int, start: Start = starts.uniformly_random) -> list[Job]:
    solver = loc(radius=(1,), iterations=steps)
    return [
        Job(instance, solver, seed, None, start, tags={"solver": "single-site"})
        for seed in range(SINGLE_SITE_RUNS)
    ]


def share(gap: pd.Series, best: pd.Series) -> pd.Series:
    """gap / H*, where a gap of 0 is no error even if H* is 0."""
    return (gap / best).mask(gap == 0, 0.0)


def scored(lab: Lab, records: Sequence[Record], facts: Sequence[Record]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The models, and LOC-ALGO's runs with their models' columns.

    The optimal energy lies between `lower` and `upper`, which are equal if it is proved. `gap`, `error` and
    `best` (H*) take the first, and their `least_` forms the second. No run's own bound is used.
    """
    frame, models = lab.checked(records), pd.DataFrame(facts).set_index("instance")
    exact = frame[~frame["solver"].isin(["loc", "single-site"])]
    bounds = exact["energy"].where(exact["status"].isin(PROVED), exact["lower_bound"])
    models["upper"] = frame.groupby("instance")["energy"].min()
    models["resolution"] = frame.groupby("instance")["tolerance"].min()
    lower = np.fmax(bounds.groupby(exact["instance"]).max().reindex(models.index), models["floor"])
    models["proved"] = lower + models["resolution"] >= models["upper"]
    models["lower"] = lower.mask(models["proved"], models["upper"])
    models["best"] = models["shift"] - models["lower"]
    models["least_best"] = (models["shift"] - models["upper"]).where(models["upper"] < math.inf)
    single = frame[(frame["solver"] == "single-site") & (frame["energy"] < math.inf)]
    models["single_site_energy"] = single.groupby("instance")["energy"].mean()
    tried = models.index.isin(frame["instance"][frame["solver"] == "single-site"])
    models.loc[tried & models["single_site_energy"].isna(), "single_site_energy"] = math.inf
    for column in TRIVIAL.values():
        models[f"{column}_error"] = share(_above(models[f"{column}_energy"], models, "lower"), models["best"])

    runs = frame[frame["solver"] == "loc"].join(models, on="instance")
    runs["gap"], runs["least_gap"] = (_above(runs["energy"], runs, end) for end in ("lower", "upper"))
    runs["error"] = share(runs["gap"], runs["best"])
    runs["least_error"] = share(runs["least_gap"], runs["least_best"])
    # Otherwise a ball that swallowed its whole component could pass for small.
    runs["largest_share"] = runs.get("largest_region", math.nan) / runs["largest_component"]
    return models.reset_index(), runs


def trivial_gaps(model: Any) -> dict[str, float]:
    """The least that each trivial answer's gap can be, from a row of either frame of `scored`."""
    energies = {name: float(getattr(model, f"{column}_energy")) for name, column in TRIVIAL.items()}
    return {name: energy - float(model.upper) for name, energy in energies.items()}


def _above(energy: pd.Series, frame: pd.DataFrame, end: str) -> pd.Series:
    distance = energy - frame[end]
    return distance.mask(distance.abs() <= frame["resolution"], 0.0)
