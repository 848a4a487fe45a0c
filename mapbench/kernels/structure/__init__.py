"""Neighbours, balls and distances in a graph."""
