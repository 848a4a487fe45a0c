"""Names for the text formats that have them."""

import logging
from collections.abc import Callable, Hashable, Sequence
from numbers import Real

import numpy as np

from mapbench.model import Model

Fits = Callable[[list[str]], bool]


def written_names(
    model: Model, variables_fit: Fits, states_fit: Fits, format_name: str
) -> tuple[list[str], list[list[str]]]:
    """Each variable's name, and its states' names or none. A list that does not fit gives way to indices."""
    lost = False

    def texts(names: Sequence[Hashable], fit: Fits) -> list[str]:
        nonlocal lost
        written = [str(name) for name in names if isinstance(name, str | Real | np.bool_)]
        if len(set(written)) == len(names) and "".join(written).isprintable() and fit(written):
            return written
        lost |= list(names) != list(range(len(names)))
        return []

    variables = texts(model.variable_names or [], variables_fit) or [
        f"x{v}" for v in range(model.num_variables)
    ]
    states = [texts(names, states_fit) for names in model.state_names or [[]] * model.num_variables]
    if lost:
        notice = "%s cannot hold some of the names, so indices stand for them"
        logging.getLogger("mapbench").warning(notice, format_name)
    return variables, states
