"""Min-sum messages, and the sweeps and decoding built on them."""
