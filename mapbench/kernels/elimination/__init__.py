"""Bucket elimination: one engine for regions, whole models, clique trees and marginal MAP.

`ordering` picks an order, `gathering` copies a region's factors into that order, `contraction`
computes one message, and `passes` runs the buckets up and down.
"""
