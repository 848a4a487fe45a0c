"""GCO: the expansion and swap code of Veksler and Delong, through gco-wrapper."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.cuts.metric import first_violation
from mapbench.kernels.reduction.propagation import UNTIMED
from mapbench.model.arrays import Ints
from mapbench.options import option
from mapbench.result import StopReason
from mapbench.solvers.outside.adapter import Peer
from mapbench.solvers.outside.gco_costs import gco_costs
from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Gco(Peer):
    """GCO's α-expansion or α-β swap, where every edge has a multiple of one symmetric table."""

    name = "gco"
    packages = ("gco-wrapper",)

    method: Literal["auto", "expansion", "swap"] = option(
        "auto", help="auto is expansion on a metric table, and swap on a semi-metric one."
    )

    def compete(self, run: Run) -> StopReason:
        with run.clock.paused():
            library = self.library("gco")
            pairs, unary, table, weights = gco_costs(run)
            method = run.details["method"] = self._method_for(run, table)
            low, high = pairs.edges.T.astype(np.intc, order="C")

        problem = library.GCO()
        problem.create_general_graph(*unary.shape)
        try:
            problem.set_data_cost(unary)
            problem.set_all_neighbors(low, high, weights)
            problem.set_smooth_cost(table)
            with run.clock.paused():
                if run.start is not None:
                    for node, label in enumerate(pairs.from_graph(run.start).tolist()):
                        problem.init_label_at_site(node, label)
                run.offer(pairs.to_graph(problem.get_labels()))
            labels = range(len(table))
            for changed in _expansions(problem, labels) if method == "expansion" else _swaps(problem, labels):
                if changed:
                    with run.clock.paused():
                        run.offer(pairs.to_graph(problem.get_labels()))
                if run.out_of_time:
                    return StopReason.TIME_LIMIT
            return StopReason.CONVERGED
        finally:
            problem.destroy_graph()

    def _method_for(self, run: Run, table: Ints) -> str:
        """Judged on the very table that GCO gets, since it aborts on a move that is not submodular."""
        one_edge = run.graph._replace(
            table_offset=np.zeros(1, np.int64), weight=np.ones(1), tables=table.ravel().astype(float)
        )
        for method in ("expansion", "swap") if self.method == "auto" else (self.method,):
            if not (violation := first_violation(one_edge, method == "swap", UNTIMED)):
                return method
            _, alpha, a, b = violation
        raise UnsupportedModelError(
            f"gco's {method} takes a {'semi-metric' if method == 'swap' else 'metric'} table, but this has "
            f"T({a}, {b}) + T({alpha}, {alpha}) > T({a}, {alpha}) + T({alpha}, {b}); "
            "trws, loc and toulbar2 take any table"
        )


def _expansions(problem: Any, labels: Sequence[int]) -> Iterator[bool]:
    """The moves of GCO's default, `expansion(-1)`, singly, since that call can be neither stopped nor traced.

    It sweeps a prefix of its list of labels, and swaps each one that fails to the prefix's end. If under
    half gained, it first exhausts those, and then goes on with the others.
    """
    order = list(labels)

    def exhaust(size: int) -> Iterator[bool]:
        tried = 0
        while True:
            gaining, untried_end = tried, size
            while gaining < untried_end:
                yield (changed := problem.expansion_on_alpha(order[gaining]))
                if changed:
                    gaining += 1
                else:
                    untried_end -= 1
                    order[gaining], order[untried_end] = order[untried_end], order[gaining]
            if gaining == tried:
                return
            tried = gaining if gaining < size // 2 else 0
            if tried:
                yield from exhaust(tried)

    return exhaust(len(order))


def _swaps(problem: Any, labels: Sequence[int]) -> Iterator[bool]:
    """The moves of `swap(-1)`, a label at a time."""
    before, energy = math.inf, problem.compute_energy()
    while energy < before:
        for first in labels:
            for second in reversed(labels[first + 1 :]):
                problem.alpha_beta_swap(first, second)
            yield True
        before, energy = energy, problem.compute_energy()
