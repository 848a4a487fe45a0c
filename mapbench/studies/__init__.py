"""Studies of LOC-ALGO (Jung, Kohli and Shah, NIPS 2009), each ending in a report."""
