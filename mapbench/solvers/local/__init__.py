"""Solvers that improve an assignment by local moves."""
