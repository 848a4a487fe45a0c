"""What a family is, and how large its members may be."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from mapbench.errors import OptionError
from mapbench.graphs import Graph, Growth
from mapbench.model import Model
from mapbench.options import Options, option

MAX_NODES = 20_000_000
MAX_EDGES = 60_000_000
MAX_TABLE_ENTRIES = 200_000_000
MAX_STRENGTH = 1e100
"""Of a coupling, field or cost: far enough below a model's own limit that no sum reaches it."""


def node_count(default: Any, help: str = "Number of nodes.", minimum: int = 1) -> Any:
    """An option that counts nodes."""
    return option(default, help=help, minimum=minimum, maximum=MAX_NODES)


def label_count(default: int) -> Any:
    return option(default, help="Labels of each variable.", minimum=2, maximum=10_000)


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise OptionError(f"{count:,} {what} are more than the limit of {limit:,}")


@dataclass(frozen=True, kw_only=True)
class GraphFamily(Options, ABC):
    """A kind of graph and its parameters. One that is too large cannot be constructed."""

    def __post_init__(self) -> None:
        super().__post_init__()
        nodes, edges = self.size()
        check_limit(nodes, MAX_NODES, "nodes")
        check_limit(edges, MAX_EDGES, "edges")

    @abstractmethod
    def size(self) -> tuple[int, int]:
        """The numbers of nodes and edges, without building anything. A random count is its rough mean."""

    @abstractmethod
    def growth(self) -> Growth | None:
        """A bound on the balls that is proved for every size and seed; the docstring gives the reason."""

    @abstractmethod
    def build(self, rng: np.random.Generator) -> Graph: ...


@dataclass(frozen=True, kw_only=True)
class PotentialFamily(Options, ABC):
    """A way to draw the tables of a pairwise model on any graph."""

    def table_entries(self, nodes: int, edges: int) -> int:
        """How many costs the model stores. By default it is binary, and its edges share one table."""
        return 2 * nodes + 4

    @abstractmethod
    def build(self, graph: Graph, rng: np.random.Generator) -> Model:
        """Factor v is node v's, and factor n + e is edge e's."""
