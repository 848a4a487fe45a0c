"""Seeded random models: a family of graphs times a family of potentials."""

from mapbench.generators.base import GraphFamily, PotentialFamily
from mapbench.generators.registry import GRAPH_FAMILIES, POTENTIAL_FAMILIES, generate, generate_graph

__all__ = [
    "GRAPH_FAMILIES",
    "POTENTIAL_FAMILIES",
    "GraphFamily",
    "PotentialFamily",
    "generate",
    "generate_graph",
]
