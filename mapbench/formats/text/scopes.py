"""What the numeric formats share: scopes, and the tables' sizes that follow from them."""

import numpy as np

from mapbench.factors import factor_blocks
from mapbench.formats import limits
from mapbench.formats.text.numbers import Numbers
from mapbench.model.arrays import Ints, first_true, starts_of
from mapbench.model.validation import scope_sizes


def table_sizes(
    numbers: Numbers, cardinalities: Ints, scope_start: Ints, variables: Ints, positions: Ints
) -> Ints:
    """Each factor's number of entries, capped above the limit. `positions` has each factor's place."""
    sizes, repeats = np.empty(len(positions), np.int64), np.empty(len(positions), bool)
    for factors, scopes in factor_blocks(scope_start, variables):
        sizes[factors], repeats[factors] = scope_sizes(cardinalities, scopes)
    if (f := first_true(repeats)) is not None:
        raise numbers.error(positions[f], f"the scope of factor {f} repeats a variable")
    return sizes


def table_starts(numbers: Numbers, sizes: Ints, positions: Ints) -> Ints:
    if (total := sizes.sum(dtype=np.float64)) > limits.MAX_ENTRIES:
        raise numbers.error(positions[sizes.argmax()], limits.too_many_entries(total))
    return starts_of(sizes)
