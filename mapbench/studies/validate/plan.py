"""The instances and sizes of the study."""

import dataclasses
from dataclasses import dataclass
from typing import Any, NamedTuple

from mapbench.bench.instances import Generated
from mapbench.errors import OptionError
from mapbench.generators import GRAPH_FAMILIES, POTENTIAL_FAMILIES
from mapbench.graphs import Growth

SMALL_PHI = 0.01
"""Wherever K alone is varied: most balls then have radius K."""


class TheoremCase(NamedTuple):
    instance: Generated
    growth: Growth
    epsilon: float
    delta: float
    full_runs: int


class GraphCase(NamedTuple):
    name: str
    family: str
    shape: dict[str, Any]
    radii: tuple[int, ...]
    """The values of K."""

    def instance(self, kind: str, potential: str, **parameters: Any) -> Generated:
        return Generated(f"{self.name}, {kind}", self.family, potential, 1, self.shape | parameters)


@dataclass(frozen=True)
class Plan:
    theorem: tuple[TheoremCase, ...]
    planted: tuple[GraphCase, ...]
    frustrated: tuple[GraphCase, ...]
    """Small enough for a proof of the optimum."""
    trapped: tuple[GraphCase, ...]
    phis: tuple[float, ...]
    """Swept on the planted instances, besides `SMALL_PHI`."""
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

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not value or (isinstance(value, int) and value < 2):
                raise OptionError(f"a plan's {name} cannot be {value!r}")
        for case in self.theorem:
            # Above e^(-1/2), the theorem's run is shorter than Lemma 1's.
            if not 0 < case.delta <= 0.6 or case.full_runs < 1:
                raise OptionError(
                    f"{case.instance.name}: a case needs a run, and delta above 0 and at most 0.6"
                )


def recipe(instance: Generated) -> str:
    """The arguments of `mapbench generate` that give this instance, defaults included."""

    def settings(family: Any) -> str:
        values = {
            one.name: instance.parameters.get(one.name, one.default) for one in dataclasses.fields(family)
        }
        return " ".join(
            f"{name}={'x'.join(map(str, value)) if isinstance(value, tuple) else value}"
            for name, value in values.items()
        )

    graph, potential = GRAPH_FAMILIES[instance.family], POTENTIAL_FAMILIES[instance.potential]
    return (
        f"{instance.family} {settings(graph)} --potential {instance.potential} {settings(potential)} "
        f"--seed {instance.seed}"
    )


def ising(name: str, family: str, **shape: Any) -> Generated:
    return Generated(name, family, "ising", 1, {"alpha": 4, **shape})


def rewarded(name: str, family: str, potential: str, **parameters: Any) -> Generated:
    return Generated(f"{name}, {potential}", family, potential, 1, parameters)


# The theorem takes any valid (ρ, C), and its mean radius is 5·C·2^ρ/ε. Beyond paths, ρ = 2 gives smaller
# balls than the true rate, which keeps them below a quarter of a graph that can still be solved.
PATH, LADDER, STRIP, LAAKSO, GRID = Growth(1, 2), Growth(2, 1), Growth(2, 1.25), Growth(2, 1.12), Growth(2, 2)
_SMALL_GRID = TheoremCase(ising("control: grid, Ising", "grid", shape=(10, 10)), GRID, 0.1, 0.1, 5)

# Each 2ε lies below the error of single-site updates on a pilot instance. The runs are enough
# for both intervals to clear their bounds if every run succeeds.
FULL = Plan(
    theorem=(
        TheoremCase(rewarded("path", "path", "permutation", n=40_000, field=0.2), PATH, 0.09, 0.1, 42),
        TheoremCase(
            rewarded("cycle", "cycle", "permutation", n=40_000, labels=12, field=0.2), PATH, 0.09, 0.1, 42
        ),
        TheoremCase(rewarded("ladder", "strip", "permutation", length=20_000), LADDER, 0.125, 0.1, 36),
        TheoremCase(rewarded("ladder", "strip", "planted", length=15_000), LADDER, 0.18, 0.1, 36),
        TheoremCase(
            rewarded("strip of width 3", "strip", "planted", length=16_000, width=3, labels=5),
            STRIP,
            0.15,
            0.1,
            36,
        ),
        TheoremCase(rewarded("Laakso graph", "laakso", "planted", level=7, labels=6), LAAKSO, 0.15, 0.15, 24),
        TheoremCase(ising("control: path, Ising", "path", n=20_000), PATH, 0.15, 0.1, 5),
        _SMALL_GRID,
    ),
    planted=(
        GraphCase("path", "path", {"n": 4000}, (2, 4, 8, 16, 32)),
        GraphCase("2D grid", "grid", {"shape": (64, 64)}, (2, 3, 4, 6, 8)),
        GraphCase("3D grid", "grid", {"shape": (16, 16, 16)}, (2, 3, 4)),
        GraphCase("geometric", "geometric", {"n": 2500, "degree": 5}, (2, 3, 4, 6, 8)),
        GraphCase("doubling", "doubling", {"n": 3000}, (2, 3, 6, 12, 24)),
        GraphCase("expander", "expander", {"n": 4000, "degree": 3}, (2, 3, 4, 6)),
    ),
    frustrated=(
        GraphCase("path", "path", {"n": 4000}, (2, 3, 4, 6, 8, 12)),
        GraphCase("2D grid", "grid", {"shape": (40, 40)}, (2, 3, 4, 6, 8)),
        GraphCase("3D grid", "grid", {"shape": (7, 7, 7)}, (2, 3, 4)),
        GraphCase("geometric", "geometric", {"n": 1600, "degree": 5}, (2, 3, 4, 6, 8)),
        GraphCase("doubling", "doubling", {"n": 1600}, (2, 3, 4, 6, 8, 12)),
        GraphCase("expander", "expander", {"n": 400, "degree": 3}, (2, 3, 4, 5, 6)),
    ),
    trapped=(
        GraphCase("cycle", "cycle", {"n": 1000}, (2, 4, 8, 16, 32)),
        GraphCase("2D torus", "torus", {"shape": (32, 32)}, (2, 3, 4, 6, 8, 10)),
        GraphCase("3D torus", "torus", {"shape": (10, 10, 10)}, (2, 3, 4, 5)),
        GraphCase("geometric", "geometric", {"n": 2000, "degree": 5}, (2, 3, 4, 6, 8)),
        GraphCase("doubling", "doubling", {"n": 2000}, (2, 3, 4, 6, 8, 12, 16)),
        GraphCase("expander", "expander", {"n": 16_000, "degree": 3}, (2, 3, 4, 5, 6)),
    ),
    phis=(0.03, 0.1, 0.3, 0.5, 0.7, 0.85),
    runs=10,
    coverage_sizes=(4, 6, 8, 12, 16, 32),
    coverage_runs=2000,
    perturbations=1000,
    boundary_side=20,
    boundary_radii=(2, 3, 4, 5, 7),
    scaling_sides=(20, 40, 80, 160, 320),
)

_QUICK_GRAPHS = (
    GraphCase("path", "path", {"n": 500}, (2, 4, 8)),
    GraphCase("2D grid", "grid", {"shape": (20, 20)}, (2, 3, 4)),
    GraphCase("expander", "expander", {"n": 120, "degree": 3}, (2, 3, 4)),
)
QUICK = Plan(
    theorem=(
        TheoremCase(rewarded("ladder", "strip", "planted", length=10_000), LADDER, 0.18, 0.2, 19),
        _SMALL_GRID,
    ),
    planted=_QUICK_GRAPHS,
    frustrated=_QUICK_GRAPHS,
    trapped=(*_QUICK_GRAPHS[:2], GraphCase("expander", "expander", {"n": 2000, "degree": 3}, (2, 3, 4))),
    phis=(0.1, 0.6, 0.85),
    runs=5,
    coverage_sizes=(4, 8, 16),
    coverage_runs=200,
    perturbations=100,
    boundary_side=13,
    boundary_radii=(2, 3, 5),
    scaling_sides=(20, 40, 80),
)
