"""Max-product belief propagation on a cluster graph."""

import itertools
import math
from dataclasses import dataclass
from functools import partial

from mapbench.errors import OptionError
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.forms import Forms
from mapbench.kernels.messages.schedules import Update
from mapbench.options import checked, option
from mapbench.result import StopReason
from mapbench.runtime.clock import OutOfTime, heed_interrupt
from mapbench.runtime.memory import MAX_MESSAGE_ENTRIES, require_indices, require_messages, require_room
from mapbench.solvers.exact.orders import OrderSearch
from mapbench.solvers.messages.cluster_graphs import (
    ClusterGraph,
    Variables,
    entries_of,
    graph_of_clusters,
    join_graph,
)
from mapbench.solvers.messages.cluster_setup import cluster_setup
from mapbench.solvers.messages.max_product import MaxProduct, Setup
from mapbench.solvers.programs.apart import in_child
from mapbench.solvers.run import Run

_DEFAULT_TOTAL_ENTRIES, _DEFAULT_MOST_ENTRIES = 1 << 21, 1 << 16
_STOPPABLE_FACTORS = 200_000
"""A larger plan has so many objects that collecting or freeing them holds the interpreter for seconds."""


@dataclass(frozen=True, kw_only=True)
class ClusterBp(MaxProduct):
    """Max-product between clusters of variables: exact when they are large enough to form a tree."""

    name = "cluster-bp"

    max_cluster_size: int | None = option(None, help="The most variables in a cluster.", minimum=1)
    max_cluster_entries: int | None = option(
        None, help="The most entries in a cluster's table. Default: by the model's size.", minimum=1
    )
    clusters: None | str | tuple[tuple[int, ...], ...] = option(  # noqa: RUF036
        None, help="Your own clusters, as lists of variables or as text: 0,1,2;1,2,3."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if isinstance(self.clusters, str):
            clusters = checked("clusters", self.clusters.split(";"), tuple[tuple[int, ...], ...])
            object.__setattr__(self, "clusters", clusters)
        if self.clusters is not None and (self.max_cluster_size or self.max_cluster_entries):
            raise OptionError("give either clusters or a limit on their size, not both")

    def search(self, run: Run) -> StopReason:
        if run.graph.num_factors <= _STOPPABLE_FACTORS or type(self) is not ClusterBp:
            return super().search(run)
        require_messages(self.name, run.graph, self.memory_mb)
        try:
            return in_child(partial(MaxProduct.search, self), run)
        except OutOfTime:
            return StopReason.TIME_LIMIT

    def set_up(self, run: Run, graph: FactorGraph, forms: Forms, update: Update) -> Setup | None:
        labels = graph.cardinalities.tolist()
        if (plan := self._plan(run, graph, labels)) is None:
            return None
        heed_interrupt()
        sizes = [entries_of(variables, labels) for variables in plan.clusters]
        heed_interrupt()
        sepset_entries = sum(entries_of(variables, labels) for variables in plan.sepsets.values())
        # A table and a belief for each cluster, and four arrays of messages in both directions.
        entries = 2 * sum(sizes) + max(sizes, default=0) + 8 * sepset_entries + 3 * len(graph.unary)
        entries += sum(labels[v] for variables in plan.clusters for v in variables) + 40 * len(sizes)
        needed = 8 * min(entries, 10**300)
        require_room(self.name, graph, self.memory_mb, needed=needed)
        require_indices(self.name, max(2 * sepset_entries, *sizes, 0), "entries", MAX_MESSAGE_ENTRIES)
        setup = cluster_setup(run, graph, plan, update)
        run.details |= {
            "clusters": len(plan.clusters),
            "largest_cluster": max(map(len, plan.clusters), default=0),
            "largest_sepset": max(map(len, plan.sepsets.values()), default=0),
            "is_tree": setup is not None and setup.is_forest,
        }
        return setup

    def _plan(self, run: Run, graph: FactorGraph, labels: list[int]) -> ClusterGraph | None:
        def out_of_time() -> bool:
            return run.out_of_time

        given = None if self.clusters is None else self._given_clusters(labels)
        flat = graph.scope.tolist()
        scopes: list[Variables] = []
        for first, last in itertools.pairwise(graph.scope_start.tolist()):
            if len(scopes) % 4096 == 0 and run.out_of_time:
                return None
            scopes.append(frozenset(flat[first:last]))
        if given is not None:
            return graph_of_clusters(scopes, given, out_of_time)
        if not scopes:
            return ClusterGraph()
        default = min(_DEFAULT_TOTAL_ENTRIES // len(scopes), _DEFAULT_MOST_ENTRIES)
        most_entries = self.max_cluster_entries or (math.inf if self.max_cluster_size else default)
        most_variables = self.max_cluster_size or math.inf

        def fits(variables: Variables) -> bool:
            return len(variables) <= most_variables and entries_of(variables, labels) <= most_entries

        search = OrderSearch(run.adjacency, graph.cardinalities)
        order = search.best(run.rng, restarts=1, out_of_time=out_of_time).order
        return join_graph(scopes, order.tolist(), fits, out_of_time)

    def _given_clusters(self, labels: list[int]) -> list[Variables]:
        """Without the variables that have one label, as observed ones do."""
        clusters = [frozenset(map(int, cluster)) for cluster in self.clusters or ()]
        for variable in itertools.chain.from_iterable(clusters):
            if not 0 <= variable < len(labels):
                raise OptionError(
                    f"clusters names variable {variable}, but the variables are 0 to {len(labels) - 1}"
                )
        free = (frozenset(v for v in cluster if labels[v] > 1) for cluster in clusters)
        return [cluster for cluster in free if cluster]
