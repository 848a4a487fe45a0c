"""Taking labels out of a factor graph."""
