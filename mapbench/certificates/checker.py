"""Recompute a certificate's energy and bound in exact arithmetic over the model's float64 costs."""

import contextlib
import math
from dataclasses import dataclass
from fractions import Fraction
from functools import partial

from mapbench.certificates.certificate import Certificate
from mapbench.certificates.fingerprint import mismatch
from mapbench.certificates.problem import Problem, whole_problem
from mapbench.certificates.rows import penalties_of, priced
from mapbench.certificates.steps import Checker, rounded_up
from mapbench.certificates.survey import survey
from mapbench.certificates.units import FORBIDDEN, InvalidProof, OutOfRoom, QuickUnits, Units, require
from mapbench.errors import InputError
from mapbench.formats.text.paths import FilePath
from mapbench.model import Model
from mapbench.model.rewriting import rewritten
from mapbench.status import ABSOLUTE_GAP, Exact, Status, rounded_down, status_of, tolerance

_FEW_ULPS = 2.0**-48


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
    except (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError) as error:
        return Verification(False, reason=f"it is malformed ({error!r})")


def _checked(model: Model, certificate: Certificate) -> Verification:
    claims = (certificate.energy, certificate.lower_bound)
    require(all(isinstance(claim, int | float | None) for claim in claims), "its claims are not numbers")
    energy, nodes = _energy(model, certificate), certificate.proof
    if model.constraints and nodes[0] and nodes[0][0]["step"] == "rows":
        prices, nodes = nodes[0][0], [nodes[0][1:], *nodes[1:]]
    else:
        prices, model = None, rewritten(model).model
    costs = survey(model, raw := Problem.of(model))
    enough = energy if energy < math.inf else model.cutoff if model.cutoff < costs.highest else costs.highest
    excess = max(Fraction(), Fraction(enough) - costs.floor)
    allowed_gap = tolerance(excess, costs.is_whole)

    def bound_in(units: Units) -> Exact:
        one = 1 << units.bits
        whole, precision, wanted = whole_problem(model, units, raw), 0, FORBIDDEN
        if energy < math.inf:
            precision = int(Fraction(allowed_gap) * one / 2)
            wanted = math.ceil((energy - Fraction(model.constant)) * one) - precision
        start, headroom = priced(model, raw, prices, units) if prices else whole, math.ceil(excess * one)
        if prices and start.sum_of_minima < whole.sum_of_minima < math.inf:
            headroom += whole.sum_of_minima - start.sum_of_minima
        if (proved := Checker(2 * headroom + 1024, precision, iter(nodes)).bound(start, wanted)) < wanted:
            proved = rounded_up(proved, whole, math.gcd(*units.integers(units.of(penalties_of(model)))))
        bound = math.inf if proved == math.inf else Fraction(proved, one) + Fraction(model.constant)
        return math.inf if bound > costs.highest else bound

    least: Exact = math.inf
    most: Exact = math.inf
    if (claimed := certificate.lower_bound) is not None:
        least, most = (
            Fraction(claimed) - Fraction(allowed_gap),
            Fraction(claimed) + Fraction(math.ulp(claimed)),
        )
    status = partial(status_of, energy, allowed_gap=allowed_gap, cutoff=model.cutoff)
    bound: Exact = -math.inf
    with contextlib.suppress(OutOfRoom):
        bound = bound_in(QuickUnits.reaching(costs.largest_sum))
    # Coarse units only lower a bound, so they serve wherever they bear out the claim, which was rounded down.
    if bound < least or (bound < most and status(bound) != status(most)):
        # A multiplier's rounding is multiplied by coefficients of up to 2^53.
        bound = bound_in(Units(Units.holding(costs.smallest).bits + 53 * bool(prices)))

    if status(bound) == Status.INFEASIBLE:
        return Verification(True, Status.INFEASIBLE, lower_bound=math.inf)
    if certificate.lower_bound is None:
        require(float(bound) >= model.cutoff, "it claims infeasibility, and does not prove it")
    else:
        fault = f"it claims the bound {certificate.lower_bound}, and proves {rounded_down(bound)}"
        require(bound >= least, fault)
    return Verification(True, status(bound), float(energy), rounded_down(bound))


def _energy(model: Model, certificate: Certificate) -> Exact:
    """The assignment's, which must be as claimed."""
    if certificate.assignment is None:
        require(certificate.energy is None, "it claims an energy, and has no assignment")
        return math.inf
    labels = model.check_assignment(certificate.assignment)
    require((labels == model.observed)[model.observed >= 0].all(), "evidence is broken")
    energy = model.exact_total(labels)
    require(float(energy) < model.cutoff, "its assignment is infeasible")
    # Costs that came from logarithms may differ in their last bits on another platform.
    size = abs(model.constant) + float(penalties_of(model).sum())
    size += sum(float(abs(terms).sum()) for terms in model.factor_costs(labels))
    ulps = min(_FEW_ULPS * size, max(_FEW_ULPS * abs(float(energy)), ABSOLUTE_GAP))
    require(
        certificate.energy is not None and abs(Fraction(certificate.energy) - Fraction(energy)) <= ulps,
        f"it claims the energy {certificate.energy}, and has {float(energy)}",
    )
    return energy
