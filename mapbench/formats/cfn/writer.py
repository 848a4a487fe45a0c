"""Writing toulbar2's CFN format, as a minimisation in strict JSON."""

import json
import logging
import math
import re
from collections.abc import Iterator
from decimal import Decimal

import numpy as np

from mapbench.formats.cfn.reader import rounded_up
from mapbench.formats.global_functions import as_knapsacks
from mapbench.formats.text.printing import without_exponents
from mapbench.formats.writing import Tables, written_names
from mapbench.model import Model

_NAME = re.compile(r'[^-+.0-9\s/#\[\]{}:,"\\][^\s/#\[\]{}:,"\\]*')
# toulbar2 multiplies costs by 10 to the bound's number of decimals, and holds them in 64 bits.
_MOST_DIGITS = 15
# toulbar2 needs these from version 1.4.
_NO_MOVED_COSTS = {"deltacosts": [], "lb": 0, "assigneddeltas": 0}


def write_cfn(model: Model) -> Iterator[bytes]:
    model, knapsacks = as_knapsacks(model, "CFN")
    tables = Tables.of(model).with_constant(model.constant)
    name, bound = _problem(model, tables)
    yield f'{{\n"problem": {{"name": "{name}", "mustbe": "<{bound:f}"}},\n'.encode()
    yield ('"variables": {\n' + ",\n".join(_variables(model)) + '\n},\n"functions": {').encode()
    scopes, starts = tables.scope_start, tables.table_start
    for f in range(len(tables)):
        scope = tables.variables[scopes[f] : scopes[f + 1]].tolist()
        costs = _decimals(tables.costs[starts[f] : starts[f + 1]].tolist())
        yield f'{"," if f else ""}\n"f{f}": {{"scope": {scope}, "costs": {costs}}}'.encode()
    for k, (members, capacity, triples) in enumerate(knapsacks):
        params = {"capacity": capacity, "weightedvalues": triples} | _NO_MOVED_COSTS
        function = json.dumps({"scope": members, "type": "knapsackv", "params": params})
        yield f'{"," if k or len(tables) else ""}\n"k{k}": {function}'.encode()
    yield b"\n}\n}\n"


def _problem(model: Model, tables: Tables) -> tuple[str, Decimal]:
    """A name, and the cutoff or a number out of reach, with the decimals that costs need and toulbar2 takes.

    If the cutoff has more, it is rounded up, and the name keeps it.
    """
    low, high = tables.extent
    magnitude = float(np.maximum(-low, high).sum())
    bound = min(model.cutoff, float(math.ceil(tables.highest_total(0) + 1 + 1e-12 * magnitude)))
    most = max(0, _MOST_DIGITS - math.ceil(math.log10(1 + magnitude + abs(bound))))
    costs, ranges = tables.costs, (high - low)[high > low]
    digits = next((d for d in range(most + 1) if (np.round(costs, d) == costs).all()), None)
    if magnitude > 1e17 or (digits is None and len(ranges) and 10.0**-most > 1e-6 * np.median(ranges)):
        logging.getLogger("mapbench").warning("These costs span more digits than toulbar2 reads from CFN")
    digits = most if digits is None else digits
    for decimals in range(digits, most + 1):
        if float(written := rounded_up(bound, decimals)) == bound:
            return "model", written
    return f"cutoff={bound!r}", rounded_up(bound, digits)


def _variables(model: Model) -> Iterator[str]:
    for name, states, size in zip(
        *written_names(model, _fit, _fit, "CFN"), model.cardinalities.tolist(), strict=True
    ):
        listed = "[" + ", ".join(f'"{state}"' for state in states) + "]" if states else size
        yield f'"{name}": {listed}'


def _fit(names: list[str]) -> bool:
    return all(map(_NAME.fullmatch, names))


def _decimals(costs: list[float]) -> str:
    """CFN has no exponents."""
    text = without_exponents(repr(costs).encode()).decode()
    return text.replace(".0,", ",").replace(".0]", "]").replace("inf", '"inf"')
