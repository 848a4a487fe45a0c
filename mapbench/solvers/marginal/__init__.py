"""Marginal MAP: maximise over the query variables the sum over all others."""
