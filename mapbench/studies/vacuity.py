"""When a run that meets a bound is no evidence for it."""

from collections.abc import Mapping

from mapbench.reporting.wording import listed

LARGEST_SHARE = 0.25
SINGLE_SITE_RUNS = 3
NOT_VACUOUS = "no"
DEFINITION = (
    f"A test is vacuous if a ball held more than {LARGEST_SHARE:.0%} of the graph, or if a trivial answer "
    "meets the bound: random labels on average, the best constant labelling, or single-site updates on "
    f"average, from the first {SINGLE_SITE_RUNS} of LOC-ALGO's starts and for its full number of steps."
)


def vacuity(largest_share: float, trivial: Mapping[str, float] | None = None, bound: float = 0.0) -> str:
    """A label for runs whose largest region held this share of the nodes, beside trivial answers' errors.

    An error that is not known counts as meeting the bound.
    """
    reasons = ["large ball"] * bool(largest_share > LARGEST_SHARE)
    if meeting := [name for name, error in (trivial or {}).items() if not error > bound]:
        reasons.append(f"{listed(meeting)} meet{'s' * (len(meeting) == 1)} it")
    return f"yes: {', '.join(reasons)}" if reasons else NOT_VACUOUS
