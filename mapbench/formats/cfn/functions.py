"""The functions of a CFN file: tables that are dense, sparse, or shared with another function."""

import itertools
import math
import re

import numpy as np

from mapbench.formats.cfn.global_functions import read_global
from mapbench.formats.cfn.items import A_COST, CLOSE, OPEN, Names, first_invalid, take_cost
from mapbench.formats.global_functions import Globals
from mapbench.formats.text.decimals import Decimals, parse_decimals
from mapbench.formats.text.scanner import Scanner
from mapbench.formats.text.source import quoted
from mapbench.model.arrays import Floats

_FUNCTIONS_AT_ONCE = 4096
_ITEM, _NUMBER = r'(?:[0-9]++|"\w++")', r"[-+.0-9eEinf]++"
_PLAIN_FUNCTION = re.compile(
    rf'[\s,]*+"([^"\\\r\n]++)":\s*+\{{\s*+"scope":\s*+\[\s*+({_ITEM}(?:,\s*+{_ITEM}){{0,15}})\s*+\],'
    rf'\s*+"costs":\s*+\[\s*+({_NUMBER}(?:,\s*+{_NUMBER})*+)\s*+\]\s*+\}}'
)


def read_functions(
    scanner: Scanner, variables: Names, states: list[Names], sign: int, found: Globals
) -> tuple[list[list[int]], list[int], list[Floats]]:
    """Each function's scope and the index of its table, and the flat tables. `found` takes the rest."""
    scopes: list[list[int]] = []
    table_index: list[int] = []
    tables: list[Floats] = []
    owners: dict[str, int | None] = {}
    borrowers: list[tuple[int, str, int]] = []
    scanner.skip_keyword("functions")
    scanner.need(OPEN)
    retry_at = 0
    while not scanner.skip(CLOSE):
        # The bulk way stops at the end of the text unpacked so far, or at a function that is not plain.
        if len(scopes) >= retry_at:
            plain = _plain_functions(scanner, variables, states, sign)
            for name, scope, table in plain:
                owners[name] = None if name in owners else len(scopes)
                table_index.append(len(tables))
                tables.append(table)
                scopes.append(scope)
            if plain:
                continue
            retry_at = len(scopes) + (
                _FUNCTIONS_AT_ONCE if _PLAIN_FUNCTION.match(scanner.text, scanner.at) else 1
            )
        scanner.count_items()
        at, name = scanner.at, scanner.word and scanner.take_word("a function's name")
        scanner.need(OPEN)
        scope = _scope(scanner, variables)
        is_typed = scanner.skip_keyword("type")
        costs = (
            scanner.take_word("a type") if is_typed else _costs(scanner, [states[v] for v in scope], sign, at)
        )
        if isinstance(costs, str) and (is_typed or scanner.token not in CLOSE):
            read_global(scanner, costs.lower(), scope, variables, states, found, at)
            scanner.need(CLOSE)
            continue
        scanner.need(CLOSE)
        table_index.append(len(tables))
        if isinstance(costs, str):
            borrowers.append((len(scopes), costs, at))
        else:
            tables.append(costs)
            owners[name] = None if name in owners else len(scopes)
        scopes.append(scope)
    for function, name, at in borrowers:
        if (owner := owners.get(name)) is None:
            raise scanner.error(f"{quoted(name)} must name one function that has a table", at)
        if [states[v].size for v in scopes[function]] != [states[v].size for v in scopes[owner]]:
            raise scanner.error(f"the table of {quoted(name)} does not fit this scope", at)
        table_index[function] = table_index[owner]
    return scopes, table_index, tables


def _plain_functions(
    scanner: Scanner, variables: Names, states: list[Names], sign: int
) -> list[tuple[str, list[int], Floats]]:
    """The next full tables, in bulk, while they are plain JSON. Faults are left for the slow way to name."""
    matches: list[re.Match[str]] = []
    while len(matches) < _FUNCTIONS_AT_ONCE and (
        match := _PLAIN_FUNCTION.match(scanner.text, matches[-1].end() if matches else scanner.at)
    ):
        matches.append(match)
    scopes = [[variables.find(word.strip().strip('"')) for word in match[2].split(",")] for match in matches]
    if not matches or any(-1 in scope or len(set(scope)) < len(scope) for scope in scopes):
        return []
    sizes = [match[3].count(",") + 1 for match in matches]
    if sizes != [math.prod([states[v].size for v in scope]) for scope in scopes]:
        return []
    parsed = parse_decimals(" ".join([match[3] for match in matches]).replace(",", " ").encode())
    if not parsed.complete or len(parsed.values) != sum(sizes) or first_invalid(parsed, sign) is not None:
        return []
    scanner.count_items(len(matches))
    scanner.reserve_table([sum(sizes)], scanner.at)
    scanner.move_to(matches[-1].end())
    costs, ends = _as_costs(parsed, sign), itertools.accumulate(sizes)
    tables = [costs[end - size : end] for size, end in zip(sizes, ends, strict=True)]
    return list(zip([match[1] for match in matches], scopes, tables, strict=True))


def _scope(scanner: Scanner, variables: Names) -> list[int]:
    scanner.skip_keyword("scope")
    at, scope = scanner.at, dict[int, None]()
    scanner.need(OPEN)
    while not scanner.skip(CLOSE):
        if (variable := variables.take(scanner, "a variable")) in scope:
            raise scanner.error("this scope repeats a variable", at)
        scope[variable] = None
    scanner.count_items(len(scope) // 32)
    return list(scope)


def _costs(scanner: Scanner, axes: list[Names], sign: int, at: int) -> Floats | str:
    """A table, or the name of the function that has it, or a type."""
    default = None
    if scanner.skip_keyword("defaultcost") or re.match(r"[-+.0-9]|inf$", scanner.word):
        default = take_cost(scanner, sign)
    scanner.skip_keyword("costs")
    if scanner.word and default is None:
        return scanner.take_word("a function's name")
    size = scanner.reserve_table([axis.size for axis in axes], at)
    scanner.need(OPEN)
    if default is not None:
        return _sparse(scanner, axes, sign, size, default)
    first = scanner.at
    parsed = scanner.take_numbers(size, "this table")
    if (i := first_invalid(parsed, sign)) is not None:
        raise scanner.expected_in_list(first, i, A_COST)
    scanner.need(CLOSE)
    return _as_costs(parsed, sign)


def _as_costs(parsed: Decimals, sign: int) -> Floats:
    return np.where(np.isinf(parsed.values), np.inf, sign * parsed.values + 0.0)


def _sparse(scanner: Scanner, axes: list[Names], sign: int, size: int, default: float) -> Floats:
    listed: dict[int, float] = {}
    while not scanner.skip(CLOSE):
        at, entry = scanner.at, 0
        for axis in axes:
            entry = entry * axis.size + axis.take(scanner, "a state")
        cost = take_cost(scanner, sign)
        if entry in listed:
            scanner.count_items()
        if listed.setdefault(entry, cost) != cost:
            raise scanner.error("this tuple is listed again with another cost", at)
    scanner.count_items(len(listed) // 32)
    table = np.full(size, default)
    table[list(listed)] = list(listed.values())
    return table
