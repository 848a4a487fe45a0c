"""Recompute a certificate's energy and bound in exact arithmetic over the model's float64 costs."""

import math
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from mapbench.certificates.certificate import Certificate
from mapbench.certificates.fingerprint import mismatch
from mapbench.certificates.problem import Factor, InvalidProof, exact_factors, require, whole_problem
from mapbench.certificates.steps import Checker
from mapbench.errors import InputError
from mapbench.formats.text.paths import FilePath
from mapbench.model import Model
from mapbench.status import ABSOLUTE_GAP, Exact, Status, rounded_down, status_of, tolerance

_FEW_ULPS, _ABSOLUTE_GAP = Fraction(1, 2**48), Fraction(ABSOLUTE_GAP)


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
    whole = all(entry % one == 0 for entries in finite[:-1] for entry in entries)
    cutoff = math.ceil(Fraction(model.cutoff) * one) if model.cutoff < math.inf else allowed

    terms = [] if certificate.assignment is None else _terms(model, factors, certificate.assignment)
    enough = sum(terms) if terms else min(cutoff, highest)
    require(not terms or (enough < allowed and enough / one < model.cutoff), "its assignment is infeasible")
    energy: Exact = Fraction(enough, one) if terms else math.inf
    excess = max(0, enough - floor)
    allowed_gap = tolerance(Fraction(excess, one), whole)

    precision = int(Fraction(allowed_gap) * one / 2) if terms else 0
    checker = Checker(units, 2 * excess + 1024, precision, iter(certificate.proof))
    units_proved = checker.rounded_bound(whole_problem(model, factors))
    bound: Exact = math.inf if units_proved > highest else Fraction(units_proved, one)
    status, proved = status_of(energy, bound, allowed_gap, model.cutoff), rounded_down(bound)
    if status == Status.INFEASIBLE:
        return Verification(True, status, lower_bound=math.inf)

    if certificate.lower_bound is None:
        require(float(bound) >= model.cutoff, "it claims infeasibility, and does not prove it")
    else:
        overstated = Fraction(certificate.lower_bound) - bound > allowed_gap
        require(not overstated, f"it claims the bound {certificate.lower_bound}, and proves {proved}")
    if not terms:
        require(certificate.energy is None, "it claims an energy, and has no assignment")
        return Verification(True, status, lower_bound=proved)
    # Costs that came from logarithms may differ in their last bits on another platform.
    ulps = min(
        _FEW_ULPS * Fraction(sum(map(abs, terms)), one),
        max(_FEW_ULPS * Fraction(abs(enough), one), _ABSOLUTE_GAP),
    )
    require(
        certificate.energy is not None and abs(Fraction(certificate.energy) - Fraction(enough, one)) <= ulps,
        f"it claims the energy {certificate.energy}, and has {float(energy)}",
    )
    return Verification(True, status, float(energy), proved)


def _terms(model: Model, factors: list[Factor], assignment: ArrayLike) -> list[int]:
    labels, is_seen = model.check_assignment(assignment), model.observed >= 0
    require((labels == model.observed)[is_seen].all(), "evidence is broken")
    places = np.where(is_seen, 0, labels).tolist()
    return [table[tuple(places[v] for v in scope)] for scope, table in factors]
