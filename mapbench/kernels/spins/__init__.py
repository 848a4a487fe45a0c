"""Binary pairwise graphs, written in spins."""
