"""Running HiGHS, for `lp` and `milp`."""

from typing import Any, TypeAlias

import highspy

from mapbench.runtime.thread import Leash

Status: TypeAlias = highspy.HighsModelStatus

DUAL_TOLERANCE = 1e-7
# No column is unbounded, so the second status can only mean the first.
INFEASIBLE = (Status.kInfeasible, Status.kUnboundedOrInfeasible)


def set_options(highs: highspy.Highs, **options: Any) -> None:
    for name, value in options.items():
        if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise RuntimeError(f"HiGHS refused the option {name}={value!r}")


def run_highs(highs: highspy.Highs, leash: Leash, seconds: float) -> Status:
    """Call this on a supervised thread only.

    HiGHS keeps a pool of workers for each calling thread, and fails if `threads` differs from its
    size. A leash's thread is new, so no other solve, earlier or concurrent, has sized its pool.
    """
    leash.check()

    def poll(event: Any) -> None:
        event.interrupt(leash.stopped)

    # The time limit applies to the sum of all of one object's runs.
    set_options(highs, time_limit=highs.getRunTime() + seconds, dual_feasibility_tolerance=DUAL_TOLERANCE)
    hooks = (highs.cbSimplexInterrupt, highs.cbIpmInterrupt, highs.cbMipInterrupt)
    for hook in hooks:
        hook.subscribe(poll)
    try:
        highs.run()
    finally:
        highs.clearCallbacks()
        highspy.Highs.resetThreadScheduler(False)
    return highs.getModelStatus()


def was_stopped(status: Status) -> bool:
    return status.name in ("kTimeLimit", "kInterrupt", "kHighsInterrupt")
