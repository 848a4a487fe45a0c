"""Bounds from cliques of conflicts: finding them, an LP's first-order method, and a search by them."""
