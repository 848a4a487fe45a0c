"""Graph cuts: exact minimum cuts, roof duality, moves and fusion."""
