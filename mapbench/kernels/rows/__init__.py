"""Search under linear constraints."""
