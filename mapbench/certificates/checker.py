"""Recompute a certificate's energy and bound in exact arithmetic over the model's float64 costs."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from mapbench.certificates.certificate import Certificate
from mapbench.certificates.fingerprint import mismatch
from mapbench.certificates.problem import InvalidProof, Problem, exact_factors, require
from mapbench.certificates.steps import Checker
from mapbench.errors import InputError
from mapbench.formats.text.paths import FilePath
from mapbench.model import Model
from mapbench.status import Status

_RELATIVE_GAP, _FEW_ULPS = Fraction(1, 10**9), Fraction(1, 2**50)


@dataclass(frozen=True)
class Verification:
    """What the certificate really proves. A rejected one proves nothing."""

    valid: bool
    status: Status = Status.UNKNOWN
    energy: float = math.inf
    """Rounded to nearest."""
    lower_bound: float = -math.inf
    """Rounded down."""
    reason: str | None = None
    """Why it was rejected."""

    @property
    def gap(self) -> float:
        return self.energy - self.lower_bound if self.energy < math.inf else math.inf


def verify(model: Model, certificate: Certificate | FilePath) -> Verification:
    """Check a certificate, or the file of one, against a model with its evidence."""
    if not isinstance(model, Model):
        raise InputError(f"verify takes a Model and then a certificate, not a {type(model).__name__}")
    if not isinstance(certificate, Certificate):
        certificate = Certificate.load(certificate, model)
    try:
        if difference := mismatch(model, certificate.model):
            raise InvalidProof(difference)
        return _checked(model, certificate)
    except (InvalidProof, InputError) as error:
        return Verification(False, reason=str(error))
    except (LookupError, TypeError, ValueError, OverflowError, RecursionError) as error:
        return Verification(False, reason=f"it is malformed ({error!r})")


def _checked(model: Model, certificate: Certificate) -> Verification:
    claims = (certificate.energy, certificate.lower_bound)
    require(all(isinstance(claim, int | float | None) for claim in claims), "its claims are not numbers")
    factors, units = exact_factors(model)
    one, allowed = 1 << units.bits, units.beyond_any_total
    finite = [table[table < allowed].tolist() or [0] for _, table in factors]
    floor, highest = sum(map(min, finite)), sum(map(max, finite))
    magnitude = sum(abs(min(entries)) for entries in finite)
    whole = all(entry % one == 0 for entries in finite[:-1] for entry in entries)
    cutoff = math.ceil(Fraction(model.cutoff) * one) if model.cutoff < math.inf else allowed

    energy = None
    if certificate.assignment is not None:
        labels = model.check_assignment(certificate.assignment).tolist()
        require(
            all(seen in (-1, label) for seen, label in zip(model.observed, labels, strict=True)),
            "evidence is broken",
        )
        energy = sum(table[tuple(labels[v] for v in scope)] for scope, table in factors)
        require(energy < allowed and energy / one < model.cutoff, "its assignment is infeasible")

    problem = Problem(0, {v: np.zeros(size, object) for v, size in enumerate(model.cardinalities)}, [])
    for scope, table in factors:
        problem.add(scope, table)
    problem = problem.keeping({v: [label] for v, label in enumerate(model.observed.tolist()) if label >= 0})
    enough = min(cutoff, highest) if energy is None else energy
    bound = Checker(units, 2 * max(0, enough - floor) + 1024, iter(certificate.proof)).rounded_bound(problem)

    if energy is None and (bound > highest or bound / one >= model.cutoff):
        return Verification(True, Status.INFEASIBLE, lower_bound=math.inf)
    require(certificate.lower_bound is not None, "it claims infeasibility, and does not prove it")
    excess = max(0, (bound if energy is None else energy) - floor)
    rounding = _FEW_ULPS * (magnitude + excess)
    exact = whole and excess < one << 53
    tolerance = rounding + (0 if exact else _RELATIVE_GAP * excess)
    proved = _rounded_down(Fraction(bound, one))
    claimed = Fraction(certificate.lower_bound or 0) * one
    require(
        claimed <= bound + tolerance, f"it claims the bound {certificate.lower_bound}, and proves {proved}"
    )
    if energy is None:
        require(certificate.energy is None, "it claims an energy, and has no assignment")
        return Verification(True, lower_bound=proved)
    terms = sum(abs(table[tuple(labels[v] for v in scope)]) for scope, table in factors)
    claim_holds = (
        certificate.energy is not None
        and abs(Fraction(certificate.energy) * one - energy) <= 4 * _FEW_ULPS * terms
    )
    require(claim_holds, f"it claims the energy {certificate.energy}, and has {energy / one}")
    closed = bound >= energy if exact else energy - bound <= tolerance
    return Verification(True, Status.OPTIMAL if closed else Status.FEASIBLE, energy / one, proved)


def _rounded_down(value: Fraction) -> float:
    nearest = float(value)
    return nearest if nearest <= value else math.nextafter(nearest, -math.inf)
