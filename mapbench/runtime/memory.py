"""What each solver is forecast to take beyond the graph, and its refusal before it allocates any of that."""

import time
from typing import Any, NamedTuple

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.factor_graph import FactorGraph, table_sizes
from mapbench.options import option
from mapbench.spare_memory import NEGLIGIBLE, fits, refusal, spare_bytes

MAX_INDEX = 2**31 - 1
MAX_MESSAGE_ENTRIES = 2**32 - 1
"""Their offsets are 32 bits wide."""


class Rates(NamedTuple):
    """Bytes at the peak for each part of a graph. `tests/faults/peaks.py` sets them beside measured ones."""

    variable: float
    label: float = 0
    slot: float = 0
    """A variable of a factor."""
    stored: float = 0
    """An entry of a table, however many factors share it."""
    message: float = 0
    """A label of a variable of a factor."""
    nonzero: float = 0
    """An entry of a factor, once for each of its variables."""
    pair: float = 0
    """Two variables of a factor, in either order."""


RATES = {
    "icm": Rates(30, label=1, slot=12, stored=1),
    "brute-force": Rates(50, slot=8),
    "branch-and-bound": Rates(600, slot=250, stored=24),  # Before its padded rows and tables.
    "annealing": Rates(80, label=9, slot=44, stored=17),
    "tabu": Rates(120, slot=45),
    "packing": Rates(60, label=70, slot=5),
    "vns": Rates(120, label=10, slot=30, stored=18, pair=4),
    "loc": Rates(80, slot=10, pair=4),
    "trws": Rates(60, label=14, slot=50, stored=2, message=8, pair=4),
    "bp": Rates(60, label=30, slot=36, stored=2, message=25, pair=4),
    "sdp": Rates(2200, slot=110),  # Before its Cholesky factor, whose size shows only as it is made.
    "mincut": Rates(60, slot=19),
    "qpbo": Rates(220, slot=75),
    "fuse": Rates(300, slot=150),
    "expansion": Rates(110, slot=50),
    "swap": Rates(110, slot=50),
    "shortlist": Rates(110, slot=50),  # Its messages and fusions are left out if they do not fit.
    "lp": Rates(400, label=500, message=1100, nonzero=300),
    "milp": Rates(0, label=500, message=500, nonzero=1100),
    "cpsat": Rates(0, label=800, message=800, nonzero=1400),
    # Before their tables, whose sizes are known only once there is an order.
    "cluster-bp": Rates(800, label=20, slot=950, stored=5, pair=4),
    "order": Rates(300, slot=20, pair=8),
    # The tasks of `auto`.
    "prover": Rates(400, label=60, slot=100, stored=20, message=40, pair=8),
    "cycles": Rates(100, slot=500),
    "relaxation": Rates(100, label=300, message=60, nonzero=100),
    "breeder": Rates(400, label=12, slot=100, pair=4),
}
_GENERAL = ("trws", "loc", "icm")
_WATCH_SECONDS = 0.2


class MemoryWatch:
    """A search can outgrow any forecast, so whoever supervises one calls `look` as it waits."""

    def __init__(self) -> None:
        self._due = time.monotonic() + _WATCH_SECONDS

    def look(self) -> None:
        if time.monotonic() > self._due:
            self._due = time.monotonic() + _WATCH_SECONDS
            if spare_bytes() < NEGLIGIBLE:
                raise MemoryError("the search has taken all that was free")


def memory_option() -> Any:
    return option(None, help="Refuse a model that needs more. Default: what is free.", above=0, maximum=1e12)


def message_entries(graph: FactorGraph) -> int:
    return int(graph.cardinalities[graph.scope].sum(dtype=np.int64))


def bytes_needed(work: str, graph: FactorGraph) -> float:
    rates, slots = RATES[work], len(graph.scope)
    needed = rates.variable * graph.num_variables + rates.label * len(graph.unary)
    needed += rates.slot * slots + rates.stored * len(graph.tables)
    if rates.message:
        needed += rates.message * message_entries(graph)
    if rates.pair:
        arities = np.diff(graph.scope_start) if not graph.is_pairwise else None
        needed += rates.pair * (slots if arities is None else int(arities @ arities) - slots)
    if rates.nonzero:
        needed += rates.nonzero * float(table_sizes(graph) @ np.diff(graph.scope_start))
    return needed


def require_room(
    solver: str,
    graph: FactorGraph,
    memory_mb: float | None = None,
    *,
    needed: float | None = None,
    why: str = "",
    instead: tuple[str, ...] = (),
) -> None:
    """Refuse `solver` unless its forecast or the bytes `needed` fit.

    The refusal names those of `instead`, and of the solvers that take any model, whose forecasts fit.
    """
    needed = bytes_needed(solver, graph) if needed is None else needed
    if fits(needed, memory_mb):
        return
    able = [name for name in (*instead, *_GENERAL) if name != solver and fits(bytes_needed(name, graph))][:3]
    advice = (
        f"solvers that fit: {', '.join(able)}" if able else "even icm, which needs the least, does not fit"
    )
    raise refusal(solver, needed, advice, memory_mb, why)


def require_messages(solver: str, graph: FactorGraph, memory_mb: float | None) -> None:
    require_room(solver, graph, memory_mb)
    if len(graph.scope) * int(graph.cardinalities.max(initial=0)) > MAX_MESSAGE_ENTRIES:
        require_indices(solver, message_entries(graph), "message entries", MAX_MESSAGE_ENTRIES)


def require_indices(solver: str, count: float, things: str, limit: int = MAX_INDEX) -> None:
    if count > limit:
        raise UnsupportedModelError(
            f"{solver} needs {min(count, 1e300):.3g} {things}, more than it can index; use loc or icm"
        )
