"""Equivalent models of another form, each with the way back."""

from mapbench.transforms.pairwise import PairwiseForm, to_pairwise

__all__ = ["PairwiseForm", "to_pairwise"]
