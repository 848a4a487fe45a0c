"""Semidefinite bounds for binary pairwise models."""
