"""A graph that simplification or branching has left, and the way back to the one that it came from."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.kernels.reduction.restriction import label_of_entries, live_counts, restricted
from mapbench.kernels.spins.spin_graph import SpinGraph, has_spin_form, spin_graph
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.structure.regions import collect_ball
from mapbench.model.arrays import Floats, Ints, ranges_of
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.cycle_start import CycleStart
from mapbench.solvers.cuts import shortlist
from mapbench.solvers.local import packing
from mapbench.solvers.run import Links


@dataclass(frozen=True)
class Subproblem:
    """Labels here cost `constant` less than their lift to the root graph does."""

    links: Links
    constant: float
    names: Ints
    """Each variable's index in the model, which is how a proof refers to it."""
    variables: Ints
    """Each variable's index in the root graph."""
    root_labels: Ints | None = None
    """The root's label for each entry of `graph.unary`, unless that is its own."""
    lifts: tuple[Callable[[Ints], Ints], ...] = ()
    messages: Floats | None = None
    """A warm start for dual ascent."""
    cycles: CycleStart | None = None
    pinned: int | None = None
    """A variable of the root held at 0, since flipping every label changes no cost."""

    @classmethod
    def root(cls, links: Links, names: Ints | None = None) -> "Subproblem":
        graph = links.graph
        variables = np.arange(graph.num_variables, dtype=np.int32)
        root = cls(links, 0.0, variables if names is None else names, variables)
        # A proof counts only the variables that have a choice.
        has_fixed = graph.cardinalities.min(initial=2) == 1
        return root.keeping(np.ones(len(graph.unary), bool)) if has_fixed else root

    @property
    def graph(self) -> FactorGraph:
        return self.links.graph

    @property
    def incidence(self) -> Incidence:
        return self.links.incidence

    @property
    def mean_degree(self) -> float:
        return len(self.graph.scope) / max(1, self.graph.num_variables)

    @cached_property
    def has_spins(self) -> bool:
        return has_spin_form(self.graph)

    @cached_property
    def is_flat(self) -> bool:
        """Whether each of a few balls is as small as a lattice in the plane would make it."""
        count = self.graph.num_variables
        size = min(tuning.PROBE_NODES, count // 2)
        radius = 1 + math.ceil(tuning.PROBE_RADIUS * math.sqrt(size / tuning.PROBE_NODES))
        members, seen = np.empty(size + 2, np.int32), np.zeros(count, bool)
        centres = range(count // 8, count, count // 4 + 1)
        return all(collect_ball(self.links.adjacency, v, radius, members, seen)[1] for v in centres)

    @cached_property
    def is_image(self) -> bool:
        return self.graph.num_variables >= tuning.FEWEST_FUSED and shortlist.applies(self.graph)

    @cached_property
    def is_packing(self) -> bool:
        return packing.applies(self.graph)

    @cached_property
    def spins(self) -> SpinGraph:
        return spin_graph(self.graph)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether flipping every spin changes no cost."""
        graph = self.graph
        if not (graph.num_factors and self.has_spins) or (graph.unary[0::2] != graph.unary[1::2]).any():
            return False
        tables = graph.tables[: len(graph.tables) // 4 * 4].reshape(-1, 4)
        return bool((tables == tables[:, ::-1]).all() and not (graph.table_offset % 4).any())

    def with_fields(self) -> "Subproblem":
        """With the extra node fixed that a max-cut file joins to the others in place of fields."""
        graph = self.graph
        if self.lifts or not self.is_symmetric:
            return self
        degrees = np.bincount(graph.scope)
        if degrees[hub := int(degrees.argmax())] < max(
            tuning.HUB * self.mean_degree, graph.num_variables / tuning.HUB
        ):
            return self
        return replace(self.keeping(np.arange(len(graph.unary)) != 2 * hub + 1), pinned=hub)

    @cached_property
    def size(self) -> int:
        """The entries of all tables, counting a shared one for each use."""
        return len(self.graph.unary) + int(table_sizes(self.graph).sum())

    def lift(self, labels: Ints) -> Ints:
        for step in reversed(self.lifts):
            labels = step(labels)
        return labels

    def project(self, root_labels: Ints) -> Ints:
        """The root's labels where they are left, and label 0 elsewhere."""
        if self.pinned is not None:
            root_labels = root_labels ^ root_labels[self.pinned]
        if self.root_labels is None:
            return root_labels[self.variables]
        matches = self.root_labels == np.repeat(root_labels[self.variables], self.graph.cardinalities)
        return np.add.reduceat(
            label_of_entries(self.graph) * matches, self.graph.unary_start[:-1], dtype=np.int32
        )

    def pairs(self, entries: Ints) -> Ints:
        """(k, 2): entries of `graph.unary` as a proof names them, by variable and label."""
        variables = np.searchsorted(self.graph.unary_start, entries, side="right") - 1
        return np.stack([self.names[variables], entries - self.graph.unary_start[variables]], axis=1)

    def keeping(self, alive: Ints) -> "Subproblem":
        """With only the labels that are True in `alive`, which is laid out as `graph.unary`."""
        graph, smaller = self.graph, restricted(self.graph, alive)
        is_free = live_counts(graph, alive) > 1
        messages = None
        if self.messages is not None:
            free_slots = np.add.reduceat(is_free[graph.scope], graph.scope_start[:-1], dtype=np.int32)
            stays = is_free[graph.scope] & np.repeat(free_slots > 1, np.diff(graph.scope_start))
            sizes = graph.cardinalities[graph.scope]
            entries = ranges_of(graph.unary_start[graph.scope], sizes)
            messages = self.messages[alive[entries] & np.repeat(stays, sizes)]
        kept = alive & np.repeat(is_free, graph.cardinalities)
        # The lift must not keep the smaller graph alive.
        lift = smaller._replace(graph=None).lift  # type: ignore[arg-type]
        problem = self.reduced_to(smaller.graph, smaller.constant, smaller.variables, kept, lift, messages)
        return replace(problem, cycles=self.cycles.keeping(graph, alive)) if self.cycles else problem

    def reduced_to(
        self,
        graph: FactorGraph,
        constant: float,
        variables: Ints,
        kept: Ints,
        lift: Callable[[Ints], Ints],
        messages: Floats | None,
    ) -> "Subproblem":
        """`graph` is over these of the present `variables`, with the `kept` entries of their unary costs."""
        labels = label_of_entries(self.graph) if self.root_labels is None else self.root_labels
        return replace(
            self,
            links=Links(graph),
            constant=self.constant + constant,
            names=self.names[variables],
            variables=self.variables[variables],
            root_labels=labels[kept],
            lifts=(*self.lifts, lift),
            messages=messages,
            cycles=None,
        )
