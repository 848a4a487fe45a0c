"""Solvers against each other, on the instances that both took."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from mapbench.reporting.comparison.measures.contest import Contest

SOONER = 2.0
"""A solver wins on speed if it reaches the target this many times sooner."""

_SUM_ROUNDING = 1e-14


def lower_gap(contest: Contest, solver: str, rival: str) -> bool:
    margin = contest.reference.tolerance / contest.reference.unit + _SUM_ROUNDING
    return contest.mean(solver, "gap") < contest.mean(rival, "gap") - margin


def sooner(contest: Contest, solver: str, rival: str) -> bool:
    if contest.mean(rival, "reached") == 0:
        return contest.mean(solver, "reached") > 0
    return SOONER * contest.mean(solver, "time_to_target") < contest.mean(rival, "time_to_target")


class Duels(NamedTuple):
    """Numbers of instances, by (solver, rival)."""

    met: Counter[tuple[str, str]]
    on_energy: Counter[tuple[str, str]]
    on_speed: Counter[tuple[str, str]]


def duels(contests: Sequence[Contest]) -> Duels:
    def wins(beats: Callable[[Contest, str, str], bool]) -> Counter[tuple[str, str]]:
        return Counter((a, b) for c in contests for a in c.runs for b in c.runs if a != b and beats(c, a, b))

    return Duels(wins(lambda *_: True), wins(lower_gap), wins(sooner))


def losses(contests: Sequence[Contest], solver: str) -> list[Contest]:
    """The instances on which some rival has a lower gap, with the solver's largest gap first."""
    lost = [c for c in contests if solver in c.runs and any(lower_gap(c, rival, solver) for rival in c.runs)]
    return sorted(lost, key=lambda contest: -round(contest.mean(solver, "gap"), 9))
