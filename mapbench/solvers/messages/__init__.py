"""Solvers that pass messages."""
