"""The instances and sizes of the study."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from mapbench.bench.instances import Generated
from mapbench.graphs import Growth


class TheoremCase(NamedTuple):
    instance: Generated
    growth: Growth
    epsilon: float
    delta: float
    full_runs: int


class PracticalCase(NamedTuple):
    instance: Generated
    K: int


@dataclass(frozen=True)
class Plan:
    theorem: tuple[TheoremCase, ...]
    practical: tuple[PracticalCase, ...]
    phis: tuple[float, ...]
    runs: int
    """For each point of a curve."""
    coverage_sizes: tuple[int, ...]
    coverage_runs: int
    perturbations: int
    """Pairs of models for Lemma 2."""
    boundary_side: int
    boundary_radii: tuple[int, ...]
    """The values of K at which Lemma 4 is simulated."""
    scaling_sides: tuple[int, ...]
    picture_side: int = 32


def ising(name: str, family: str, **shape: Any) -> Generated:
    return Generated(name, family, "ising", 1, {"alpha": 4, **shape})


def potts(name: str, family: str, labels: int, **shape: Any) -> Generated:
    """Strong couplings, so that random labels earn little more than 1/labels of the optimum."""
    return Generated(
        f"{name}, {labels}-label Potts", family, "potts", 1, {"labels": labels, "coupling": 40, **shape}
    )


# The theorem takes any valid (ρ, C), and its mean radius is 5·C·2^ρ/ε. On strips ρ = 2 gives smaller
# balls than ρ = 1, which keeps them well below a quarter of a graph that can still be solved.
PATH, LADDER, STRIP, GRID = Growth(1, 2), Growth(2, 1), Growth(2, 1.25), Growth(2, 2)
# Vacuous on purpose, one for each reason.
_CONTROLS = (
    TheoremCase(ising("short path, Ising", "path", n=6000), PATH, 0.45, 0.5, 1),
    TheoremCase(ising("grid, Ising", "grid", shape=(10, 10)), GRID, 0.1, 0.1, 1),
)

FULL = Plan(
    theorem=(
        TheoremCase(potts("strip of width 3", "strip", 4, length=10_000, width=3), STRIP, 0.35, 0.5, 1),
        TheoremCase(potts("ladder", "strip", 4, length=12_000, width=2), LADDER, 0.3, 0.25, 1),
        TheoremCase(ising("path, Ising", "path", n=20_000), PATH, 0.15, 0.1, 2),
        TheoremCase(potts("cycle", "cycle", 4, n=12_000), PATH, 0.25, 0.1, 2),
        TheoremCase(potts("path", "path", 8, n=10_000), PATH, 0.35, 0.01, 2),
        *_CONTROLS,
    ),
    practical=(
        PracticalCase(ising("path", "path", n=1000), 100),
        PracticalCase(ising("grid", "grid", shape=(30, 30)), 8),
        PracticalCase(ising("geometric", "geometric", n=900, degree=5), 7),
        PracticalCase(ising("doubling", "doubling", n=900, dimension=1.5), 12),
        PracticalCase(ising("expander", "expander", n=400, degree=3), 6),
    ),
    phis=(0.01, 0.03, 0.1, 0.3, 0.5, 0.7, 1.0),
    runs=30,
    coverage_sizes=(4, 6, 8, 12, 16, 32),
    coverage_runs=2000,
    perturbations=1000,
    boundary_side=20,
    boundary_radii=(2, 3, 4, 5, 7),
    scaling_sides=(20, 40, 80, 160, 320),
)

QUICK = Plan(
    theorem=(TheoremCase(potts("path", "path", 8, n=8000), PATH, 0.35, 0.5, 1), *_CONTROLS),
    practical=(
        PracticalCase(ising("path", "path", n=200), 25),
        PracticalCase(ising("grid", "grid", shape=(13, 13)), 5),
        PracticalCase(ising("geometric", "geometric", n=200, degree=5), 4),
        PracticalCase(ising("doubling", "doubling", n=200, dimension=1.5), 6),
        PracticalCase(ising("expander", "expander", n=200, degree=3), 5),
    ),
    phis=(0.01, 0.1, 0.6, 1.0),
    runs=5,
    coverage_sizes=(4, 8, 16),
    coverage_runs=200,
    perturbations=100,
    boundary_side=13,
    boundary_radii=(2, 3, 5),
    scaling_sides=(20, 40, 80),
)
