"""Reading toulbar2's CFN format: JSON in which quotes, commas, colons and field names are optional."""

import json
import logging
import math
import re
import sys
from collections.abc import Hashable, Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np

from mapbench.formats.cfn.functions import read_functions
from mapbench.formats.cfn.items import CLOSE, OPEN, Names
from mapbench.formats.global_functions import Globals
from mapbench.formats.limits import MAX_UNNAMED_STATES
from mapbench.formats.text.digits import SLACK, loses_digits, spellings, too_many_digits
from mapbench.formats.text.scanner import Grammar, Scanner
from mapbench.formats.text.source import Source, quoted, unexpected
from mapbench.formats.writing import highest_total
from mapbench.model import Model, Objective
from mapbench.model.arrays import Floats, Ints, starts_of
from mapbench.model.validation import MAX_LABELS, MAX_TOTAL_COST

_BOUND = re.compile(r"([<>])([-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?)")
_SIZE = re.compile(r"-?[0-9]{1,10}")
_EXACT_CUTOFF = re.compile(r"cutoff=(-?[0-9]{1,20}(?:\.[0-9]{1,24})?(?:e[-+][0-2]?[0-9]{2})?)")
_NUMBER = re.compile(rb"-?[0-9.]++(?:[eE][-+]?[0-9]++)?")
_COLON = re.compile(r"(?:\s*:)?")


def _unescaped(string: str) -> str:
    try:
        return json.loads(string).encode().decode() if "\\" in string else string[1:-1]
    except ValueError:  # to toulbar2, a backslash is a letter
        return string[1:-1]


# toulbar2 has // and a # that opens a line. Any other # is part of a name, unless it is set off.
_SET_OFF = r"(?<=\s\s#)|(?<=[]}]\s#)|(?<=[]}],\s#)|(?<![^][{}\s,]#)(?![^\s#])"
_COMMENT = rf"//[^\r\n]*|#(?:(?<![^\r\n]#)|{_SET_OFF})[^\r\n]*"
_GRAMMAR = Grammar(OPEN + CLOSE, ",:", _COMMENT, r'"(?:[^"\\\r\n]++|\\.)*+"', _unescaped)


def read_cfn(source: Source) -> Model:
    """The bound is the cutoff. A maximised objective is negated."""
    scanner = Scanner(source, _GRAMMAR)
    scanner.need(OPEN)
    sign, bound, cutoff = _problem(scanner)
    variables, states = _variables(scanner)
    found = Globals(np.array([names.size for names in states], np.int64))
    scopes, table_index, tables = read_functions(scanner, variables, states, sign, found)
    scanner.need(CLOSE)
    if scanner.token:
        raise scanner.expected("the end of the file")
    table_start = starts_of([len(table) for table in tables])
    entries = np.concatenate([np.empty(0), *tables])
    _settle_large_costs(scanner, entries, table_start, table_index, sign, bound)
    if cutoff is None:
        cutoff = _cutoff(sign, bound, entries, len(scopes))
    if entries.min(initial=0) >= 0 and found.constant >= 0:
        entries[entries >= cutoff] = np.inf
    model = Model(
        cardinalities=found.cardinalities,
        scope_start=starts_of([len(scope) for scope in scopes]),
        scope_variables=np.array([v for scope in scopes for v in scope]),
        table_index=np.array(table_index),
        weights=np.ones(len(scopes)),
        table_start=table_start,
        table_entries=entries,
        constant=found.constant,
        cutoff=cutoff,
        objective=Objective.COST if sign > 0 else Objective.MAXIMISED_VALUE,
        variable_names=variables.listed() if variables.index_of else None,
        state_names=_state_names(source, states),
    )
    if loses_digits(bound, _slack(bound)) and highest_total(model) >= np.nextafter(cutoff, -np.inf):
        raise too_many_digits(str(bound))
    return found.added_to(model)


def _slack(bound: Decimal) -> float:
    """toulbar2 counts in the bound's last decimal. Below 1e-9 its users only print floats at length."""
    return min(SLACK, 0.5 * 10.0 ** max(-9, min(0, int(bound.as_tuple().exponent))))


def _settle_large_costs(
    scanner: Scanner, entries: Floats, table_start: Ints, table_index: list[int], sign: int, bound: Decimal
) -> None:
    """Where float64 rounds a cost or the bound, the cost is forbidden if it surely passes the bound.

    That is how toulbar2 writes infinity. Any other cost must keep its digits, and its side of the bound.
    """
    slack, cutoff, sizes = _slack(bound), sign * Fraction(bound), np.abs(entries)
    is_large = (sizes >= slack * 2**52) & (sizes < np.inf)
    if not is_large.any() or sizes[is_large].max() > MAX_TOTAL_COST:
        return
    lowest, has_large = (
        f.reduceat(a, table_start[:-1]) for f, a in [(np.minimum, entries), (np.logical_or, is_large)]
    )
    others = np.where(has_large | np.isinf(lowest), np.minimum(lowest, 0), lowest)[table_index]
    floor = round(Fraction(math.fsum(others.tolist())), 9)
    forbidden, allowed, is_rounded = set(), {}, loses_digits(bound, slack)
    for token, number in spellings(lambda: set(_NUMBER.findall(scanner.text.encode())), sizes[is_large]):
        cost, is_lost = sign * Fraction(number), loses_digits(number, slack)
        if cost + floor >= cutoff:
            forbidden |= {float(cost)} if is_lost or is_rounded else set()
        elif number != bound and (is_lost or (cost < cutoff and float(number) == float(bound))):
            raise too_many_digits(str(bound) if is_rounded and not is_lost else token.decode())
        else:
            allowed[float(cost)] = token
    if both := forbidden & allowed.keys() - {sign * float(bound)}:
        raise too_many_digits(allowed[both.pop()].decode())
    entries[np.isin(entries, list(forbidden))] = np.inf


def _problem(scanner: Scanner) -> tuple[int, Decimal, float | None]:
    """The sign that turns the objective into a cost, the bound, and the cutoff if the name keeps it."""
    scanner.skip_keyword("problem")
    scanner.need(OPEN)
    words: list[tuple[int, str]] = []
    while not scanner.skip(CLOSE):
        words.append((scanner.at, scanner.token))
        if not scanner.token or scanner.token in OPEN or len(words) > 64:
            raise scanner.expected("the problem's name and bound")
        scanner.advance()
    if not words:
        raise scanner.error("the problem needs a bound, such as <100")
    at, last = words[-1]
    # Sorted keys put the bound first.
    if len(words) == 4 and words[0][1].strip('"').lower() == "mustbe":
        at, last = words[1]
    if not (bound := _BOUND.fullmatch(last.strip('"'))):
        raise scanner.error(unexpected("a bound such as <100 or >-2.5", last), at)
    number = Decimal(bound[2])
    exact = len(words) == 4 and bound[1] == "<" and _EXACT_CUTOFF.fullmatch(words[1][1].strip('"'))
    # The name no longer counts once somebody has changed the bound.
    if exact and rounded_up(float(exact[1]), -int(number.as_tuple().exponent)) == number:
        return 1, number, float(exact[1])
    return (1 if bound[1] == "<" else -1), number, None


def rounded_up(cutoff: float, digits: int) -> Decimal:
    return Decimal(f"{math.ceil(Fraction(repr(cutoff)) * Fraction(10) ** digits)}e{-digits}")


def _variables(scanner: Scanner) -> tuple[Names, list[Names]]:
    scanner.skip_keyword("variables")
    scanner.need(OPEN)
    index_of: dict[str, int] = {}
    states: list[Names] = []
    while not scanner.skip(CLOSE):
        at = scanner.at
        scanner.count_items()
        if scanner.word and (not _SIZE.match(scanner.word) or scanner.match(_COLON, scanner.end)[0]):
            if scanner.word in index_of:
                raise scanner.error(f"variable {quoted(scanner.word)} is declared twice")
            index_of[_name(scanner, "a variable's name")] = len(states)
        if scanner.skip(OPEN):
            names: dict[str, int] = {}
            while not scanner.skip(CLOSE):
                if scanner.word in names:
                    raise scanner.error(f"{quoted(scanner.word)} is listed twice")
                names[_name(scanner, "a state's name")] = len(names)
            scanner.count_items(len(names) // 32)
            states.append(Names(len(names), names))
        elif _SIZE.fullmatch(scanner.word):
            # A negative size asks toulbar2 to store an interval; the labels are the same.
            states.append(Names(abs(int(scanner.take_word("a size"))), {}))
        else:
            raise scanner.expected("a number of states or a list of them")
        if not 1 <= states[-1].size <= MAX_LABELS:
            raise scanner.error(f"a variable has 1 to {MAX_LABELS:,} states, not {states[-1].size:,}", at)
    return Names(len(states), index_of), states


def _name(scanner: Scanner, what: str) -> str:
    if scanner.token.startswith("/*"):
        raise scanner.error("CFN has no /* comments; write // instead")
    return scanner.take_word(what)


def _state_names(source: Source, states: list[Names]) -> list[Sequence[Hashable]] | None:
    """Indices stand in for missing names, at a Python object each, which a short file must not multiply."""
    if not any(names.index_of for names in states):
        return None
    if sum(names.size for names in states if not names.index_of) > MAX_UNNAMED_STATES:
        logging.getLogger("mapbench").warning("%s has too many unnamed states to keep names", source.path)
        return None
    return [names.listed() for names in states]


def _cutoff(sign: int, bound: Decimal, entries: Floats, terms: int) -> float:
    """The bound, less a rounding error if decimals that sum to it may fall short, as 0.1 + 0.7 does."""
    cutoff, digits = sign * float(bound) + 0.0, -int(bound.as_tuple().exponent)
    finite = entries[np.isfinite(entries)]
    largest = float(np.abs(finite).max(initial=0))
    if not 0 < digits <= 15 or largest > MAX_TOTAL_COST:
        return cutoff
    error = 2 * sys.float_info.epsilon * (terms * largest + abs(cutoff))
    binary = (np.round(finite * 2**digits) == finite * 2**digits).all()
    on_grid = (np.round(finite, digits) == finite).all()
    return cutoff - min(error, 0.5 * 10**-digits) if on_grid and not binary else cutoff
