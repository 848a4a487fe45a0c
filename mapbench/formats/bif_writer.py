"""Writing Bayesian networks in the Bayesian Interchange Format."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from mapbench.formats.conditionals import cycle_of, is_distribution
from mapbench.formats.files import UnwritableError
from mapbench.formats.names import written_names
from mapbench.formats.printing import rows
from mapbench.formats.tables import Tables, check_no_cutoff
from mapbench.formats.uai_writer import LARGEST_COST, potentials_of
from mapbench.model import Model
from mapbench.model.arrays import starts_of

_WORD = r'(?!#)(?!.*/[/*])[^\s{}\[\]();|,"]+'
# pgmpy takes a keyword with a digit after it for the start of a table, even inside a variable's name.
_VARIABLE = re.compile(rf"(?!.*(?:table|default)[-+.0-9eE]){_WORD}")
_STATE = re.compile(rf"{_WORD}(?: {_WORD})*")


def write_bif(model: Model) -> Iterator[bytes]:
    tables = _conditional_tables(model)
    children = tables.variables[tables.scope_start[1:] - 1]
    labels = model.cardinalities[children]
    row_start = starts_of(np.repeat(labels, tables.sizes // labels))
    numbers = iter(b"".join(rows(potentials_of(model, tables), row_start)).decode().splitlines())
    names, named_states = written_names(model, _variables_fit, _states_fit, "BIF")
    sizes = model.cardinalities.tolist()
    states = [given or list(map(str, range(n))) for given, n in zip(named_states, sizes, strict=True)]
    yield b"network unknown {\n}\n"
    for name, own in zip(names, states, strict=True):
        yield f"variable {name} {{\n  type discrete [ {len(own)} ] {{ {', '.join(own)} }};\n}}\n".encode()
    for factor in range(len(tables)):
        *parents, child = model.scope(factor).tolist()
        family = " | ".join(filter(None, [names[child], ", ".join(names[v] for v in parents)]))
        yield f"probability ( {family} ) {{\n".encode()
        for given in itertools.product(*(states[v] for v in parents)):
            head = f"({', '.join(given)})" if parents else "table"
            yield f"  {head} {next(numbers).replace(' ', ', ')};\n".encode()
        yield b"}\n"


def _variables_fit(names: list[str]) -> bool:
    """pgmpy does not tell variables apart by case."""
    return all(map(_VARIABLE.fullmatch, names)) and len(set(map(str.lower, names))) == len(names)


def _states_fit(names: list[str]) -> bool:
    """pgmpy cuts a list with no comma at its blanks."""
    return all(map(_STATE.fullmatch, names)) and not (len(names) == 1 and " " in names[0])


def _conditional_tables(model: Model) -> Tables:
    if not model.bayesian or model.num_variables == 0:
        raise _unfit("a model that is not a Bayesian network")
    if (model.observed >= 0).any():
        raise _unfit("evidence")
    if model.constant:
        raise _unfit(f"the constant {model.constant:g}")
    tables = Tables.of(model)
    check_no_cutoff(model, tables, "BIF")
    children = tables.variables[tables.scope_start[1:][tables.arities > 0] - 1]
    if not len(np.unique(children)) == len(tables) == model.num_variables:
        raise _unfit("a network without exactly one table for each variable")
    if np.abs(tables.extent).max() > LARGEST_COST:
        raise _unfit("probabilities beyond float64's range")
    for factor in range(len(tables)):
        if not is_distribution(model.table(factor)).all():
            raise _unfit(f"{model.describe_factor(factor)}, whose rows do not sum to 1")
    if cycle_of(model.scope(factor).tolist() for factor in range(len(tables))):
        raise _unfit("parents that form a cycle")
    return tables


def _unfit(what: str) -> UnwritableError:
    return UnwritableError(f"BIF cannot hold {what}; write .cfn or .npz instead")
