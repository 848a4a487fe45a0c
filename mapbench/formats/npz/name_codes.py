"""Names in a .npz file, laid out so that a million of them load without a Python step for each.

A list of names is two arrays: `values`, the JSON list of the distinct things that are no tuples, and
`codes`. A code from 0 is an index into the values, and -1 - k is a tuple of k items. The names' codes
come first, then those of all their items, then those of the items' items.
"""

import copy
import gc
import itertools
import json
import logging
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from mapbench.errors import ModelError
from mapbench.model import Model
from mapbench.model.arrays import Ints

VARIABLE_ARRAYS = ("variable_values", "variable_codes")
STATE_ARRAYS = ("state_values", "state_codes", "state_list_index")
MAX_DEPTH = 32


def arrays_of(model: Model) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    try:
        if model.variable_names is not None:
            arrays |= zip(VARIABLE_ARRAYS, _encoded(model.variable_names), strict=True)
        if model.state_names is not None:
            # Keyed by their text, since (0, 1) equals (False, True).
            rank_of: dict[str, int] = {}
            index = [rank_of.setdefault(repr(states), len(rank_of)) for states in model.state_names]
            lists = list(dict(zip(index, model.state_names, strict=True)).values())
            arrays |= zip(STATE_ARRAYS, (*_encoded(lists), index), strict=True)
    except TypeError as error:
        lost = "state names" if arrays else "names"
        logging.getLogger("mapbench").warning(".npz cannot hold %s, so the %s are left out", error, lost)
    return arrays


def named(model: Model, arrays: dict[str, Ints]) -> Model:
    """`model` with these names. They are checked here in bulk, and a shared list of states only once."""
    names = {}
    for field, keys, reader in (
        ("variable_names", VARIABLE_ARRAYS, _variable_names),
        ("state_names", STATE_ARRAYS, _state_names),
    ):
        if given := [arrays[key] for key in keys if key in arrays]:
            if len(given) < len(keys):
                raise ModelError(f"the arrays {', '.join(keys)} come together")
            with _no_collections():
                names[field] = reader(model, *given)
    model = copy.copy(model)
    model.__setstate__(names)
    return model


def _variable_names(model: Model, values: Ints, codes: Ints) -> tuple[Hashable, ...]:
    names = _decoded(values, codes, model.num_variables, "variable")
    # Sorting the hashes is several times quicker than filling a set.
    hashes = np.sort(np.fromiter(map(hash, names), np.int64, len(names)))
    if (hashes[1:] == hashes[:-1]).any() and len(set(names)) < len(names):
        raise ModelError(f"the variables need {len(names):,} distinct names")
    return tuple(names)


def _state_names(model: Model, values: Ints, codes: Ints, index: Ints) -> tuple[Hashable, ...]:
    count = int(index.max(initial=-1)) + 1
    lists = _decoded(values, codes, count, "state")
    if (index < 0).any() or (codes[:count] >= 0).any():
        raise ModelError("state_list_index must give each variable a tuple of names")
    for sizes in (-1 - codes[:count], np.fromiter(map(len, map(set, lists)), np.int64)):
        if (sizes[index] != model.cardinalities).any():
            raise ModelError("each label of each variable needs a distinct name")
    return tuple(np.fromiter(lists, object, count)[index].tolist())


def _encoded(names: Sequence[Any]) -> tuple[Ints, list[int]]:
    code_of: dict[Hashable, int] = {}
    values: list[Hashable] = []
    codes = []
    for _ in range(MAX_DEPTH):
        for name in names:
            if isinstance(name, tuple):
                codes.append(-1 - len(name))
                continue
            codes.append(code_of.setdefault(repr(name), len(values)))
            if len(code_of) > len(values):
                values.append(name)
        if not (names := [item for name in names if isinstance(name, tuple) for item in name]):
            text = json.dumps(values, separators=(",", ":"), default=_plain)
            return np.frombuffer(text.encode(), np.uint8), codes
    raise TypeError("tuples nested this deeply")


def _plain(name: object) -> object:
    if isinstance(name, np.integer | np.floating | np.bool_):
        return name.item()
    raise TypeError(f"a name of the type {type(name).__name__}")


def _decoded(text: Ints, codes: Ints, count: int, owner: str) -> list[Any]:
    fault = ModelError(f"{owner}_values and {owner}_codes do not hold a list of {count:,} names")
    try:
        values = json.loads(text.tobytes())
    except (ValueError, RecursionError):
        raise fault from None
    if not isinstance(values, list) or {list, dict} & set(map(type, values)):
        raise fault
    levels: list[Ints] = []
    while 0 < count <= len(codes) and len(levels) < MAX_DEPTH:
        levels.append(codes[:count])
        codes, count = codes[count:], int(np.maximum(-1 - levels[-1], 0).sum(dtype=np.int64))
    if count or len(codes) or any(level.max() >= len(values) for level in levels):
        raise fault
    pool = np.fromiter(values, object, len(values))
    names: list[Any] = []
    for level in reversed(levels):
        items = iter(names)
        if level.min() >= 0:
            names = pool[level].tolist()
        elif level.min() == level.max() < -1:
            names = list(zip(*[items] * (-1 - int(level[0])), strict=True))
        else:
            names = [values[c] if c >= 0 else tuple(itertools.islice(items, -1 - c)) for c in level.tolist()]
    return names


@contextmanager
def _no_collections() -> Iterator[None]:
    """New tuples set off the garbage collector again and again, and none of them is garbage."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
