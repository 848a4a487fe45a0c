"""Sparse sweeps: the mixing method (Wang, Chang and Kolter, 2017), and descent from roundings."""

from typing import NamedTuple

import numpy as np

from mapbench.kernels.sdp.vectors import Reals, add, get, inner, put, scaled, unit, zero
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.lanes import LANES, below, loaded, plus_product, spread, store, times, where
from mapbench.kernels.support.scalars import unsigned
from mapbench.model.arrays import Ints

_OVERSHOOT = 0.7
"""Of each move. It saves most of the sweeps, as in successive over-relaxation."""


class Rows(NamedTuple):
    """A symmetric matrix with no diagonal."""

    start: Ints
    columns: Ints
    entries: Reals
    """float32."""


@kernel
def mix(rows: Rows, vectors: Reals, diagonal: Reals, sweeps: int) -> None:
    """Turn each vector in turn against its field, and leave minus the field's length in `diagonal`."""
    for _ in range(sweeps):
        for spin in range(len(vectors)):
            field = zero()
            for arc in range(unsigned(rows.start[spin]), unsigned(rows.start[spin + 1])):
                field = add(field, rows.entries[arc], get(vectors, rows.columns[arc]))
            length = np.sqrt(inner(field, field))
            diagonal[spin] = -length
            if length > 1e-15:
                back = scaled(-_OVERSHOOT, get(vectors, spin))
                put(vectors, spin, unit(add(back, (-1 - _OVERSHOOT) / length, field)))


@kernel
def descend_lanes(rows: Rows, spins: Reals, energies: Reals) -> bool:
    """One sweep of single flips in every lane of `spins`. Unless it flips any, `energies` are right."""
    nothing, lanes = spread(np.float32(0)), unsigned(LANES)
    flips, total = 0, nothing
    for spin in range(unsigned(len(spins))):
        own, field = loaded(spins, spin * lanes), nothing
        for arc in range(unsigned(rows.start[spin]), unsigned(rows.start[spin + unsigned(1)])):
            other = loaded(spins, unsigned(rows.columns[arc]) * lanes)
            field = plus_product(field, spread(rows.entries[arc]), other)
        gains = below(nothing, times(own, field))
        own = where(gains, times(own, spread(np.float32(-1))), own)
        store(spins, spin * lanes, own)
        flips, total = flips | gains, plus_product(total, own, field)
    store(energies, unsigned(0), total)
    return flips != 0
