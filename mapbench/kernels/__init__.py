"""Compiled loops over flat arrays. Python validates and allocates; kernels check nothing."""
