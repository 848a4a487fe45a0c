"""The tables with a row for each instance, and each instance's own."""

import math

import numpy as np

from mapbench.reporting.comparison.content import cells
from mapbench.reporting.comparison.measures.contest import Contest
from mapbench.reporting.comparison.measures.judged_run import JudgedRun, middle
from mapbench.reporting.comparison.measures.reference import Yardstick
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.text_tables import Cell, Table
from mapbench.reporting.wording import duration, listed


def instance_cells(comparison: Comparison) -> dict[str, Cell]:
    """Each instance's name, linked to its section."""
    return {c.name: Cell(c.name, link=f"instance-{index}") for index, c in enumerate(comparison.contests)}


def authority(contest: Contest) -> str:
    """Who proved the reference, or else where it comes from."""
    reference = contest.reference
    source = [reference.published["source"] or "the suite"] if reference.published else []
    if reference.provers or reference.proved_elsewhere:
        return ", ".join([*reference.provers, *source * reference.proved_elsewhere])
    if reference.energy == math.inf:
        return "-"
    if reference.against_published in ("matched", "not reached"):
        return f"published: {source[0]}"
    finders = (r["solver"] for r in contest.records if r["energy"] <= reference.energy + reference.tolerance)
    return f"found here: {', '.join(dict.fromkeys(finders))}"


def published(reference: Yardstick) -> str:
    if not (known := reference.published):
        return "-"
    digits = f" ± {known['tolerance']:.2g}" * bool(known["tolerance"])
    source = f" ({known['source']})" * bool(known["source"])
    return f"{known['energy']:.12g}{digits}{source}, {reference.against_published}"


def references(comparison: Comparison) -> Table:
    links = instance_cells(comparison)
    any_published = any(contest.reference.published for contest in comparison.contests)
    rows = [
        [
            links[c.name],
            f"{c.variables:,}",
            cells.energy(c.reference.energy),
            c.reference.standing,
            authority(c),
        ]
        + [published(c.reference)] * any_published
        for c in comparison.contests
    ]
    header = ["Instance", "Variables", "Reference", "Standing", "By"] + ["Published value"] * any_published
    return Table("References", header, rows, words=[0, 3, 4, 5])


def gaps(comparison: Comparison) -> Table:
    def cell(contest: Contest, solver: str) -> Cell:
        if solver not in contest.runs:
            return Cell("-")
        text = "none" if contest.mean(solver, "gap") == 1 else cells.of_contest(contest, solver, "gap")
        proved = contest.mean(solver, "proved") == 1
        return Cell(text + "*" * proved, shade=contest.mean(solver, "score") / 100 - 1)

    links = instance_cells(comparison)
    rows = [[links[c.name], *(cell(c, solver) for solver in comparison.ranked)] for c in comparison.contests]
    note = "Means over seeds. A star: proved with every seed. A dash: not taken. None: no answer in time."
    return Table("Gap by instance", ["Instance", *comparison.ranked], rows, note)


def median_energy(runs: list[JudgedRun]) -> float:
    return float(middle([run.energies[-1] for run in runs]))


def outcome(run: JudgedRun) -> str:
    status = run.record["status"]
    return f"{status} (refuted)" if run.refuted else f"{status} (late)" if run.overran else status


def results(contest: Contest, solvers: list[str]) -> Table:
    rows: list[list[Cell | str]] = []
    for solver in solvers:
        if runs := contest.runs.get(solver):
            bound = -float(middle([-run.bounds[-1] for run in runs]))
            seconds = np.array([run.record["seconds"] for run in runs])
            notes = (run.record["note"] for run in runs if run.record.get("note"))
            rows.append(
                [
                    cells.solver_cell(solver),
                    *map(cells.energy, (median_energy(runs), bound)),
                    *(
                        cells.of_contest(contest, solver, m)
                        for m in ("gap", "time_to_target", "time_to_proof")
                    ),
                    duration(float(middle(seconds))),
                    ": ".join([listed(dict.fromkeys(map(outcome, runs))), *dict.fromkeys(notes)]),
                ]
            )
    header = ["Solver", "Energy", "Bound", "Gap", "Time to target", "Time to proof", "Run time", "Status"]
    skipped = dict.fromkeys(r["solver"] for r in contest.records if r["solver"] not in contest.runs)
    note = "Energies, bounds and run times are medians over seeds." * any(
        len(r) > 1 for r in contest.runs.values()
    )
    note += f" Not taken by {listed(skipped)}." * bool(skipped)
    return Table("Results", header, rows, note.strip(), words=[0, 7])
