"""The tables that rank solvers over a set of instances."""

import math
from collections.abc import Sequence

from mapbench.reporting.comparison.content import cells
from mapbench.reporting.comparison.content.cells import LABELS, solver_cell
from mapbench.reporting.comparison.measures.contest import EARLY_BUDGETS, SCORES, SHARES, TIMES, Contest
from mapbench.reporting.comparison.measures.ranking import CONFIDENCE, Ranking, Standing
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.text_tables import Cell, Table
from mapbench.reporting.wording import counted, duration, percent

MAIN = ("score", "score_where_taken", "best", "reached", "proved", "gap", "time_to_target", "primal_integral")


def standings(title: str, ranking: Ranking, instances: int, measures: Sequence[str] = MAIN) -> Table:
    skips = any(standing.taken < instances for _, standing in ranking)
    fails = any(standing.failed for _, standing in ranking)
    misses = any(standing["best"] != standing["reached"] for _, standing in ranking)
    # Unless this holds, each of these would repeat the column before it.
    needed = {"score_where_taken": skips, "reached": misses}
    measures = [measure for measure in measures if needed.get(measure, True)]
    columns = [_column(ranking, measure, instances) for measure in measures]
    rows = [
        [str(place), solver_cell(standing.solver), str(standing.taken), *row]
        + [Cell(str(standing.failed), shade=-bool(standing.failed))] * fails
        for (place, standing), *row in zip(ranking, *columns, strict=True)
    ]
    header = ["#", "Solver", "Took", *(LABELS[measure] for measure in measures)] + ["Failed runs"] * fails
    note = f"Counts are out of {counted(instances, 'instance')}, averaged over seeds."
    if skips:
        note += " An instance not taken scores 0; gaps, times and integrals cover only those taken."
    return Table(title, header, rows, note, words=[1])


def _column(ranking: Ranking, measure: str, instances: int) -> list[Cell]:
    """The best is in bold, but a solver that skipped instances cannot earn that by skipping."""
    lower_wins = measure in (*SHARES, *TIMES)
    rivals = [s for _, s in ranking if s.taken == instances or not lower_wins]
    leader = (min if lower_wins else max)(rivals, key=lambda standing: standing[measure], default=None)
    best = cells.of_standing(leader, measure) if leader and measure != "score_where_taken" else None
    texts = [cells.of_standing(standing, measure) for _, standing in ranking]
    stands_out = len(set(texts)) > 1 and best != "-"
    return [
        Cell(
            text,
            strong=stands_out and text == best and standing in rivals,
            shade=cells.score_shade(standing[measure]) if measure in SCORES else 0,
        )
        for text, (_, standing) in zip(texts, ranking, strict=True)
    ]


def budgets(title: str, ranking: Ranking, contests: Sequence[Contest]) -> Table:
    horizons = {contest.horizon for contest in contests if contest.runs}
    shares = [*EARLY_BUDGETS.values(), 1.0]
    names = [duration(share * min(horizons)) if len(horizons) == 1 else percent(share) for share in shares]
    columns = [_column(ranking, measure, len(contests)) for measure in SCORES]
    rows = [[solver_cell(s.solver), *row] for (_, s), *row in zip(ranking, *columns, strict=True)]
    note = "Budgets are shares of each instance's time limit, or of its longest run." * (len(horizons) > 1)
    return Table(title, ["Solver", *names], rows, note)


def intervals(title: str, ranking: Ranking) -> list[Table]:
    """One table, or none if no solver has several seeds."""
    measures = ("score", "best", "proved", "gap", "time_to_target", "primal_integral")

    def span(standing: Standing, measure: str) -> str:
        _, *ends = standing.estimates[measure]
        if cells.of_standing(standing, measure) == "-":
            return "-"
        return " to ".join(dict.fromkeys(cells.shown(measure, end) for end in ends))

    seeded = [standing for _, standing in ranking if not math.isnan(standing.estimates["score"].low)]
    rows = [[solver_cell(s.solver), *(span(s, measure) for measure in measures)] for s in seeded]
    note = f"{CONFIDENCE:.0%} confidence, for these same instances. A single value: the seeds agree."
    return [Table(title, ["Solver", *(LABELS[measure] for measure in measures)], rows, note)] * bool(rows)


def family_scores(comparison: Comparison) -> Table:
    rows = []
    for index, (family, ranking) in enumerate(comparison.by_family.items()):
        count = len(comparison.families[family])
        scores = {
            standing.solver: cell._replace(text=f"{cell.text} ({standing.taken})")
            if standing.taken < count
            else cell
            for (_, standing), cell in zip(ranking, _column(ranking, "score", count), strict=True)
        }
        head = [Cell(family, link=f"family-{index}"), str(count)]
        rows.append([*head, *(scores.get(solver, "-") for solver in comparison.ranked)])
    note = "A dash: the solver took none of the family. In brackets: how many it took, if not all."
    return Table("Score by family", ["Family", "Instances", *comparison.ranked], rows, note)
