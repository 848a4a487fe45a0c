"""Which of φ and K governs the error."""

import numpy as np
import pandas as pd

from mapbench.reporting import figures
from mapbench.reporting.report import Block, Finding, Picture, Section, Table
from mapbench.reporting.wording import count_of, number_span
from mapbench.studies.intervals import Interval, exponents
from mapbench.studies.validate import drawing
from mapbench.studies.validate.verdicts import MEASURED

_REGIMES = {True: "often", False: "seldom"}
_UNCLEAR = "unclear"


def governor(of_radius: Interval, of_length: Interval) -> str:
    """The one whose growth lowers the error, and by more than the other's does."""
    if of_radius.high < min(0, of_length.low):
        return "K"
    return "φ" if of_length.high < min(0, of_radius.low) else _UNCLEAR


def section(points: pd.DataFrame) -> Section:
    points = points[(points["kind"] == "planted") & (points["phi"] < 1)]
    often = (1 - points["phi"]) ** (points["K"] - 1) * 2 * np.log(points["n"]) >= 1
    rows = []
    for (graph, regime), group in points.groupby(["graph", often.map(_REGIMES)], sort=False):
        of_radius, of_length = exponents(group["mean_error"], group["K"], -1 / np.log1p(-group["phi"]))
        rows.append(
            {"Graph": graph, "Radius K is drawn": regime, "Points": int((group["mean_error"] > 0).sum())}
            | {"Power of K": drawing.rate(of_radius), "Power of L": drawing.rate(of_length)}
            | {"Governs": governor(of_radius, of_length)}
        )
    fits = pd.DataFrame(rows)

    def summary(regime: str) -> str:
        governs = fits["Governs"][fits["Radius K is drawn"] == regime]
        return f"K governs on {count_of(governs == 'K')} graphs and φ on {(governs == 'φ').sum()}"

    evidence = (
        "Where a node can expect to centre a ball of radius K at least once, "
        f"{summary('often')}. Where it cannot, {summary('seldom')}. Any others are unclear."
    )
    method = (
        f"The planted instances again, at every K and at φ = {number_span(points['phi'])}. The guarantee "
        "counts only the last ball at each edge, so it rises with φ at once. But H never falls, so a run "
        "keeps what its largest balls gained. In 2n ln n steps a node centres 2 ln n·(1 − φ)^(K − 1) balls "
        "of radius K on average. Settings with at least one are filled in the figure, and called “often” "
        "in the table. Where radius K is seldom drawn K can hardly matter, so the test is whether φ still "
        "matters where it is drawn often. Each panel has its own error axis. A spike between two zeros "
        "shows that some runs stuck, and is no trend in φ."
    )
    note = (
        "The fit is error ∝ K^a·L^b over the points whose error is above 0; leaving out the zeros flattens "
        "a power. L = −1/ln(1 − φ), about 1/φ, is the length over which the radius law decays. One governs "
        "if its interval lies below both 0 and the other's. The fit takes the points as independent, but "
        "they share one instance and their seeds, so its intervals may be too narrow."
    )
    blocks: list[Block] = [
        method,
        _picture(points, often),
        Table.of(fits, "The powers of K and of 1/φ", note),
    ]
    return Section("Which of φ and K governs the error?", blocks, [Finding("φ or K", MEASURED, evidence)])


def _picture(points: pd.DataFrame, often: pd.Series) -> Picture:
    figure, panels = drawing.panel_grid(points["graph"].nunique(), sharey=False)
    for axes, (graph, rows) in zip(panels, points.groupby("graph", sort=False), strict=True):
        for style, (K, curve) in enumerate(rows.groupby("K")):
            drawing.errors(axes, curve, "phi", style, f"K = {K}")
            drawing.errors(
                axes, curve[~often[curve.index]], "phi", style, "", linestyle="", markerfacecolor="white"
            )
        figures.log_ticks(axes, [0.01, 0.1, 1])
        axes.set(title=graph, xlabel="φ")
        axes.legend(fontsize=8, frameon=False, loc="upper left", ncols=3, columnspacing=0.8)
        drawing.own_error_axis(axes)
        axes.set_ylim(top=1.0)
    return Picture("error-by-phi", "Mean error against φ, for each K", figure)
