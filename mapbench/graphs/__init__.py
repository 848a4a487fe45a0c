"""Graphs, their balls and their growth. Kernels load on first use, so importing this needs no numba."""

from mapbench.graphs.estimate import GrowthEstimate, estimate_growth
from mapbench.graphs.expansion import local_expansion
from mapbench.graphs.graph import Graph, Growth
from mapbench.graphs.growth import ball_sizes, growth_constant
from mapbench.graphs.neighbours import GraphLike, adjacency

__all__ = [
    "Graph",
    "GraphLike",
    "Growth",
    "GrowthEstimate",
    "adjacency",
    "ball_sizes",
    "estimate_growth",
    "growth_constant",
    "local_expansion",
]
