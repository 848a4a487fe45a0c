"""LOC-ALGO's steps, and the sums of its bound."""
