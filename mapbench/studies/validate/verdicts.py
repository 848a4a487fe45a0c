"""The one rule behind every verdict on a claim."""

from collections.abc import Iterable

MEASURED = "measured"
"""In place of a verdict, where no sound rule gives one."""


def verdict(refuted: Iterable[bool], shown: Iterable[bool]) -> str:
    """`refuted` is of every test, and `shown` of those that are not vacuous."""
    if any(refuted):
        return "fails"
    outcomes = list(shown)
    return "says nothing" if not outcomes else "holds" if all(outcomes) else "not confirmed"
