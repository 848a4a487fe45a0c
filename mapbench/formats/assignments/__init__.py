"""Files of evidence, queries and results."""
