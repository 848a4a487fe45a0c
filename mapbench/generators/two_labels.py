"""Potentials on two labels. All edges share one table, and each has its own weight."""

import math
from dataclasses import dataclass

import numpy as np

from mapbench.generators.base import MAX_STRENGTH, PotentialFamily
from mapbench.graphs import Graph
from mapbench.model import Model
from mapbench.options import option


@dataclass(frozen=True, kw_only=True)
class Ising(PotentialFamily):
    """The paper's Ising model: maximise Σ θ_i·x_i + Σ θ_ij·x_i·x_j over x in {0, 1}.

    θ_i ~ U[-1, 1] and θ_ij ~ U[-α, α] (Jung, Kohli and Shah 2009, section 5, setup 1).
    """

    alpha: float = option(1.0, help="Couplings are uniform in ±alpha.", minimum=0, maximum=MAX_STRENGTH)
    spins: bool = option(False, help="Let x be -1 or +1, with the same θ.")

    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        values = np.array([-1.0 if self.spins else 0.0, 1.0])
        unary = np.outer(rng.uniform(-1, 1, graph.num_nodes), values) + 0.0
        couplings = self.alpha * rng.uniform(-1, 1, graph.num_edges)
        table = np.outer(values, values)
        return Model.from_log_potentials(unary, graph.edges, table, couplings, grid_shape=graph.grid_shape)


@dataclass(frozen=True, kw_only=True)
class Hardcore(PotentialFamily):
    """The paper's weighted independent set: maximise Σ θ_i·x_i, with no two neighbours both 1.

    θ_i ~ U[0, 1] (Jung, Kohli and Shah 2009, section 5, setup 2).
    """

    penalty: float | None = option(
        None,
        help="The paper's M: the cost of two neighbours that are both 1. By default that is forbidden.",
        above=0,
        maximum=MAX_STRENGTH,
    )

    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        unary = np.outer(rng.random(graph.num_nodes), [0, 1])
        table = [[0.0, 0.0], [0.0, -math.inf if self.penalty is None else -self.penalty]]
        return Model.from_log_potentials(unary, graph.edges, table, grid_shape=graph.grid_shape)


@dataclass(frozen=True, kw_only=True)
class PlusMinusJ(PotentialFamily):
    """The ±J spin glass: minimise Σ h_i·s_i + Σ J_ij·s_i·s_j over s = ±1, with each J_ij = ±1."""

    ferromagnetic: float = option(0.5, help="Chance that an edge favours equal spins.", minimum=0, maximum=1)
    field: float = option(0.0, help="Each h_i is ±field, with a fair sign.", minimum=0, maximum=MAX_STRENGTH)

    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        fields = np.where(rng.random(graph.num_nodes) < 0.5, 0.0 - self.field, self.field)
        couplings = np.where(rng.random(graph.num_edges) < self.ferromagnetic, -1.0, 1.0)
        return Model.from_ising(fields, graph.edges, couplings, grid_shape=graph.grid_shape)


@dataclass(frozen=True, kw_only=True)
class Gaussian(PotentialFamily):
    """The Gaussian spin glass: minimise Σ h_i·s_i + Σ J_ij·s_i·s_j over s = ±1, with J_ij ~ N(0, 1)."""

    field: float = option(0.1, help="Standard deviation of each h_i.", minimum=0, maximum=MAX_STRENGTH)

    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        fields, couplings = rng.normal(0, self.field, graph.num_nodes), rng.normal(0, 1, graph.num_edges)
        return Model.from_ising(fields, graph.edges, couplings, grid_shape=graph.grid_shape)
