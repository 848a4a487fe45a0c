"""`mapbench solve --best`."""

import json
import logging
import math
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from mapbench.cli import common
from mapbench.errors import OptionError

if TYPE_CHECKING:
    from mapbench.cli.model_input import ModelInput
    from mapbench.ranking import Ranking

_SHOWN_LABELS = 12

Command = TypeVar("Command", bound=Callable[..., Any])


def with_best(command: Command) -> Command:
    distance = click.option(
        "--min-distance", metavar="D", type=click.IntRange(1), help="With --best: differ in D variables."
    )
    best = click.option("--best", metavar="K", help="List the K best assignments, or `all` optimal ones.")
    return best(distance(command))


def solve_best(
    problem: "ModelInput",
    best: str | None,
    distance: int | None,
    budget: dict[str, Any],
    others: dict[str, object],
    output: Path | None,
    as_json: bool,
) -> int:
    """`others` has the options that do not go with this."""
    from mapbench.ranking import best_k
    from mapbench.runtime.interrupts import ctrl_c_held

    if best is None:
        raise OptionError("--min-distance needs --best")
    if best != "all" and not (best.isdecimal() and len(best) < 20 and int(best) > 0):
        raise OptionError(f"--best must be a whole number above 0, or all, not {best!r}")
    if clash := [name for name, value in others.items() if value]:
        raise OptionError(f"--best has its own method; leave out {clash[0]}")
    common.check_outputs([output], inputs=[problem.path, problem.evidence])
    with common.status_line(f"reading {problem.path}") as show:
        model = problem.read()
        click.get_current_context().with_resource(ctrl_c_held())
        show("ranking")
        ranking = best_k(model, None if best == "all" else int(best), min_distance=distance or 1, **budget)
    try:
        if output:
            _save(output, ranking)
    finally:
        if as_json:
            common.print_json(ranking.to_json())
        else:
            _print(ranking)
    sys.stdout.flush()
    return 0 if ranking or ranking.next_bound == math.inf else 1


def _save(output: Path, ranking: "Ranking") -> None:
    from mapbench.formats.text.paths import atomic_write, unpacked_name

    is_json = unpacked_name(output).lower().endswith(".json")
    if not (is_json or ranking):
        logging.getLogger("mapbench").warning(f"There is no assignment, so {output} was not written.")
        return
    with atomic_write(output) as file:
        if is_json:
            file.write(json.dumps(ranking.to_json(), allow_nan=False).encode())
            return
        # A reader of UAI results takes the last answer, so that is the best.
        for index, result in enumerate(reversed(ranking)):
            labels = [] if result.assignment is None else result.assignment.tolist()
            file.write(
                f"{'-BEGIN-' if index else 'MPE'}\n{' '.join(map(str, [len(labels), *labels]))}\n".encode()
            )


def _print(ranking: "Ranking") -> None:
    rows = [("rank", "status", "energy", "lower bound", "assignment, and then changes from it")]
    for rank, result in enumerate(ranking, 1):
        numbers = f"{result.energy:.15g}", f"{result.lower_bound:.15g}"
        rows.append((str(rank), result.status, *numbers, _labels(ranking, rank - 1)))
    widths = [max(len(row[column]) for row in rows) for column in range(4)]
    for *cells, labels in rows if ranking else []:
        print(*(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)), labels, sep="  ")
    if ranking.next_bound == math.inf:
        print("No further assignment exists." if ranking else "No assignment is feasible.")
    else:
        other = "further" if ranking else "feasible"
        print(
            f"Any {other} assignment has energy at least {ranking.next_bound:.15g} ({ranking.stop_reason})."
        )


def _labels(ranking: "Ranking", index: int) -> str:
    import numpy as np

    labels, layout = np.asarray(ranking[index].assignment), ranking[index].layout
    changed = np.flatnonzero(labels != ranking[0].assignment) if index else np.arange(len(labels))
    words = [
        f"{layout.variables[v]}={layout.state_names[v][labels[v]] if layout.state_names else labels[v]}"
        for v in changed[:_SHOWN_LABELS].tolist()
    ]
    return " ".join(
        words
        + [f"... ({len(changed):,} in all; --output or --json gives them)"] * (len(changed) > len(words))
    )
