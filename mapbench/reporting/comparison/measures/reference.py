"""The best that is known of an instance, and how far an energy or a bound is from it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mapbench.model.arrays import Floats
from mapbench.records import checks
from mapbench.records.record import Record

KNEE = 1e-4
"""The score is linear in gaps below this, and logarithmic above."""


@dataclass(frozen=True)
class Yardstick:
    energy: float
    """The lowest known; +inf if there is none."""
    tolerance: float
    floor: float
    unit: float
    """The energy that gaps are measured in."""
    provers: tuple[str, ...]
    """The solvers with a proof that nothing refutes."""
    published: Record | None
    against_published: str
    """One of "matched", "beaten" and "not reached"; empty without a published value."""

    @property
    def proved_elsewhere(self) -> bool:
        return bool(self.published and self.published["proved"] and self.against_published != "beaten")

    @property
    def standing(self) -> str:
        if self.provers or self.proved_elsewhere:
            return "proved optimal" if self.energy < math.inf else "proved infeasible"
        return "best known" if self.energy < math.inf else "no answer"

    def gaps(self, energies: Floats, bounds: Floats) -> Floats:
        """d / (d + unit) at a distance d above the reference: 0 on it, and 1 without an answer.

        Where nothing is feasible, the answer is the proof of that.
        """
        if self.energy == math.inf:
            return self.bound_gaps(bounds)
        above = energies - self.energy
        shares = np.divide(above, above + self.unit, out=np.ones_like(above), where=above < math.inf)
        return np.where(above > self.tolerance, shares, 0.0)

    def bound_gaps(self, bounds: Floats) -> Floats:
        """d / unit at a distance d below the reference, which is 1 at the floor and without a bound."""
        if self.energy == math.inf:
            return (bounds < math.inf).astype(float)
        below = np.where(bounds > -math.inf, self.energy - np.maximum(bounds, self.floor), math.inf)
        return np.where(below > self.tolerance, np.minimum(below / self.unit, 1.0), 0.0)


def score(gaps: Floats) -> Floats:
    """100 at no gap, about 75, 50 and 25 at 0.1%, 1% and 10%, and 0 without an answer."""
    return 100 * (1 - np.log1p(gaps / KNEE) / np.log1p(1 / KNEE))


def reference_of(records: Sequence[Record], refutations: Sequence[str | None]) -> Yardstick:
    best = min(records, key=lambda record: record["energy"])
    energy, tolerance, published = best["energy"], best["tolerance"], best["reference"]
    if not published:
        outcome = ""
    elif checks.reference_is_beaten(records):
        outcome = "beaten"
    elif energy <= published["energy"] + published["tolerance"] + tolerance:
        # The energy found has all its digits, which the published one may lack.
        outcome = "matched"
    else:
        outcome, energy = "not reached", published["energy"]
    standing = (record for record, why in zip(records, refutations, strict=True) if not why)
    provers = dict.fromkeys(record["solver"] for record in standing if record["status"] in checks.PROVED)
    unit = _unit(records, energy, tolerance)
    return Yardstick(energy, tolerance, best["floor"], unit, tuple(provers), published, outcome)


def _unit(records: Sequence[Record], energy: float, tolerance: float) -> float:
    """The reference's height above the floor, which no losing solver can change.

    A reference on the floor has no height, and then the nearest miss in any trace stands in.
    """
    height = energy - records[0]["floor"]
    if tolerance < height < math.inf:
        return height
    distances = (row[1] - energy for record in records for row in record.get("trace", ()))
    return min((distance for distance in distances if tolerance < distance < math.inf), default=1.0)
