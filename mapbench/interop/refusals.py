"""What no converter takes."""

from collections.abc import Hashable, Sequence

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.factors import Factors

MAX_EXPANDED_ENTRIES = 2**28
"""For a conversion that writes out in full what its source holds shared or sparse."""


def refusal(reason: str, target: str) -> UnsupportedModelError:
    return UnsupportedModelError(f"{reason}, which {target} cannot hold; the solver auto takes any model")


def exported_names(model: Factors, target: str) -> Sequence[Hashable]:
    """Names, or else indices. To networkx and dimod, None means that no name was given."""
    if model.variable_names and None in model.variable_names:
        raise refusal("a variable is named None", target)
    return model.variable_names or range(model.num_variables)


def check_expanded_size(entries: int, what: str) -> None:
    if entries > MAX_EXPANDED_ENTRIES:
        raise UnsupportedModelError(
            f"{what} needs more than the limit of {MAX_EXPANDED_ENTRIES:,} table entries"
        )


def check_unshared_size(model: Factors, target: str) -> None:
    entries = int(np.diff(model.table_start)[model.table_index].sum() + model.cardinalities.sum())
    check_expanded_size(entries, f"{target}, which shares no table,")
