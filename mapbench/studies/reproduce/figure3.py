"""Set-up 1: the random Ising model on grids, for every α (Figure 3)."""

import itertools
from dataclasses import replace

import pandas as pd

from mapbench.bench.instances import Generated
from mapbench.bench.jobs import Job
from mapbench.reporting import figures
from mapbench.reporting.report import Block, Finding, Picture, Section
from mapbench.reporting.wording import count_of, listed, number_span, percent, percent_span
from mapbench.studies import vacuity
from mapbench.studies.intervals import CONFIDENCE, mean_interval
from mapbench.studies.reproduce import trials
from mapbench.studies.reproduce.readings import LITERAL, SIDE_2R_MINUS_1
from mapbench.studies.reproduce.trials import RADII, Plan

BITS, SPINS = "{0, 1}", "±1"
"""The labels as the paper states them, and as the name Ising suggests."""
CLAIMED_ERROR = 0.01
"""The introduction's "within 1%" for a radius within 3."""
AXIS_ENDS = {"10×10": 0.25, "100×10": 0.3}
"""Of the paper's two panels, which print no values."""
_FILLED = 0.5
"""A curve is taken to match a panel if it peaks between this share of the axis and its end."""
_LINEAR_BELOW = 1e-5
PROCEDURES = [*map(LITERAL.procedure, RADII), replace(LITERAL, region=SIDE_2R_MINUS_1).procedure(3)]
_CURVES = {1: "r = 1", 2: "r = 2", 3: "r = 3", 5: "5×5 (r = 3 if the side is 2r−1)"}


def jobs(plan: Plan) -> list[Job]:
    """Both readings of the labels share their seeds, and so their θ."""
    found = []
    for index, (shape, alpha) in enumerate(itertools.product(plan.figure_grids, plan.alphas)):
        for labels, trial in itertools.product((BITS, SPINS), range(plan.trials)):
            tags = {"grid": trials.grid_name(shape), "alpha": alpha, "labels": labels}
            name = f"Ising on {labels}, {tags['grid']}, α = {alpha:g}, trial {trial}"
            parameters = {"shape": shape, "alpha": alpha, "spins": labels == SPINS}
            instance = Generated(name, "grid", "ising", 1000 * (index + 10) + trial, parameters)
            # MILP takes long to prove a spin glass on the larger grid.
            checked = trial < plan.cross_checked and (labels == BITS or shape == plan.figure_grids[0])
            found += trials.reference_jobs(instance, checked, tags)
            found += trials.loc_jobs(instance, PROCEDURES, tags)
    return found


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each grid, α and side. `falls` and `rises` compare with the side before, trial by trial."""
    rows = []
    for (grid, alpha), cell in runs.groupby(["grid", "alpha"], sort=False):
        previous = None
        for procedure in PROCEDURES:
            group = cell[cell["procedure"] == procedure.name]
            errors, random_error = group["error"].to_numpy(), group["random_error"].mean()
            rows.append(
                {"grid": grid, "alpha": alpha, "side": procedure.side, "trials": len(errors)}
                | mean_interval(errors)._asdict()
                | {"standard_error": group["error"].sem(), "shifted_mean": group["shifted_error"].mean()}
                | {"falls": previous is not None and mean_interval(previous - errors).low > 0}
                | {"rises": previous is not None and mean_interval(previous - errors).high < 0}
                | {"random_error": random_error}
                | {
                    "vacuous": vacuity.vacuity(
                        group["largest_share"].max(), {"random": random_error}, CLAIMED_ERROR
                    )
                }
            )
            previous = errors
    return pd.DataFrame(rows)


def findings(points: pd.DataFrame, title: str = "Figure 3") -> list[Finding]:
    literal = points[points["side"].isin(RADII)]
    steps, largest = literal[literal["side"] > 1], literal[literal["side"] == RADII[-1]]
    peaks = literal.groupby("grid", sort=False)["mean"].max()
    filled = peaks / peaks.index.map(AXIS_ENDS)
    size = (
        "ours are larger"
        if filled.max() > 1
        else "ours are smaller"
        if filled.min() < _FILLED
        else "consistent"
    )
    within = largest["high"] <= CLAIMED_ERROR
    single_site = literal["high"][literal["side"] == 1].to_numpy() <= CLAIMED_ERROR
    exact = ~steps["falls"] & (steps["mean"] == 0)
    trend = "reproduced" if (steps["falls"] | exact).all() else "partly shown"
    if steps["rises"].any():
        trend = "contradicted"
    worst = literal.groupby("side")["mean"].max()
    return [
        Finding(
            f"{title}: the error falls as r grows, at every α",
            trend,
            f"It falls significantly in {count_of(steps['falls'])} steps of r, ends at 0 in "
            f"{exact.sum()} more, and rises in {steps['rises'].sum()}. The worst mean error is "
            f"{listed(f'{percent(error)} at r = {r}' for r, error in worst.items())}.",
        ),
        Finding(
            f"{title}: the size of the errors",
            size,
            "The figure prints no values, so this is judged by its axes. Our curves peak at "
            + listed(f"{percent(p)} on {g} (its axis ends at {AXIS_ENDS[g]:.0%})" for g, p in peaks.items())
            + ".",
        ),
        Finding(
            f"{title}: r = 3 comes within {CLAIMED_ERROR:.0%} over a large range of α",
            "reproduced" if within.all() else "partly reproduced" if within.any() else "not reproduced",
            f"True with confidence at {count_of(within)} points"
            + (f" (α from {number_span(largest['alpha'][within])})" if within.any() else "")
            + f"; means run from {percent_span(largest['mean'])}. At {(within & single_site).sum()} of those "
            "points r = 1 is enough. With 5×5 squares: "
            f"{count_of(points['high'][points['side'] == 5] <= CLAIMED_ERROR)}.",
        ),
    ]


def sections(runs: pd.DataFrame) -> list[Section]:
    as_stated = (
        "The Ising model as the paper states it: x ∈ {0, 1}, θ_i ~ U[−1, 1] and θ_ij ~ U[−α, α], under the "
        "literal reading."
    )
    with_spins = (
        "The same θ, seeds and squares with x = ±1, as an Ising model usually has. The paper says {0, 1}, "
        "so this is another reading, and a closer match would not show that the authors ran it. Runs start "
        "from all −1."
    )
    return [
        _section(runs[runs["labels"] == BITS], "Figure 3", "figure3", as_stated),
        _section(runs[runs["labels"] == SPINS], "Figure 3 with ±1 spins", "figure3-spins", with_spins),
    ]


def _section(runs: pd.DataFrame, title: str, name: str, reading: str) -> Section:
    points = summary(runs)
    text = (
        f"{reading} Bars are {CONFIDENCE:.0%} intervals. The second figure repeats the first on a "
        f"scale that is logarithmic above {percent(_LINEAR_BELOW)}. A step of r falls or rises if the "
        "interval of the paired differences excludes 0. The size is “consistent” if each grid's peak lies "
        f"between {_FILLED:.0%} and 100% of the paper's axis, which is weak evidence. The claim of "
        f"{CLAIMED_ERROR:.0%} is “reproduced” if every interval is within it, and “partly” if any is. "
        f"A random assignment has an error of {percent_span(points['random_error'])}. "
        f"{count_of(points['vacuous'] != vacuity.NOT_VACUOUS)} points are vacuous, in that a square held "
        f"more than {vacuity.LARGEST_SHARE:.0%} of the grid or random labels come within "
        f"{CLAIMED_ERROR:.0%}."
    )
    shifts = points[points["mean"] > 0]
    note = (
        "Errors are on the potentials as drawn. Shifting them to be non-negative, as the paper's footnote 2 "
        f"allows, divides the errors by {number_span(shifts['mean'] / shifts['shifted_mean'])}."
    )
    blocks: list[Block] = [
        text,
        _picture(points, name, None),
        _picture(points, f"{name}-log", _LINEAR_BELOW),
        note,
    ]
    return Section(title, blocks, findings(points, title), {name: points})


def _picture(points: pd.DataFrame, name: str, linear_below: float | None) -> Picture:
    figure, row = figures.panels(points["grid"].nunique(), sharey=True)
    for letter, axes, (grid, on_grid) in zip("AB", row, points.groupby("grid", sort=False), strict=False):
        for style, (side, curve) in enumerate(on_grid.groupby("side")):
            values = curve["alpha"], curve["mean"], style, _CURVES[side], curve["low"].clip(0), curve["high"]
            figures.series(axes, *values, linestyle="-" if side in RADII else "--")
        axes.axhline(
            CLAIMED_ERROR, color=figures.GREY, linestyle=":", linewidth=1, label=f"{CLAIMED_ERROR:.0%}"
        )
        figures.log_ticks(axes, on_grid["alpha"])
        axes.set(title=f"({letter}) {grid} grid", xlabel="α")
        axes.tick_params(axis="x", labelsize=9)
    figures.percent_axis(row[0], linear_below)
    row[0].set_ylabel("mean error")
    figures.legend_below(figure, 5)
    scale = ", on a logarithmic scale" if linear_below else ""
    return Picture(name, f"Mean error against α for each size of square{scale}", figure)
