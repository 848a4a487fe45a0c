"""Who beats whom, and where."""

from collections import Counter

from mapbench.reporting.comparison.content import cells
from mapbench.reporting.comparison.content.per_instance import instance_cells
from mapbench.reporting.comparison.measures import duels
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.text_tables import Cell, Table

_FAMILIES_NAMED = 3


def head_to_head(comparison: Comparison) -> list[Table]:
    met, on_energy, on_speed = comparison.duels

    def matrix(title: str, wins: Counter[tuple[str, str]], win: str) -> Table:
        def cell(solver: str, rival: str) -> Cell:
            won, lost, common = wins[solver, rival], wins[rival, solver], met[solver, rival]
            return Cell(f"{won}–{lost}", shade=(won - lost) / common) if common else Cell("-")

        solvers = comparison.ranked
        rows = [[cells.solver_cell(a), *(cell(a, b) for b in solvers)] for a in solvers]
        note = f"The row's wins–losses against the column, on the instances that both took. A win is {win}."
        return Table(title, ["Solver", *solvers], rows, note)

    faster = f"reaching the target in under {1 / duels.SOONER:.0%} of the time, or where the other never does"
    return [
        matrix("Head to head on energy", on_energy, "a lower mean gap"),
        matrix("Head to head on speed", on_speed, faster),
    ]


def worst_cases(comparison: Comparison) -> Table:
    links = instance_cells(comparison)
    rows = []
    for _, standing in comparison.overall:
        solver = standing.solver
        lost = duels.losses(comparison.contests, solver)
        row = [cells.solver_cell(solver), str(len(comparison.contests) - standing.taken), str(len(lost))]
        if not lost:
            rows.append([*row, "-", "-", "-", "-"])
            continue
        families = Counter(contest.family for contest in lost).most_common()
        named = [f"{family} ({count})" for family, count in families[:_FAMILIES_NAMED]]
        worst = lost[0]
        rivals = [rival for rival in comparison.ranked if rival in worst.runs]
        winner = min(rivals, key=lambda rival: round(worst.mean(rival, "gap"), 9))
        rows.append(
            [*row, ", ".join(named), links[worst.name], cells.of_contest(worst, solver, "gap"), winner]
        )
    header = ["Solver", "Not taken", "Lost", "Most often in", "Worst loss", "Gap there", "Won there by"]
    note = "Lost: instances that it took, and on which another solver has a lower mean gap."
    return Table("Where each solver loses", header, rows, note, words=[0, 3, 4, 6])
