"""The sweep of φ and K on a researcher's own models."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from mapbench import theory
from mapbench.bench.instances import Instance
from mapbench.bench.plan import MAX_RUNS
from mapbench.errors import InputError, OptionError
from mapbench.model import Model
from mapbench.options import Options, option
from mapbench.reporting import figures
from mapbench.reporting.report import Block, Picture, Report, Section, Table, file_names
from mapbench.reporting.wording import count_of, counted, listed, number
from mapbench.studies import vacuity
from mapbench.studies.intervals import CONFIDENCE
from mapbench.studies.lab import PAPER, Lab
from mapbench.studies.validate import drawing, properties, sweeps
from mapbench.theory.schedule import MAX_RADIUS

_PANELS, _MOST_FIGURES = 6, 10
_EPSILON = 0.1
FILES = file_names(
    [f"sweep-{index + 1}" for index in range(_MOST_FIGURES)], ["models", "sweep", "sweep-runs"]
)
_RUN_COLUMNS = [
    *("instance", "phi", "K", "seed", "iterations", "energy", "error", "least_error", "gap"),
    *("lemma3_sharpened", "boundary_share", "largest_share", "shrunk", "stop_reason", "seconds"),
]


@dataclass(frozen=True, kw_only=True)
class Settings(Options):
    phi: tuple[float, ...] = option((0.05, 0.3), help="The values of φ.", above=0, maximum=1)
    K: tuple[int, ...] = option((2, 4, 8), help="The values of K.", minimum=1, maximum=MAX_RADIUS)
    runs: int = option(10, help="For each model, φ and K.", minimum=1, maximum=MAX_RUNS)
    time_limit: float = option(30.0, help="Seconds for the exact solver, and for each run.", above=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        for name in ("phi", "K"):
            if not getattr(self, name):
                raise OptionError(f"{name} needs at least one value")
            object.__setattr__(self, name, tuple(sorted(set(getattr(self, name)))))


@dataclass(frozen=True)
class SweepReport(Report):
    models: pd.DataFrame
    points: pd.DataFrame
    """A row for each model, φ and K, as in sweep.csv."""
    runs: pd.DataFrame

    def write(self, folder: str | PathLike[str], names: Iterable[str] = FILES) -> None:
        super().write(Path(folder), names)


@dataclass(frozen=True, eq=False)
class _Held:
    name: str
    model: Model

    def load(self) -> Model:
        return self.model


def sweep(models: Model | Iterable[Model] | Mapping[str, Model], **settings: Any) -> SweepReport:
    """Run LOC-ALGO on these models for each `phi` and `K`, and check the runs against its guarantees.

    `runs` (10) is for each setting, and `time_limit` (30 s) for the exact solver and for each run.
    """
    chosen = Settings.configure(settings, "sweep")
    if isinstance(models, Model | str) or not isinstance(models, Iterable):
        models = {"model": models}
    if not isinstance(models, Mapping):
        models = {f"model {index + 1}": model for index, model in enumerate(models)}
    for model in models.values():
        if not isinstance(model, Model):
            raise InputError(f"sweep takes Models, not {type(model).__name__}; mapbench.read opens a file")
    return study(Lab(), [(_Held(str(name), model), None) for name, model in models.items()], chosen)


def study(lab: Lab, instances: Sequence[tuple[Instance, str | None]], settings: Settings) -> SweepReport:
    """Each instance comes with its hash, if it is to run in other processes."""
    if not instances or len({instance.name for instance, _ in instances}) < len(instances):
        raise InputError("a sweep needs at least one model, and a name of its own for each")
    if (count := len(instances) * len(settings.phi) * len(settings.K) * settings.runs) > MAX_RUNS:
        raise OptionError(f"{count:,} runs are more than the limit of {MAX_RUNS:,}")
    subjects = [
        sweeps.Subject(instance, settings.phi, settings.K, settings.runs, instance_hash=digest)
        for instance, digest in instances
    ]
    models, points, runs = sweeps.experiment(lab, subjects, settings.time_limit)
    findings = [
        properties.never_falls(lab, runs),
        properties.within_sharpened_lemma3(lab, runs),
        properties.within_guarantee(lab, points),
        properties.boundary_as_computed(lab, points),
    ]
    runs = runs.reindex(columns=_RUN_COLUMNS).sort_values(_RUN_COLUMNS[:4], ignore_index=True)
    blocks: list[Block] = [*_pictures(points), _legend(points), drawing.points_table(points, "Every setting")]
    sections = [
        _models_section(models, settings),
        Section("Error against φ and K", blocks, data={"sweep": points, "sweep-runs": runs}),
        Section("How the verdicts are reached", [vacuity.DEFINITION, properties.RULES], findings),
    ]
    introduction = (
        f"The algorithm of {PAPER}, at φ = {listed(f'{phi:g}' for phi in settings.phi)} and K = "
        f"{listed(settings.K)}: {counted(settings.runs, 'run')} of 2n ln n steps for each, from random "
        "labels. The error is (H* − H) / H*, with every log-potential shifted to a minimum of 0, so a "
        "large penalty makes all errors small; sweep.csv has the gaps in energy too. Intervals are at "
        f"{CONFIDENCE:.0%}."
    )
    if not models["proved"].all():
        introduction += (
            f" The optimum of {count_of(~models['proved'])} models is not proved, so their errors are "
            "bracketed: at least the error against the best energy found, and at most that against the best "
            "lower bound. Where one number is given, it is the upper end."
        )
    closing = "Every seed is fixed, so only timings, and whatever a time limit stopped, differ between runs."
    title = f"LOC-ALGO on {counted(len(models), 'model')}"
    return SweepReport(title, introduction, sections, lab.checks, lab.failures, closing, models, points, runs)


def _models_section(models: pd.DataFrame, settings: Settings) -> Section:
    def optimum(row: Any) -> str:
        if row.proved:
            return "infeasible" if row.upper == math.inf else f"{row.upper:.10g}"
        return f"{row.lower:.10g} " + (
            "or more; none found" if row.upper == math.inf else f"to {row.upper:.10g}"
        )

    def theorem_radius(row: Any) -> str:
        return number(1 / theory.parameters(_EPSILON, row.rho, max(1, row.C)).phi) if row.rho else "-"

    cells = pd.DataFrame(
        {
            "Instance": row.instance,
            "n": f"{row.n:,}",
            "Edges": f"{row.edges:,}",
            "ρ, C": f"{row.rho:g}, {'' if row.C_exact else '≥ '}{number(row.C)}",
            "Theorem's 1/φ": theorem_radius(row),
            "Optimal energy": optimum(row),
            **drawing.trivial_cells(row),
        }
        for row in models.itertuples()
    )
    note = (
        "The growth (ρ, C) is measured on the graph of the unobserved variables. From it, Theorem 1 at ε = "
        f"{_EPSILON} would ask for the mean radius 1/φ; this sweep tests the lemmas at the given φ and K, "
        f"and not the theorem. The optimum is from the solver auto, given {settings.time_limit:g} s. Random "
        "labels are infeasible if any assignment is."
    )
    table = Table.of(cells, "The models, and the errors of trivial answers", note)
    return Section("The models", [table], data={"models": models})


def _legend(points: pd.DataFrame) -> str:
    text = f"Dashed lines are guarantees, drawn only where they are proved. {drawing.SCALE}"
    if points["instance"].nunique() > _PANELS * _MOST_FIGURES:
        text += f" Only the first {_PANELS * _MOST_FIGURES} models are drawn."
    if points["note"].str.contains("shrunk").any():
        text += (
            f" A ball whose tables need more than {sweeps.BALL_MEMORY_MB} MB is shrunk, which is no longer "
            "the paper's algorithm: only Lemma 3 applies."
        )
    if _departed(points).any():
        text += " A cross marks runs that were shrunk, stopped or not all feasible."
    return text


def _departed(points: pd.DataFrame) -> pd.Series:
    return points["note"].str.contains("shrunk|stopped|ended infeasible")


def _pictures(points: pd.DataFrame) -> list[Picture]:
    groups = list(points.groupby("instance", sort=False))[: _PANELS * _MOST_FIGURES]
    pictures: list[Picture] = []
    for first in range(0, len(groups), _PANELS):
        figure, panels = drawing.panel_grid(len(shown := groups[first : first + _PANELS]))
        for axes, (name, rows) in zip(panels, shown, strict=True):
            for style, (phi, curve) in enumerate(rows.groupby("phi")):
                drawing.errors(axes, curve, "K", style, f"φ = {phi:g}")
                drawing.guarantee(axes, curve, "K", style)
            if rows["mean_error"].isna().all():
                axes.text(0.5, 0.5, "no feasible run", transform=axes.transAxes, ha="center")
            departed = rows[_departed(rows)]
            axes.plot(departed["K"], departed["mean_error"], "kx", markersize=9)
            if (single := rows["single_site_error"].iloc[0]) < math.inf:
                axes.plot(rows["K"], [single] * len(rows), ":", color=figures.GREY, label="single-site")
            axes.set_xlim(rows["K"].min() / 1.2, rows["K"].max() * 1.2)
            figures.log_ticks(axes, rows["K"])
            bracketed = "\n(upper end of the bracket)" * bool(
                (rows["least_error"] < rows["mean_error"]).any()
            )
            axes.set_title(figures.literal(name[-36:]) + bracketed, fontsize=10)
            axes.set_xlabel("K")
        drawing.finish(figure, 4)
        pictures.append(Picture(f"sweep-{len(pictures) + 1}", "Mean error against K, for each φ", figure))
    return pictures
