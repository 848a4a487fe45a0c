"""Two runs on one model: a part that has its constraints as rows, and a root that may have them as tables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mapbench.model.arrays import Ints
from mapbench.result import BoundSource
from mapbench.solvers.run import Run
from mapbench.status import rounded_down


@dataclass
class Link:
    part: Run
    root: Run
    offer: Callable[[Ints], object]
    raise_bound: Callable[[float, BoundSource, float], None]
    """Both take what the part finds, in the root's terms."""
    _sent: Ints | None = None
    _taken: Ints | None = None
    _bound: float = 0.0

    def __post_init__(self) -> None:
        self.part.on_progress = self._forward
        if self.root.start is not None:
            self.part.start = self.root.start[: self.part.graph.num_variables]

    def _forward(self, *_: Any) -> None:
        part = self.part
        if part.best is not None and part.best is not self._sent:
            self._sent = part.best
            self.offer(self.root.extended(part.best))
        if part.bound > self._bound:
            self._bound = part.bound
            self.raise_bound(self._in_root(part.bound), part.bound_source, part.bound_rounding)

    def _in_root(self, bound: float) -> float:
        return rounded_down(self.part.energy_bound(bound) - self.root.baseline.floor)

    def take_in(self) -> None:
        """Give the part the root's best labels."""
        part, best = self.part, self.root.best
        if best is not None and best is not self._taken:
            self._taken, labels = best, best[: part.graph.num_variables]
            if (cost := part.cost(labels)) < part.best_cost:
                self._sent = labels
                part.keep(labels, cost)

    def adopt_proof(self) -> None:
        """The root rounds a bound up where its costs are whole, so the checker must find them whole too."""
        part, root = self.part, self.root
        if part.proof and part.baseline.is_whole == root.baseline.is_whole:
            nodes, bound = part.stated_proof(), self._in_root(part.proof[1])
            with root.lock:
                if bound > (root.proof[1] if root.proof else 0):
                    root.proof = nodes, bound
