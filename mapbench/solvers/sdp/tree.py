"""Depth-first branch and bound. A node is tightened for as long as its pace says that this may close it."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from mapbench.certificates.certificate import Step
from mapbench.certificates.quadratic import Watch
from mapbench.kernels.sdp.vectors import Reals
from mapbench.solvers.sdp.form import Form
from mapbench.solvers.sdp.leaves import Leaf
from mapbench.solvers.sdp.node import Node, Start
from mapbench.solvers.sdp.pool import Pool

_AHEAD, _ROOT_AHEAD = 6, 30
"""Turns. A node that would need more at its present pace is split. The root's inequalities serve all."""
_MOST_TURNS, _MOST_ATTEMPTS = 80, 10
"""At a node; and at proving a bound that its Lagrangian has passed."""
_MARGIN = 0.02
"""Typical couplings for each spin. Passing the target by so much leaves room for the diagonal's shift."""
_ROOT_PROOFS = 4
"""Each failure mends the vectors for the next."""


class Tree:
    def __init__(self, form: Form, largest: int, target: Callable[[], float], watch: Watch) -> None:
        """A node is closed once it costs at least `target`."""
        self._form, self._largest, self._watch = form, largest, watch
        self._target = lambda: form.value_of(target())
        lengths = np.linalg.norm(form.matrix, axis=1)
        self._scale = float(np.median(lengths[lengths > 0])) / form.count**0.5 if lengths.any() else 1.0

    def search(self, vectors: Reals) -> Iterator[float]:
        """Yields after each node the share of the open tree that it closed."""
        form, run, left = self._form, self._form.run, 1.0
        waiting, values = [Start(np.arange(0, 2 * form.count, 2), vectors, Pool())], []
        steps: list[Step] = []
        while waiting:
            node, share = Node(form.matrix, self._scale, waiting.pop(), run.rng), 0.0
            run.details["nodes"] = run.details.get("nodes", 0) + 1
            if leaf := self._closed(node):
                step, share = leaf.step, min(0.5**node.depth / left, 1.0)
                left = max(left - 0.5**node.depth, 1e-300)
                values.append(leaf.value)
            else:
                if not node.depth:
                    self._report_root(node)
                pair, sides = node.split()
                step = {"pair": pair}
                waiting += reversed(sides)
            steps += [step] * run.wants_proof
            if not waiting:
                form.report(min(values), steps)
            yield share

    def _closed(self, node: Node) -> Leaf | None:
        if node.count == 1:
            self._form.round(node.root_vectors)
            node.pool = Pool()
            return node.leaf(-math.inf, self._watch)
        values, attempts, is_settling = [-math.inf] * 2, 0, False
        margin = _MARGIN * self._scale * node.count
        for turn in range(_MOST_TURNS):
            self._watch(0)
            if turn and not is_settling and self._largest >= 3:
                node.refill(self._largest)
            values.append(value := node.take_turn())
            if (is_decided := node.is_decided) or not node.depth:
                self._form.round(node.root_vectors)
            target = self._target()
            short = target + margin - value
            is_slow = short > (_AHEAD if node.depth else _ROOT_AHEAD) * (value - values[-3]) / 2
            is_settling = value > target and (short < 0 or is_slow or is_settling)
            if (is_settling or (is_decided and value > target - margin)) and (
                leaf := node.leaf(target, self._watch)
            ):
                return leaf
            attempts += is_settling
            if attempts == _MOST_ATTEMPTS or (is_slow and not is_settling):
                break
        self._form.round(node.root_vectors)
        return None

    def _report_root(self, node: Node) -> None:
        for _ in range(_ROOT_PROOFS):
            node.leaf(math.inf, self._watch)
            self._watch(0)
            node.take_turn()
        if leaf := node.leaf(-math.inf, self._watch):
            self._form.report(leaf.value, [leaf.step])
