"""Set-up 2: weighted independent sets on grids, under every reading."""

import pandas as pd

from mapbench.bench.instances import Generated
from mapbench.bench.jobs import Job
from mapbench.reporting import figures
from mapbench.reporting.report import Finding, Picture, Section, Table
from mapbench.reporting.wording import count_of, listed, number, number_span
from mapbench.studies import vacuity
from mapbench.studies.reproduce import fit, trials
from mapbench.studies.reproduce.readings import LITERAL, READINGS, REGIONS
from mapbench.studies.reproduce.trials import PAPER_TRIALS, RADII, Plan

PENALTY = 100.0
"""The paper's "large number" M. Anything above the largest weight, 1, gives the same optima."""


def jobs(plan: Plan) -> list[Job]:
    procedures = list(dict.fromkeys(reading.procedure(r) for reading in READINGS for r in RADII))
    found = []
    for index, shape in enumerate(plan.table_grids):
        tags = {"grid": trials.grid_name(shape)}
        for trial in range(plan.trials):
            # Both models have one seed, and so one optimum and one name: they check each other.
            name, seed = f"independent set, {tags['grid']}, trial {trial}", 1000 * index + trial
            for forbidden in (False, True):
                parameters = {"shape": shape, "penalty": None if forbidden else PENALTY}
                instance = Generated(name, "grid", "hardcore", seed, parameters)
                if not forbidden:
                    found += trials.reference_jobs(instance, trial < plan.cross_checked, tags)
                found += trials.loc_jobs(instance, (p for p in procedures if p.forbidden == forbidden), tags)
    return found


def sections(runs: pd.DataFrame) -> list[Section]:
    cells = fit.cells(runs)
    fits = fit.by_reading(cells)
    return [_readings_section(cells, fits), _side_by_side(cells)]


def findings(cells: pd.DataFrame, fits: pd.DataFrame) -> list[Finding]:
    literal = _unchanged(cells).query("region == @LITERAL.region")
    whole = fits["fitting"] == fits["cells"]
    closest = fits[fits["fitting"] == fits["fitting"].max()]
    rows = [r for r in RADII if closest[f"fits{r}"].any()]
    never = [r for r in RADII if not fits[f"fits{r}"].any()]
    evidence = (
        f"{count_of(whole)} readings fit every value. The closest ones have the region "
        f"{' or '.join(closest['region'].unique())}, and fit {closest['fitting'].max()} of "
        f"{closest['cells'].max()}" + (f", including all of r = {listed(rows)}." if rows else ".")
    )
    for r in never:
        nearest = cells[cells["r"] == r]
        evidence += (
            f" None fits r = {r} on every grid: ours {number_span(nearest['mean'])}, "
            f"printed {number_span(nearest['printed'])}."
        )
    literal_fits = literal["z"].abs() <= literal["limit"]
    # With fewer trials than the paper, a fit may only mean that the test is weak.
    fitted = "reproduced" if cells["trials"].min() >= PAPER_TRIALS else "not ruled out"
    partly = "partly reproduced" if rows and fitted == "reproduced" else "not reproduced"
    return [
        Finding(
            "The independent-set table, read literally (r×r squares)",
            fitted if literal_fits.all() else "not reproduced",
            f"{count_of(literal_fits)} values fit. Our errors are "
            f"{number_span(literal['mean'] / literal['printed'])} times the printed ones, "
            f"{number_span(literal['z'].abs())} standard errors away.",
        ),
        Finding(
            "The table, under any reading",
            fitted if whole.any() else partly,
            evidence,
        ),
    ]


def _unchanged(cells: pd.DataFrame) -> pd.DataFrame:
    return cells[cells["variation"] == LITERAL.variation]


def _readings_section(cells: pd.DataFrame, fits: pd.DataFrame) -> Section:
    shown = pd.DataFrame({"Region": fits["region"], "Other choices": fits["variation"]})
    for r in RADII:
        shown[f"z at r = {r}"] = fits[f"z{r}"].map("{:+.1f}".format).replace("+nan", "-")
    shown["Values that fit"] = fits["fitting"].astype(str) + " of " + fits["cells"].astype(str)
    shown = shown.loc[fits["region"].map(REGIONS.index).sort_values(kind="stable").index]
    choices = (
        "Each node's weight is from U[0, 1], and two chosen neighbours cost M. "
        "The paper gives no start, border rule, M or base of the logarithm in its 4n·log n updates. The "
        f"literal reading takes r×r squares clipped at the border, the all-0 start, M = {PENALTY:g} and "
        "base e. Each row changes the region, one other choice, or both; a forbidden entry is tried from "
        "the random start, where it could matter. All rows share their instances and seeds."
    )
    measure = (
        "z is our mean less the printed one, in standard errors of that difference, for the grid where it "
        f"is worst. It allows for the paper's own {PAPER_TRIALS} trials, at our spread. A value fits if "
        f"|z| ≤ {number(cells['limit'].iloc[0])}, which would reject the right reading about "
        f"{fit.FALSE_REJECTION:.0%} of the time if the means were normal. A fit does not show what the "
        "authors ran. “Partly reproduced” means only that one of the closest readings fits one value of r on "
        "every grid, and trying many readings makes that easier."
    )
    table = Table.of(shown, "The fit of each reading to the printed table", measure)
    return Section("Readings of the set-up", [choices, table], findings(cells, fits), {"table": cells})


def _side_by_side(cells: pd.DataFrame) -> Section:
    unchanged = _unchanged(cells)
    first = unchanged[unchanged["region"] == LITERAL.region]
    shown = pd.DataFrame(
        {"r": first["r"], "Grid": first["grid"], "Printed": first["printed"].map("{:.6f}".format)}
    )
    for region, group in unchanged.groupby("region", sort=False):
        shown[region] = [f"{row.mean:.4f} ± {row.standard_error:.4f}" for row in group.itertuples()]
    note = (
        "The table and the bars give the mean ± its standard error, with no change but the region; the CSV "
        f"has every reading. {count_of(cells['vacuous'] != vacuity.NOT_VACUOUS)} values come from vacuous "
        f"runs, in which a region held more than {vacuity.LARGEST_SHARE:.0%} of the grid."
    )
    table = Table.of(shown, "Mean error on weighted independent sets", note)
    return Section("The printed table beside ours", [table, _picture(unchanged)])


def _picture(cells: pd.DataFrame) -> Picture:
    figure, row = figures.panels(cells["grid"].nunique(), sharey=True)
    for axes, (grid, on_grid) in zip(row, cells.groupby("grid", sort=False), strict=True):
        for style, (region, group) in enumerate(on_grid.groupby("region", sort=False)):
            mean, error = group["mean"], group["standard_error"]
            figures.series(axes, group["r"], mean, style, region, mean - error, mean + error)
        axes.plot(RADII, fit.PRINTED[grid], "kx--", linewidth=1, markersize=7, label="printed", zorder=3)
        axes.set(title=f"{grid} grid", xlabel="r", xticks=RADII, xlim=(0.8, 3.2))
    figures.percent_axis(row[0], linear_below=1e-3)
    row[0].set_ylabel("mean error")
    figures.legend_below(figure, 4)
    return Picture("table", "Mean error against r for each kind of region, and the printed values", figure)
