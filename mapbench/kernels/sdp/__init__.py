"""The semidefinite relaxation of spins, in which each is a unit vector: a row of `RANK` float32.

Nothing here is trusted. It only suggests the numbers that `certificates.quadratic` turns into a bound.
"""
