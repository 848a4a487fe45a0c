"""LOC-ALGO's parameters, radius law and iteration counts (Jung, Kohli and Shah, 2009)."""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from mapbench.errors import OptionError
from mapbench.model.arrays import Floats, Ints
from mapbench.options import Options, option

IterationRule = Literal["lemma", "theorem", "figure", "experiments"]
MAX_RADIUS = 2**31 - 1
"""Above the diameter of any graph that fits in a model."""


class Parameters(NamedTuple):
    phi: float
    K: int


@dataclass(frozen=True, kw_only=True)
class _Theorem(Options):
    epsilon: float = option(help="", above=0, below=1)
    rho: float = option(help="", above=0, maximum=100)
    C: float = option(help="", minimum=1, maximum=1e12)


@dataclass(frozen=True, kw_only=True)
class RadiusLaw(Options):
    """Pr[Q = i] = φ(1-φ)^(i-1) for i < K, and Pr[Q = K] = (1-φ)^(K-1)."""

    phi: float = option(help="The chance that a ball stops growing at each radius.", above=0, maximum=1)
    K: int = option(help="The largest radius.", minimum=1)

    def survival(self, distances: Ints) -> Floats:
        """Pr[Q > d]: the chance that a ball holds a node at distance d from its centre."""
        return np.where(distances < min(self.K, MAX_RADIUS), (1 - self.phi) ** distances, 0.0)

    def probabilities(self) -> Floats:
        """Pr[Q = i] for i from 1 to K."""
        return -np.diff(self.survival(np.arange(self.K + 1)))

    def mean(self) -> float:
        return (1 - (1 - self.phi) ** self.K) / self.phi

    def radii(self, uniforms: Floats) -> Ints:
        """One radius for each number in [0, 1), by inverting the law."""
        if self.phi == 1:
            return np.ones(len(uniforms), np.int64)
        with np.errstate(over="ignore"):
            geometric = 1 + np.floor(np.log1p(-uniforms) / math.log1p(-self.phi))
        return np.minimum(geometric, min(self.K, MAX_RADIUS)).astype(np.int64)


def parameters(epsilon: float, rho: float, C: float) -> Parameters:
    """Theorem 1's (φ, K), for graphs in which every ball has |B(v, r)| <= C·r^ρ. K is rounded up.

    φ = ε / (5·C·2^ρ) and K = (8ρ/φ)·ln(8ρ/φ) + (4/φ)·ln C + (4/φ)·ln(1/φ) + 2.
    """
    given = _Theorem(epsilon=epsilon, rho=rho, C=C)
    phi = given.epsilon / (5 * given.C * 2**given.rho)
    if phi < 1e-300:
        raise OptionError(f"epsilon={epsilon} is too small for K to be a number")
    scale = 8 * given.rho / phi
    return Parameters(phi, math.ceil(scale * math.log(scale) + 4 / phi * math.log(given.C / phi) + 2))


def iterations(n: int, rule: IterationRule = "lemma", delta: float = 0.1) -> int:
    """One of the paper's iteration counts for n nodes, rounded up. Logarithms are natural.

    lemma: 2n ln n (Lemma 1). theorem: 2T·n ln n with T = 2 ln(1/δ) (Theorem 1).
    figure: n ln² n (Figure 2). experiments: 4n ln n (Section 5).
    """
    if not 0 < delta < 1:
        raise OptionError(f"delta must lie between 0 and 1, not {delta}")
    log_n = math.log(max(n, 1))
    per_cover = {"lemma": 2, "theorem": -4 * math.log(delta), "figure": log_n, "experiments": 4}
    if rule not in per_cover:
        raise OptionError(f"the iteration rule must be one of {', '.join(per_cover)}, not {rule!r}")
    return math.ceil(per_cover[rule] * n * log_n)


def log10_iteration_cost(epsilon: float, rho: float, C: float, labels: int) -> float:
    """log10 of Theorem 1's bound on one iteration's work, labels^(C·K^ρ), which no float could hold."""
    exponent = math.log(C) + rho * math.log(parameters(epsilon, rho, C).K)
    return math.log10(labels) * math.exp(exponent) if exponent < 700 else math.inf
