"""Which of `auto`'s steps ran, and what each gained."""

import math
import threading
from collections.abc import Callable
from typing import Any

from mapbench.model.arrays import Ints
from mapbench.result import BoundSource
from mapbench.solvers.auto.subproblem import Subproblem
from mapbench.solvers.run import Run


class Ledger:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._steps: dict[str, dict[str, float]] = {}

    def offer(self, root: Run, labels: Ints, step: str) -> None:
        self.credit(root, step, lambda: root.offer(labels))

    def raise_bound(self, root: Run, bound: float, source: BoundSource, step: str) -> None:
        self.credit(root, step, lambda: root.raise_bound(bound, source))

    def credit(self, root: Run, step: str, action: Callable[[], object]) -> None:
        """Book to `step` what `action` gains. The first feasible labels count as no gain."""
        with self._lock:
            cost, bound = root.best_cost, root.bound
            action()
            energy_gain = cost - root.best_cost if cost < math.inf else 0.0
            self.add(
                step, energy_gain=energy_gain, bound_gain=root.bound - bound if root.bound > bound else 0.0
            )

    def shrank(self, step: str, before: Subproblem, after: Subproblem) -> Subproblem:
        self.add(step, variables_removed=before.graph.num_variables - after.graph.num_variables)
        self.add(step, labels_removed=len(before.graph.unary) - len(after.graph.unary))
        return after

    def add(self, step: str, **gains: float) -> None:
        with self._lock:
            totals = self._steps.setdefault(step, {})
            for name, gain in gains.items():
                totals[name] = totals.get(name, 0) + gain

    def steps(self) -> list[dict[str, Any]]:
        """In the order in which they first ran."""
        return [{"step": step, **totals} for step, totals in list(self._steps.items())]
