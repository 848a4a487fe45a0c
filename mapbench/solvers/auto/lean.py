"""For a model on which `auto`'s tasks do not fit in memory together: plain solvers, one at a time."""

from mapbench.errors import UnsupportedModelError
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers import registry
from mapbench.solvers.auto.ledger import Ledger
from mapbench.solvers.run import Run

_SHARES = {"icm": 0.1, "mincut": 1.0, "expansion": 0.5, "trws": 0.6, "loc": 0.7, "annealing": 1.0}
"""Of the time that is left when each starts."""


def search_leanly(root: Run, ledger: Ledger, searches: bool) -> None:
    for name, share in (_SHARES if searches else {"trws": 1.0}).items():
        if not (root.gap_closed or root.out_of_time):
            try_solver(
                name, root.part(root.graph, share * root.seconds_left, root.integer_costs), root, ledger
            )


def try_solver(name: str, part: Run, root: Run, ledger: Ledger) -> None:
    """Run a solver on `part`, which has the root's graph, unless it refuses. What it finds is the root's."""
    part.start = reported = root.best if root.best is not None else root.start

    def forward(*_: float) -> None:
        nonlocal reported
        if part.best is not None and part.best is not reported:
            ledger.offer(root, reported := part.best, name)
        if part.bound > root.bound:
            ledger.raise_bound(root, part.bound, part.bound_source, name)

    part.on_progress = forward
    try:
        registry.configured(name, {}).search(part)
    except MemoryError as error:
        leave_out(root, name, error)
    except (UnsupportedModelError, OutOfTime):
        pass
    finally:
        forward()


def leave_out(root: Run, step: str, why: object) -> None:
    root.details.setdefault("left_out", {})[step] = str(why) or "an allocation failed"
