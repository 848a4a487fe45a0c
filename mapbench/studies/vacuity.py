"""When a run that meets a bound is no evidence for it."""

LARGEST_SHARE = 0.25
NOT_VACUOUS = "no"
DEFINITION = (
    f"A run is **vacuous** if its largest ball held more than {LARGEST_SHARE:.0%} of the graph, "
    "or if a uniformly random assignment meets the bound on average."
)


def vacuity(largest_share: float, random_error: float | None = None, bound: float = 0.0) -> str:
    """A label for a run whose largest region held this share of the nodes, under a bound on its error."""
    reasons = ["large ball"] * bool(largest_share > LARGEST_SHARE)
    if random_error is not None and random_error <= bound:
        reasons.append("random meets it")
    return f"yes: {', '.join(reasons)}" if reasons else NOT_VACUOUS
