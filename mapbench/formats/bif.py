"""Bayesian networks in the Bayesian Interchange Format.

pgmpy and bnlearn write names as they are, with blanks, brackets and commas. So a list of names is taken
as text, and cut in the way that gives the number of states, or the names, that were declared.
"""

import itertools
import logging
import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from mapbench.formats.conditionals import cycle_of, is_distribution
from mapbench.formats.text.decimals import invalid_potentials, to_costs
from mapbench.formats.text.printing import rows
from mapbench.formats.text.scanner import Grammar, Scanner
from mapbench.formats.text.source import Source, quoted
from mapbench.formats.uai import LARGEST_COST, potentials_of
from mapbench.formats.writing import Tables, cannot_hold, check_no_cutoff, written_names
from mapbench.model import Model, Objective
from mapbench.model.arrays import Floats, first_true, starts_of

_STRING = r'"(?:\\"(?=[^"\r\n]*"(?!\w))|[^"\r\n])*+"'
_COMMENT = r"//[^\r\n]*|/\*(?s:.*?)(?:\*/|\Z)"
# A # is no comment in BIF. It is taken as one only where it cannot be part of a name or a property.
_HASH_COMMENT = r"#(?<!\S#)[^\r\n]*"
_GRAMMAR = Grammar("{}[]();", ",", f"{_COMMENT}|{_HASH_COMMENT}", _STRING)
_GAP = rf"(?:\s++|{_GRAMMAR.comment})*+"
# Among names, it must stand alone, and the list must not end on its line.
_LIST_COMMENT = rf"{_COMMENT}|#(?<!\S#)[ \t](?!.{{0,200}}(?:\) ?[-.\d{{]|\}} ?;|\w ?\{{))[^\r\n]*+(?!\Z)"
_WHOLE = rf"(?<![^\s,|({{]){_STRING}|{_LIST_COMMENT}"
_COMMENTS = re.compile(rf"((?<![^\s,|]){_STRING})|{_LIST_COMMENT}")
_TO_BRACE = re.compile(rf'(?:[^{{}}"/#]++|{_WHOLE}|["/#])*+')
_FAMILY = re.compile(rf'(?:[^){{}}"/#]++|{_WHOLE}|["/#]|\)(?!{_GAP}\{{))*+')
_ROW = re.compile(
    rf'(?:[^){{}}"/#]++|{_WHOLE}|["/#]|\)(?![\s,]*+{_GAP}(?:[^(){{}};/#\[\]]++|{_GRAMMAR.comment})*+[;}}]))*+'
)
_PROPERTY = re.compile(rf'(?:[^;"\r\n]++|{_STRING}|"|\s++(?![(}}]|(?i:table|default|type)\b))*+')
_BLOCK = re.compile(rf"(?:\bproperty\b{_PROPERTY.pattern}|{_WHOLE}|[^}}])*+")
_REST_OF_PROPERTY = re.compile(r"(?:[^\r\n{}/#]* (?=;[\r\n]))?")
_QUOTED = rf"{_STRING}(?![^\s,])"
_CUTS = [
    re.compile(rf"{_QUOTED}|[^\s,]+"),
    re.compile(rf"{_QUOTED}|(?=[^\s,])(?:[(\[][^()\[\],]*+,[^()\[\],]*+[)\]]|[^,])++"),
    re.compile(rf"{_QUOTED}|[^\s,][^,]*+"),
    re.compile(r"[^\s,](?:[^,]|,(?=\S))*+"),
]
_BAR = re.compile(rf"((?:{_STRING}|[^|])*+)\|?(.*)", re.DOTALL)
_UNCHECKED = "network model {\n}\nvariable "
"""mapbench 0.1.0 began its files so, and wrote any tables to them."""
_WORD = r'(?!#)(?!.*/[/*])[^\s{}\[\]();|,"]+'
# pgmpy takes a keyword with a digit after it for the start of a table, even inside a variable's name.
_VARIABLE_NAME = re.compile(rf"(?!.*(?:table|default)[-+.0-9eE]){_WORD}")
_STATE_NAME = re.compile(rf"{_WORD}(?: {_WORD})*")
_unfit = partial(cannot_hold, "BIF")


class _Variable(NamedTuple):
    number: int
    name: str
    states: dict[str, int]
    at: int


def read_bif(source: Source) -> Model:
    """Factor v is variable v's table, over its parents and then itself."""
    scanner = Scanner(source, _GRAMMAR)
    variables: dict[str, _Variable] = {}
    factors: dict[int, tuple[list[int], Floats]] = {}
    faults: list[tuple[str, int]] = []
    early: list[int] = []

    def add_table(is_last_chance: bool) -> None:
        at = scanner.at
        if not (family := _family(scanner, variables, is_last_chance)):
            early.append(at)
            scanner.take_text(_BLOCK)
            return scanner.need("}")
        child, *parents = family
        if child.number in factors:
            raise scanner.error(f"variable {quoted(child.name)} has a second table", at)
        table = _table(scanner, child, parents, at, faults)
        factors[child.number] = [v.number for v in (*parents, child)], table

    while scanner.token:
        scanner.count_items()
        at = scanner.at
        if scanner.is_keyword("network"):
            scanner.take_text(_TO_BRACE)
            scanner.need("{")
            _skip_properties(scanner)
            scanner.need("}")
        elif scanner.is_keyword("variable"):
            if not (name := _bare(_text(scanner, _TO_BRACE))) or not scanner.skip("{"):
                raise scanner.expected("a variable's name and '{'")
            if name in variables:
                raise scanner.error(f"variable {quoted(name)} is declared twice", at)
            variables[name] = _Variable(len(variables), name, _states(scanner), at)
        elif scanner.skip_keyword("probability"):
            add_table(False)
        elif not scanner.skip(";"):
            raise scanner.expected("network, variable or probability")
    declared = list(variables.values())
    # As in pgmpy, a table may come before its variables, and spell them in another case.
    variables = {variable.name.lower(): variable for variable in declared} | variables
    for at in early:
        scanner.move_to(at)
        add_table(True)
    if not variables:
        raise scanner.expected("a variable")
    for variable in declared:
        if variable.number not in factors:
            raise scanner.error(f"variable {quoted(variable.name)} has no probability table", variable.at)
    if cycle := [declared[v] for v in cycle_of(scope for scope, _ in factors.values())]:
        faults.append(
            (f"parents form the cycle {' -> '.join(quoted(v.name) for v in cycle[:12])}", cycle[0].at)
        )
    if faults:
        if not scanner.text.startswith(_UNCHECKED):
            raise scanner.error(*faults[0])
        logging.getLogger("mapbench").warning("%s", scanner.error(*faults[0]))
    return Model.from_factors(
        [len(variable.states) for variable in declared],
        [factors[v] for v in range(len(declared))],
        variable_names=[variable.name for variable in declared],
        state_names=[list(variable.states) for variable in declared],
        objective=Objective.LOG10_PROBABILITY,
        bayesian=True,
    )


def _text(scanner: Scanner, pattern: re.Pattern[str]) -> str:
    text = scanner.take_text(pattern)
    return _COMMENTS.sub(lambda match: match[1] or " ", text) if "/" in text or "#" in text else text


def _bare(name: str) -> str:
    name = name.strip()
    return name[1:-1].replace('\\"', '"') if len(name) > 2 and name[0] == name[-1] == '"' else name


def _readings(text: str) -> Iterator[list[str]]:
    """Cut at blanks and commas; at commas outside an interval; at all commas; at those before a blank."""
    return ([_bare(name) for name in cut.findall(text)] for cut in _CUTS)


def _skip_properties(scanner: Scanner, *, are_last: bool = False) -> None:
    while scanner.is_keyword("property"):
        scanner.count_items()
        scanner.take_text(_PROPERTY)
        if scanner.token != ";":
            raise scanner.expected("';' after the property")
        # pgmpy leaves the semicolons in a variable's values, and ends each line with " ;".
        if not are_last or scanner.take_text(_REST_OF_PROPERTY):
            scanner.need(";")


def _states(scanner: Scanner) -> dict[str, int]:
    _skip_properties(scanner)
    for keyword in ("type", "discrete"):
        if not scanner.skip_keyword(keyword):
            raise scanner.expected(keyword)
    scanner.need("[")
    at, count = scanner.at, scanner.take_word("a number of states")
    scanner.need("]")
    if scanner.token != "{":
        raise scanner.expected("'{'")
    text = _text(scanner, _TO_BRACE)
    scanner.need("}")
    names = next((names for names in _readings(text) if count.lstrip("0") == str(len(names))), None)
    if names is None:
        listed = len(_CUTS["," in text].findall(text))
        raise scanner.error(f"{quoted(count)} states are declared, and {listed} are listed", at)
    states = {name: label for label, name in enumerate(names)}
    if twice := next((name for label, name in enumerate(names) if states[name] != label), None):
        raise scanner.error(f"{quoted(twice)} is listed twice", at)
    scanner.skip(";")
    _skip_properties(scanner, are_last=True)
    scanner.need("}")
    return states


def _family(scanner: Scanner, variables: dict[str, _Variable], is_last_chance: bool) -> list[_Variable]:
    """A variable and then its parents, or none if they may yet be declared. Older files have no bar."""
    at = scanner.at
    if scanner.token != "(":
        raise scanner.expected("'('")
    text = _text(scanner, _FAMILY)
    scanner.need(")")
    left, right = _BAR.findall(text)[0]
    for child in ([_bare(left)], next(_readings(left))):
        for parents in _readings(right):
            names = [n if n in variables or not is_last_chance else n.lower() for n in child + parents]
            if child and all(name in variables for name in names):
                if len({variables[name].number for name in names}) < len(names):
                    raise scanner.error(f"{quoted(text.strip())} repeats a variable", at)
                return [variables[name] for name in names]
    if is_last_chance:
        raise scanner.error(f"expected a declared variable and its parents, not {quoted(text.strip())}", at)
    return []


def _table(
    scanner: Scanner, child: _Variable, parents: list[_Variable], at: int, faults: list[tuple[str, int]]
) -> Floats:
    """From rows labelled by the parents' states and a default, or one list with the child slowest."""
    shape, labels = [len(parent.states) for parent in parents], len(child.states)
    size = scanner.reserve_table([*shape, labels], at)
    owner = f"the table of {quoted(child.name)}"
    rows: dict[int, tuple[int, Floats]] = {}
    table = default = None

    def label(row: int) -> str:
        states = zip(parents, np.unravel_index(row, shape), strict=True)
        return f"({' '.join(', '.join(list(parent.states)[i] for parent, i in states).split())})"

    scanner.need("{")
    _skip_properties(scanner)
    while not scanner.skip("}"):
        row_at = scanner.at
        if table is None and not rows and scanner.skip_keyword("table"):
            at, table = row_at, _costs(scanner, size, owner).reshape(labels, -1).T
        elif default is None and scanner.skip_keyword("default"):
            at, default = row_at, _costs(scanner, labels, f"a row of {owner}")
        elif table is None and scanner.token == "(":
            if (row := _row(scanner, parents)) in rows:
                raise scanner.error(f"{owner} has this row twice", row_at)
            rows[row] = row_at, _costs(scanner, labels, f"a row of {owner}")
        else:
            raise scanner.expected(f"a new part of {owner}, or '}}'")
        _skip_properties(scanner)
    if table is None:
        if default is None and len(rows) < size // labels:
            missing = next(row for row in range(size) if row not in rows)
            raise scanner.error(f"{owner} has no row {label(missing)}", at)
        table = np.full((size // labels, labels), np.nan if default is None else default)
        for row, (_, costs) in rows.items():
            table[row] = costs
    if (bad := first_true(~is_distribution(table))) is not None:
        with np.errstate(over="ignore"):
            total = np.exp(-table[bad]).sum()
        where = f"row {label(bad)} of {owner}" if parents else owner
        faults.append((f"{where} sums to {total:.6g}, not 1", rows[bad][0] if bad in rows else at))
    return table.ravel()


def _row(scanner: Scanner, parents: list[_Variable]) -> int:
    at, text = scanner.at, _text(scanner, _ROW)
    scanner.need(")")
    for names in _readings(text):
        if len(names) == len(parents):
            row = 0
            for parent, name in zip(parents, names, strict=True):
                if name not in parent.states:
                    raise scanner.error(f"expected a state of {quoted(parent.name)}, not {quoted(name)}", at)
                row = row * len(parent.states) + parent.states[name]
            return row
    raise scanner.error(f"expected a state for each of {len(parents)} parents, not {quoted(text)}", at)


def _costs(scanner: Scanner, count: int, what: str) -> Floats:
    at = scanner.at
    values, extremes, _ = scanner.take_numbers(count, what)
    if (i := first_true(invalid_potentials(values, extremes))) is not None:
        raise scanner.expected_in_list(at, i, "a probability that is finite and not negative")
    scanner.need(";")
    to_costs(values, extremes)
    return values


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
    return all(map(_VARIABLE_NAME.fullmatch, names)) and len(set(map(str.lower, names))) == len(names)


def _states_fit(names: list[str]) -> bool:
    """pgmpy cuts a list with no comma at its blanks."""
    return all(map(_STATE_NAME.fullmatch, names)) and not (len(names) == 1 and " " in names[0])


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
