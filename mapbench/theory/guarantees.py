"""The expected gap of LOC-ALGO at any (φ, K), and the cheapest (φ, K) for a wanted gap."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mapbench.errors import InputError, OptionError
from mapbench.graphs import ball_sizes
from mapbench.model import Model
from mapbench.model.arrays import Floats
from mapbench.options import checked
from mapbench.theory.probability import probability_terms
from mapbench.theory.schedule import Parameters, RadiusLaw
from mapbench.theory.views import EdgeList, ball_graph, pairwise_graph, require_model

if TYPE_CHECKING:
    from mapbench.kernels.factor_graph import FactorGraph

_PHIS_PER_OCTAVE = 8
_SAMPLED_CENTRES = 32


class ExpectedGap(NamedTuple):
    """For a run of whole balls whose length is fixed beforehand. It is covered if it held every node."""

    paper: float
    """5·φ·Σ range. It rests on Lemma 4 as printed, so it is proved only where it is at least `sharpened`."""
    sharpened: float
    """Σ Pr[e ∈ B]·(largest mixed difference). It bounds the mean gap, counting 0 for an uncovered run."""
    given_covered: float
    """`sharpened`·n/(n - 1). It bounds the mean gap of the covered runs of 2n ln n iterations or more."""


def expected_gap(model: Model, phi: float, K: int) -> ExpectedGap:
    """Bounds on the expected energy less the optimum, from any start; +inf if an edge's table forbids."""
    from mapbench.kernels.loc.edge_spread import edge_spreads

    law, graph = RadiusLaw(phi=phi, K=K), pairwise_graph(model)
    ranges, mixed = (edge_spreads(graph, np.arange(graph.num_factors), mixed) for mixed in (False, True))
    if np.isinf(ranges).any():
        return ExpectedGap(math.inf, math.inf, math.inf)
    sharpened = float(np.add(*probability_terms(_edges(graph), law)) @ mixed)
    return ExpectedGap(5 * law.phi * float(ranges.sum()), sharpened, sharpened * _conditioning(graph))


def log10_expected_work(model: Model, phi: float, K: int) -> float:
    """log10 of an estimate of the table entries in one iteration, from a sample of centres.

    A ball is eliminated layer by layer, and a layer of k variables with up to L labels costs k·L^k.
    """
    require_model(model)
    law, layer_work = RadiusLaw(phi=phi, K=K), _log_layer_work(model)
    return float(
        _log_work(layer_work, np.array([law.phi]), min(law.K, len(layer_work)))[0, -1] / math.log(10)
    )


def cheapest_parameters(model: Model, gap: float) -> Parameters:
    """The (φ, K) with the least `log10_expected_work` whose `expected_gap(...).given_covered` is <= `gap`.

    It tries eight values of φ to each halving, and every K up to twice the least that can suffice.
    """
    from mapbench.kernels.loc.edge_spread import edge_spreads

    gap, graph = checked("gap", gap, float), pairwise_graph(model)
    if not gap > 0:
        raise OptionError(f"gap must be above 0, not {gap}")
    spreads = edge_spreads(graph, np.arange(graph.num_factors), mixed=True) * _conditioning(graph)
    if np.isinf(spreads).any():
        factor = model.describe_factor(graph.origin[np.argmax(spreads)])
        raise InputError(f"no parameters guarantee a gap, since {factor} has a forbidden entry")
    if spreads.sum() <= gap:
        return Parameters(1.0, 1)
    # Practically a fixed radius, and small enough to suffice once K exceeds the diameter.
    least_phi = min(1e-3 / graph.num_variables, gap / float(spreads.sum()) / 2)
    if least_phi == 0:
        raise OptionError(f"gap={gap} is too small for φ to be a number")
    depth = 8
    while True:
        octaves = np.arange(1, _PHIS_PER_OCTAVE * (depth.bit_length() + 4)) / _PHIS_PER_OCTAVE
        phis = np.append(0.5**octaves, least_phi)
        # The margin covers sums taken in another order than `expected_gap` takes them.
        suffices = _gap_table(_edges(graph), spreads, phis, depth) <= gap * (1 - 1e-12)
        wanted = 2 * (1 + int(suffices.any(axis=0).argmax())) if suffices.any() else 2 * depth
        if wanted <= depth:
            break
        depth = wanted
    work = np.where(suffices[:, :wanted], _log_work(_log_layer_work(model), phis, wanted), np.inf)
    column, row = np.unravel_index(work.T.argmin(), work.T.shape)
    return Parameters(float(phis[row]), int(column) + 1)


def _edges(graph: "FactorGraph") -> EdgeList:
    return EdgeList(graph.num_variables, graph.scope.reshape(-1, 2))


def _conditioning(graph: "FactorGraph") -> float:
    """At least 1 / Pr[covered] after 2n ln n iterations."""
    return graph.num_variables / max(1, graph.num_variables - 1)


def _gap_table(edges: EdgeList, spreads: Floats, phis: Floats, depth: int) -> Floats:
    """Σ Pr[e ∈ B]·spread, with a row for each φ and a column for each K from 1 to `depth`."""
    from mapbench.kernels.loc.edge_layers import edge_layers
    from mapbench.kernels.structure.adjacency import adjacency_of_edges

    table = np.zeros((len(phis), depth))
    for block in edge_layers(adjacency_of_edges(*edges), edges.ends, depth):
        # In a lattice most edges have the same surroundings, which then need evaluating once.
        rows = np.hstack([block.nodes, block.uneven]).view(np.dtype((np.void, 16 * depth))).ravel()
        _, first, kind = np.unique(rows, return_index=True, return_inverse=True)
        weights = np.bincount(kind, spreads[block.edges])
        nodes, uneven = block.nodes[first], block.uneven[first]
        for row, phi in enumerate(phis.tolist()):
            survival = RadiusLaw(phi=phi, K=depth).survival(np.arange(depth))
            one_sided = uneven * survival
            splitting = phi * one_sided.cumsum(axis=1) + (1 - phi) * one_sided
            table[row] += weights @ (splitting / (nodes * survival).cumsum(axis=1))
    return table


def _log_layer_work(model: Model) -> Floats:
    """Entry d is ln of the mean work on the layer at distance d from a centre."""
    adjacency = ball_graph(model)
    linked = np.flatnonzero(np.diff(adjacency.start))
    if len(linked) == 0:
        return np.log([float(model.cardinalities.max(initial=1))])
    centres = np.random.default_rng(0).permutation(linked)[:_SAMPLED_CENTRES].tolist()
    layers = [np.diff(ball_sizes(adjacency, centre)) for centre in centres]
    total, log_labels = np.full(max(map(len, layers)), -np.inf), math.log(model.cardinalities[linked].max())
    for sizes in layers:
        total[: len(sizes)] = np.logaddexp(total[: len(sizes)], np.log(sizes) + sizes * log_labels)
    return total - math.log(len(centres))


def _log_work(layer_work: Floats, phis: Floats, depth: int) -> Floats:
    """ln Σ_d Pr[Q > d]·(work on layer d), with a row for each φ and a column for each K from 1 to `depth`."""
    terms = np.full((len(phis), depth), -np.inf)
    terms[:, : len(layer_work)] = layer_work[:depth]
    with np.errstate(divide="ignore"):
        terms[:, 1:] += np.outer(np.log1p(-phis), np.arange(1, depth))
    return np.logaddexp.accumulate(terms, axis=1)
