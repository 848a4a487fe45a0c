"""Long thin regions of a spin graph, solved exactly: `planning` finds them and `viterbi` solves them."""
