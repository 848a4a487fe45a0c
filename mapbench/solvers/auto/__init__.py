"""The default solver: simplification, search and proof, working together."""
