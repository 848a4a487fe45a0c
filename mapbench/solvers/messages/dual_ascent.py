"""Block-coordinate ascent on the dual of the local-polytope LP, as a part for other solvers."""

import math
import sys
from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np

from mapbench.kernels.dual_bound import message_starts, sum_rounded_down
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.ascent import Route, ascend, belief_minima, extrapolate, route_of
from mapbench.kernels.messages.beliefs import beliefs_of, set_on_dead_labels
from mapbench.kernels.messages.decoding import Guide
from mapbench.kernels.messages.forms import QUADRATIC, cost_ceiling, forms_of
from mapbench.kernels.messages.min_sum import FactorViews, scratch_for
from mapbench.kernels.messages.order import sweep_order
from mapbench.kernels.messages.rows import HUGE
from mapbench.kernels.reduction.propagation import UNTIMED, arc_consistent
from mapbench.kernels.structure.adjacency import Incidence, incidence_of
from mapbench.model.arrays import Floats, Ints
from mapbench.runtime.memory import require_messages
from mapbench.solvers.messages.rounder import Rounder
from mapbench.spare_memory import fits

_EPSILON = sys.float_info.epsilon
_MOMENTUM = 0.9


class DualAscent:
    """The messages of `trws` on one graph. Every method may be called mid-sweep, but see `accelerate`.

    `slices` arguments take `run.slices()`; by default a call runs to its end.
    """

    def __init__(
        self,
        graph: FactorGraph,
        incidence: Incidence | None = None,
        slices: Iterable[int] = UNTIMED,
        memory_mb: float | None = None,
        start: Floats | None = None,
    ) -> None:
        """From the messages `start`, `bound` holds only once a sweep is complete."""
        require_messages("trws", graph, memory_mb)
        self._incidence = incidence or incidence_of(graph.num_variables, graph.scope_start, graph.scope)
        pruned = arc_consistent(graph, self._incidence, slices)
        self.infeasible = pruned is None
        """Whether propagation or rounding has proved that no labels are feasible."""
        self.graph = graph = pruned or graph
        """The graph that the messages belong to: the given one, with +inf on its dead labels."""
        self.order = sweep_order(graph.scope_start, graph.scope, self._incidence).variables
        self._factors = FactorViews(graph, message_starts(graph), forms_of(graph), scratch_for(graph))
        self._route = route_of(self._factors, self._incidence, self.order)
        self._arity = int(np.diff(graph.scope_start).max(initial=0))
        self._visits = self._steps = 0
        self._earlier: Floats | None = None
        self._messages = np.zeros(self._factors.starts[-1]) if start is None else start.copy()
        self._has_dead_labels = graph.unary.max(initial=0) == math.inf
        if self._has_dead_labels:
            # This keeps them out of every minimum, and each visit restores it.
            set_on_dead_labels(graph, self._factors.starts, self._messages, -HUGE)

    @property
    def sweeps(self) -> int:
        """How many are complete. Each is a forward and a backward pass."""
        return self._visits // max(1, 2 * self.graph.num_variables)

    def sweep(self, count: int = 1, slices: Iterable[int] = UNTIMED) -> bool:
        """Complete `count` more sweeps. False if `slices` ran out; the next call goes on from there."""
        return self._sweep(self._route, count, slices)

    def accelerate(self, count: int, slices: Callable[[], Iterable[int]] = lambda: UNTIMED) -> bool:
        """As `sweep`, but each sweep starts further along the way that the last one went (Nesterov).

        The bound can dip, yet on images it gets as high in a fraction of the sweeps. This takes a second
        copy of the messages if there is room. After False, `bound` holds only once a sweep is complete.
        """
        if self._earlier is None and count > 2 and fits(2 * self._messages.nbytes):
            self._earlier = np.zeros(len(self._messages))
        for _ in range(count):
            is_between_sweeps = self._visits == self.sweeps * 2 * self.graph.num_variables
            if self._earlier is not None and is_between_sweeps and not self.infeasible:
                # The first step only fills `_earlier`.
                momentum, at = min(self._steps / (self._steps + 2), _MOMENTUM), 0
                for work in slices():
                    at = extrapolate(self._messages, self._earlier, momentum, at, work)
                    if at == len(self._messages):
                        break
                self._steps += 1
            if not self.sweep(1, slices()):
                return False
        return True

    def preferences(self, slices: Iterable[int] = UNTIMED) -> Floats | None:
        """Complete a sweep, and give each variable's beliefs at its last visit, before it handed them on.

        They are laid out like `graph.unary`, and rank its labels. None if `slices` ran out.
        """
        route = self._route._replace(belief=self.graph.unary.copy(), keeps_beliefs=True)
        return route.belief if self._sweep(route, 1, slices) else None

    def _sweep(self, route: Route, count: int, slices: Iterable[int]) -> bool:
        goal = (self.sweeps + count) * 2 * self.graph.num_variables
        if self.infeasible or goal <= self._visits:
            return True
        for work in slices:
            self._visits = ascend(self._factors, route, self._messages, self._visits, goal, work)
            if self._visits == goal:
                return True
        return False

    @property
    def messages(self) -> Floats:
        """A copy, for `dual_bound(self.graph, messages)`: all finite, and 0 on dead labels.

        That can fall short of `bound()` by the rounding of the largest message.
        """
        messages = self._messages.copy()
        if self._has_dead_labels:
            set_on_dead_labels(self.graph, self._factors.starts, messages, 0.0)
        return messages

    def messages_at(self, places: Ints) -> Floats:
        return self._messages[places]

    def draw_inward(self, variables: Ints, passes: int, slices: Callable[[], Iterable[int]]) -> None:
        """Between sweeps: visit these in turn as if after all others, which hands preferences to the last."""
        is_other = np.bincount(variables, minlength=len(self.order)) == 0
        order = np.append(np.flatnonzero(is_other), variables).astype(self.order.dtype)
        route = route_of(self._factors, self._incidence, order)
        for _ in range(passes):
            visits = len(order) - len(variables)
            for work in slices():
                if (visits := ascend(self._factors, route, self._messages, visits, len(order), work)) == len(
                    order
                ):
                    break

    def beliefs(self) -> Floats:
        """unary_v + Σ_f λ[f, v], laid out like `graph.unary`.

        A sweep leaves most of a variable's preference in its factors, so these are often flat.
        """
        return beliefs_of(self.graph, self._factors.starts, self._messages)

    def bound(self, counted: Ints | None = None) -> float:
        """A lower bound on the graph's cost, rounding allowed for; or the part of the variables in a mask."""
        if self.infeasible:
            return math.inf
        minima = np.empty(self.graph.num_variables)
        belief_minima(self.graph.unary, self._route, self._messages, self._arity, minima)
        if counted is not None:
            return sum_rounded_down(minima[counted[self.order]]) - self.envelope_error
        bound = sum_rounded_down(minima) - self.envelope_error
        return math.inf if bound > self._ceiling else bound

    def round(self, slices: Iterable[int] = UNTIMED) -> Ints | None:
        """Labels, which may be infeasible; None if `slices` runs out or nothing is feasible."""
        if self.infeasible:
            return None
        labels = self._rounder.round(slices)
        self.infeasible = self._rounder.infeasible
        return labels

    @cached_property
    def envelope_error(self) -> float:
        """What `bound` gives up for wide quadratic tables, and `dual_bound` does not.

        Rounding can misplace a crossing of two parabolas, at a cost of under 8ε · slope · L² each.
        """
        graph, forms = self.graph, self._factors.forms
        wide = np.flatnonzero(forms.form == QUADRATIC)
        labels = graph.cardinalities[graph.scope[graph.scope_start[wide]]].astype(np.float64)
        return float((16 * _EPSILON * labels**3 * graph.weight[wide] * forms.slope[wide]).sum())

    @cached_property
    def _ceiling(self) -> float:
        forms = self._factors.forms
        return cost_ceiling(self.graph, forms) if forms.cap.max(initial=0) == math.inf else math.inf

    @cached_property
    def _rounder(self) -> Rounder:
        graph, starts, _, scratch = self._factors
        guide = Guide(graph, self._incidence, starts, self._messages, -1.0, self._messages, scratch)
        return Rounder(graph, self._incidence, self.order, guide)
