"""What a campaign prints when it ends."""

import math
from collections.abc import Iterator

from mapbench.reporting.comparison.content import league_tables, main_job, notices, per_instance, setup
from mapbench.reporting.comparison.measures.contest import Contest
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.text_tables import Table, plain_table, printable
from mapbench.reporting.wording import counted

_MEASURES = ("score", "best", "proved", "gap", "time_to_target")
_MOST_INSTANCES, _MOST_SOLVERS = 20, 6
_LEGEND = "The score is 100 for the best known energy, 50 for a gap of 1%, and 0 for no answer."


def terminal_summary(comparison: Comparison) -> str:
    """Plain text, without the failed checks, which belong on the error stream."""
    campaign = comparison.campaign
    if campaign.need_optimum:
        table = main_job.summary(campaign)
        parts = [plain_table(table), table.note]
    else:
        parts = list(_comparison(comparison))
    missing = (
        printable(f"{solver.text}: {status.text} ({counted(int(runs.text), 'run')}): {note.text}")
        for solver, status, runs, _, note in setup.without_results(campaign).cells
    )
    return "\n\n".join(filter(None, [*parts, "\n".join(missing)]))


def _comparison(comparison: Comparison) -> Iterator[str]:
    contests, solvers = comparison.contests, comparison.ranked
    if solvers:
        table = league_tables.standings("", comparison.overall, len(contests), _MEASURES)
        yield from (plain_table(table), f"{_LEGEND}\n{table.note}")
    if solvers and len(contests) <= _MOST_INSTANCES and len(solvers) <= _MOST_SOLVERS:
        seeded = any(len(runs) > 1 for c in contests for runs in c.runs.values())
        rows = [[c.name, *(_energy(c, solver) for solver in solvers), c.reference.standing] for c in contests]
        header = ["Median energy" if seeded else "Energy", *solvers, "Reference"]
        yield plain_table(Table("", header, rows, words=(0, len(solvers) + 1)))
    yield "\n".join(map(printable, notices.cautions(comparison)))


def _energy(contest: Contest, solver: str) -> str:
    if solver not in contest.runs:
        return "-"
    energy = per_instance.median_energy(contest.runs[solver])
    return f"{energy:.9g}" if energy < math.inf else "none"
