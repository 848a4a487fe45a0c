"""How kernels are compiled and cached, and the small pieces that many of them use."""
