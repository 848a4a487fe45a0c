"""What the numeric formats share: label counts, scopes, and the tables' sizes that follow from them."""

import numpy as np

from mapbench.factors import factor_blocks
from mapbench.formats import limits
from mapbench.formats.numbers import Numbers
from mapbench.model.arrays import Ints, first_true, starts_of


def table_sizes(
    numbers: Numbers, cardinalities: Ints, scope_start: Ints, variables: Ints, positions: Ints
) -> Ints:
    """Each factor's number of entries, capped above the limit. `positions` has each factor's place."""
    sizes = np.ones(len(positions))
    repeats = np.zeros(len(positions), bool)
    for factors, scopes in factor_blocks(scope_start, variables):
        for axis, column in enumerate(scopes.T):
            sizes[factors] = np.minimum(sizes[factors] * cardinalities.take(column), 1e18)
            for earlier in scopes.T[:axis]:
                repeats[factors] |= earlier == column
    if (f := first_true(repeats)) is not None:
        raise numbers.error(positions[f], f"the scope of factor {f} repeats a variable")
    return sizes.astype(np.int64)


def table_starts(numbers: Numbers, sizes: Ints, positions: Ints) -> Ints:
    if (total := sizes.sum(dtype=np.float64)) > limits.MAX_ENTRIES:
        raise numbers.error(positions[sizes.argmax()], limits.too_many_entries(total))
    return starts_of(sizes)
