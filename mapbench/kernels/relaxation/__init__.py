"""Linear programs over labels: the cliques that tighten them, and a first-order method that solves them."""
