"""Evidence by index or by name."""

import operator
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING

from mapbench.errors import InputError
from mapbench.model.arrays import Ints

if TYPE_CHECKING:
    from mapbench.model.model import Model


def merged(observed: Ints, cardinalities: Ints, labels: Mapping[int, int]) -> Ints:
    """A copy of `observed` with `labels` added."""
    _require_mapping(labels)
    observed = observed.copy()
    for key, value in labels.items():
        try:
            variable, label = operator.index(key), operator.index(value)
        except TypeError:
            raise InputError(
                f"evidence {key!r}: {value!r} is not two indices; given_names takes names"
            ) from None
        if not 0 <= variable < len(observed):
            raise InputError(
                f"evidence on variable {variable}, but the variables are 0 to {len(observed) - 1}"
            )
        if not 0 <= label < cardinalities[variable]:
            raise InputError(
                f"variable {variable} has labels 0 to {cardinalities[variable] - 1}, not {label}"
            )
        if observed[variable] not in (-1, label):
            raise InputError(f"variable {variable} is observed as both {observed[variable]} and {label}")
        observed[variable] = label
    return observed


def indices_of_names(model: "Model", states: Mapping[Hashable, Hashable]) -> dict[int, int]:
    _require_mapping(states)
    index_of = {name: v for v, name in enumerate(model.variable_names or range(model.num_variables))}
    labels = {}
    for name, state in states.items():
        if name not in index_of:
            raise InputError(f"no variable is named {name!r}")
        variable = index_of[name]
        known = list(
            model.state_names[variable] if model.state_names else range(model.cardinalities[variable])
        )
        if state not in known:
            raise InputError(f"variable {name!r} has no state {state!r}; its states are {known}")
        labels[variable] = known.index(state)
    return labels


def _require_mapping(evidence: object) -> None:
    if not isinstance(evidence, Mapping):
        raise InputError(f"evidence must map variables to labels, not be a {type(evidence).__name__}")
