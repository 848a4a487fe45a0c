"""The charts. `styles` gives the solvers to draw, the best first."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from mapbench.model.arrays import Floats
from mapbench.reporting.charts import scales
from mapbench.reporting.charts.chart import Chart, Line, Style
from mapbench.reporting.comparison.measures.contest import Contest
from mapbench.reporting.comparison.measures.judged_run import SHORTEST, JudgedRun, middle
from mapbench.reporting.comparison.measures.reference import KNEE, score
from mapbench.reporting.wording import duration, percent

Styles = Mapping[str, Style]

_SAMPLES = 120
_EARLIEST = 1e-4
_WHOLE = 1 - 1e-9
"""A gap above this is no answer, or a bound still on the floor."""
_TIMES: dict[str, Callable[[JudgedRun], float]] = {
    "target": lambda run: run.to_target,
    "proof": lambda run: run.to_proof,
}


def traces(contest: Contest, styles: Styles) -> list[Chart]:
    """How far the energy is above the reference, and the bound below it: medians over seeds."""
    reference = contest.reference
    energies, bounds = [], []
    for solver, style in _entrants([contest], styles).items():
        runs = contest.runs[solver]
        times = np.unique(np.concatenate([run.times[1:] for run in runs]))
        if len(times) > _SAMPLES:
            times = np.geomspace(max(times[0], _EARLIEST), max(times[-1], _EARLIEST), _SAMPLES)
        rows = [(run, np.searchsorted(run.times, times, side="right") - 1) for run in runs]
        above = middle([run.energies[at] - reference.energy for run, at in rows])
        below = middle([reference.energy - run.bounds[at] for run, at in rows])
        energies.append(Line(style, times, np.where(above > reference.tolerance, above, 0)))
        # A bound that never leaves the floor says nothing of its solver.
        if any(run.bound_gaps[-1] < _WHOLE for run in runs):
            bounds.append(Line(style, times, np.where(below > reference.tolerance, -below, 0)))

    clock, charts = _clock([contest], 0.0), []
    for name, lines, side in (("energy", energies, 1), ("bound", bounds, -1)):
        heights = np.concatenate([[0.0], *(line.y for line in lines)])
        scale = scales.about_zero(f"{name.capitalize()} − reference", heights, scales.short, side)
        charts.append(Chart(f"{contest.name}: {name}", clock, scale, lines, blank=f"No {name} to show"))
    return charts


def progress(contests: Sequence[Contest], styles: Styles) -> list[Chart]:
    clock = _clock(contests, max(contest.horizon for contest in contests))
    times = np.geomspace(clock.low, clock.high, _SAMPLES)
    totals = {solver: np.zeros((2, _SAMPLES)) for solver in _entrants(contests, styles)}
    for contest in contests:
        for solver, runs in contest.runs.items():
            for run in runs:
                scores = score(np.array([run.gaps, run.bound_gaps]))
                totals[solver] += scores[:, run.rows_at(times)] / len(runs) / len(contests)
    heights = scales.linear("Mean score", 100, scales.short)
    charts = []
    for row, name in enumerate(("energy", "bound")):
        lines = [Line(styles[s], times, total[row]) for s, total in totals.items() if total[row, -1] > 1e-6]
        charts.append(
            Chart(f"{name.capitalize()} against time", clock, heights, lines, blank=f"No {name} to show")
        )
    return charts


def profiles(contests: Sequence[Contest], styles: Styles) -> list[Chart]:
    """Dolan and Moré's (2002) profiles of the two times, and the distributions of the two gaps."""
    styles = _entrants(contests, styles)

    def medians(value: Callable[[JudgedRun], float]) -> Floats:
        table = [[_median(c.runs.get(solver, ()), value) for solver in styles] for c in contests]
        return np.array(table)

    def distribution(title: str, scale: scales.Scale, table: Floats) -> Chart:
        lines = []
        for style, column in zip(styles.values(), np.sort(table, axis=0).T, strict=True):
            if (finite := column[np.isfinite(column)]).size:
                x = np.unique([scale.low, *finite, scale.high])
                lines.append(Line(style, x, np.searchsorted(finite, x, side="right") / len(contests)))
        return Chart(title, scale, scales.linear("Share of instances", 1, percent), lines)

    charts = []
    for name, seconds in _TIMES.items():
        table = np.maximum(medians(seconds), SHORTEST)
        fastest = table.min(axis=1, keepdims=True)
        ratios = table / np.where(fastest < math.inf, fastest, 1)
        widest = 1.5 * ratios.max(initial=4, where=ratios < math.inf)
        scale = scales.logarithmic("Within this factor of the fastest solver", 1, widest, scales.short)
        charts.append(distribution(f"Time to {name}", scale, ratios))
    within = scales.about_zero("Within this gap", np.array([KNEE, 1.0]), percent)
    for name, table in (
        ("Energy", medians(lambda run: run.gaps[-1])),
        ("Bound", medians(lambda run: run.bound_gaps[-1])),
    ):
        charts.append(distribution(f"{name} at the limit", within, np.where(table < _WHOLE, table, math.inf)))
    return charts


def scaling(family: str, contests: Sequence[Contest], styles: Styles) -> list[Chart]:
    """Median times against size; no charts unless the family has several sizes."""
    sizes = sorted({contest.variables for contest in contests if contest.variables})
    if len(sizes) < 2:
        return []
    lines: dict[str, list[Line]] = {name: [] for name in _TIMES}
    for solver, style in _entrants(contests, styles).items():
        runs = [
            [run for c in contests if c.variables == size for run in c.runs.get(solver, ())] for size in sizes
        ]
        for name, seconds in _TIMES.items():
            times = np.array([_median(group, seconds) for group in runs])
            if times.min() < math.inf:
                lines[name].append(Line(style, np.array(sizes, float), times))
    shown = [y for group in lines.values() for line in group for y in line.y if y < math.inf]
    if not shown:
        return []
    across = scales.logarithmic("Variables", sizes[0] / 1.15, sizes[-1] * 1.15, scales.short)
    up = _time_scale("Median time", shown)
    return [Chart(f"{family}: time to {name}", across, up, lines[name], steps=False) for name in _TIMES]


def _median(runs: Sequence[JudgedRun], value: Callable[[JudgedRun], float]) -> float:
    return float(middle([value(run) for run in runs])) if runs else math.inf


def _entrants(contests: Sequence[Contest], styles: Styles) -> dict[str, Style]:
    return {solver: style for solver, style in styles.items() if any(solver in c.runs for c in contests)}


def _clock(contests: Sequence[Contest], until: float) -> scales.Scale:
    runs = [run for contest in contests for group in contest.runs.values() for run in group]
    ends = [float(seconds) for run in runs if len(run.times) > 1 for seconds in run.times[[1, -1]]]
    return _time_scale("Time", [*ends, until] if until else ends)


def _time_scale(label: str, seconds: Iterable[float]) -> scales.Scale:
    known = [max(value, _EARLIEST) for value in seconds] or [SHORTEST]
    return scales.logarithmic(label, min(known) / 1.3, max(known) * 1.1, duration)
