"""The ways to read the paper's set-up, which leaves several choices open."""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from mapbench.solvers.local.loc import Loc
from mapbench.solvers.local.loc_draws import Border
from mapbench.studies import starts
from mapbench.studies.lab import loc

STARTS = {"all 0": starts.all_zero, "all 1": starts.all_one, "random": starts.uniformly_random}
LOG_BASES = {"e": math.e, "2": 2.0, "10": 10.0}
SIDE_R, SIDE_2R_MINUS_1, BALL = REGIONS = ("side r", "side 2r−1", "ball d < r")


class Procedure(NamedTuple):
    """What a reading comes to at one r. Readings that agree on it share their runs."""

    side: int
    """Of a square; 0 for a ball."""
    radius: int
    border: Border
    start: str
    forbidden: bool
    log_base: str

    @property
    def name(self) -> str:
        return "/".join(map(str, self))


@dataclass(frozen=True)
class Reading:
    """The defaults are the literal reading: the text's words, and the simplest choice where it has none."""

    region: str = SIDE_R
    start: str = "all 0"
    border: Border = "clipped"
    forbidden: bool = False
    """Whether two chosen neighbours are forbidden outright, in place of costing M."""
    log_base: str = "e"

    @property
    def variation(self) -> str:
        """How it differs from the literal reading, apart from the region."""
        changes = {
            "start": f"{self.start} start",
            "border": f"{self.border} squares",
            "forbidden": "forbidden entry",
            "log_base": f"log base {self.log_base}",
        }
        made = [text for name, text in changes.items() if getattr(self, name) != getattr(LITERAL, name)]
        return ", ".join(made) or "no change"

    def procedure(self, r: int) -> Procedure:
        settings = (self.start, self.forbidden, self.log_base)
        if r == 1:
            return Procedure(1, 0, "clipped", *settings)
        side = {SIDE_R: r, SIDE_2R_MINUS_1: 2 * r - 1, BALL: 0}[self.region]
        return Procedure(side, 0 if side else r, self.border, *settings)


LITERAL = Reading()
_VARIATIONS = (
    LITERAL,
    Reading(start="all 1"),
    Reading(start="random"),
    # From the all-0 start no move ever pays M, so the two models could not differ.
    Reading(start="random", forbidden=True),
    Reading(border="shifted"),
    Reading(border="wrapped"),
    Reading(border="inside"),
    Reading(log_base="2"),
    Reading(log_base="10"),
)
READINGS = tuple(
    replace(variation, region=region)
    for variation in _VARIATIONS
    for region in REGIONS
    if region != BALL or variation.border == LITERAL.border
)


@cache
def solver(procedure: Procedure, nodes: int) -> Loc:
    """LOC-ALGO with the experiments' 4n·log n updates."""
    updates = math.ceil(4 * nodes * math.log(nodes, LOG_BASES[procedure.log_base]))
    if procedure.side:
        return loc(square=procedure.side, border=procedure.border, iterations=updates)
    return loc(radius=(procedure.radius,), iterations=updates)
