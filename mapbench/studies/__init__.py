"""Studies of LOC-ALGO (Jung, Kohli and Shah, NIPS 2009), each ending in a report."""

from mapbench.studies.validate.models import SweepReport, sweep

__all__ = ["SweepReport", "sweep"]
