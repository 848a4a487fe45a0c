"""The functions of a CFN file that have a type and parameters."""

import re
from collections.abc import Callable, Iterator

import numpy as np

from mapbench.formats.cfn.items import CLOSE, OPEN, Names, take_cost
from mapbench.formats.global_functions import KINDS_READ, METRICS, MOVED_COSTS, PRICED_ALL_DIFFERENT, Globals
from mapbench.formats.text.scanner import Scanner
from mapbench.formats.text.source import quoted

_WHOLE = re.compile(r"[-+]?[0-9]{1,16}(?:\.0*)?")


def read_global(
    scanner: Scanner,
    kind: str,
    scope: list[int],
    variables: Names,
    states: list[Names],
    found: Globals,
    at: int,
) -> None:
    """From just after the type to the end of the parameters."""

    def error(cause: str) -> Exception:
        return scanner.error(f"this function, of the type {quoted(kind)}, {cause}", at)

    def terms(tag: str, last: Callable[[Scanner], float]) -> Iterator[tuple[int, int, float]]:
        for _ in _items(scanner, tag):
            scanner.need(OPEN)
            if variables.find(scanner.word) not in members:
                raise scanner.expected("a variable of this function's scope")
            v = variables.take(scanner, "a variable")
            yield v, states[v].take(scanner, "a state"), last(scanner)
            scanner.need(CLOSE)

    if kind not in ("knapsack", "knapsackv", "clique", "alldiff", *PRICED_ALL_DIFFERENT):
        raise error(f"cannot be read: {KINDS_READ}")
    members = set(scope)
    scanner.skip_keyword("params")
    scanner.need(OPEN)
    if kind == "clique":
        if _whole(scanner, "rhs") != 1:
            raise error("must have the right-hand side 1")
        lists = [[_whole(scanner) for _ in _items(scanner)] for _ in _items(scanner, "values")]
        if len(lists) != len(scope):
            raise error(f"needs {len(scope):,} lists of values, not {len(lists):,}")
        found.at_most_one(np.repeat(scope, list(map(len, lists))), [label for own in lists for label in own])
    elif kind == "knapsack":
        capacity, weights = _whole(scanner, "capacity"), [_whole(scanner) for _ in _items(scanner, "weights")]
        if len(weights) != len(scope):
            raise error(f"needs {len(scope):,} weights, not {len(weights):,}")
        found.at_least(scope, [1] * len(scope), weights, capacity)
    elif kind == "knapsackv":
        capacity = _whole(scanner, "capacity")
        triples = np.array(list(terms("weightedvalues", _whole)), np.int64).reshape(-1, 3)
        found.at_least(triples[:, 0], triples[:, 1], triples[:, 2], capacity)
        if scanner.token not in CLOSE:
            for variable, label, cost in terms("deltacosts", _moved_cost):
                found.charge(variable, label, cost)
            found.constant += -_moved_cost(scanner, "lb") + _moved_cost(scanner, "assigneddeltas")
    elif kind == "alldiff":
        has_exceptions = scanner.is_keyword("exceptedvalues") or scanner.token in OPEN
        excepted = [_whole(scanner) for _ in _items(scanner, "exceptedvalues")] if has_exceptions else []
        found.all_different(np.array(scope, np.int64), excepted)
        for tag in ("removedvalues", "deltacosts"):
            if scanner.is_keyword(tag) and any(_items(scanner, tag)):
                raise error(f"cannot be read: {MOVED_COSTS}")
    else:
        scanner.skip_keyword("metric")
        if not any(map(scanner.skip_keyword, METRICS)):
            raise scanner.expected(f"one of the metrics {', '.join(METRICS)}")
        scanner.skip_keyword("cost")
        found.priced_all_different(np.array(scope, np.int64), take_cost(scanner), error)
    scanner.need(CLOSE)


def _items(scanner: Scanner, tag: str = "") -> Iterator[bool]:
    """Stops before each item of a list, for the caller to take it."""
    if tag:
        scanner.skip_keyword(tag)
    scanner.need(OPEN)
    while not scanner.skip(CLOSE):
        scanner.count_items()
        yield True


def _whole(scanner: Scanner, tag: str = "") -> int:
    if tag:
        scanner.skip_keyword(tag)
    if not _WHOLE.fullmatch(scanner.word) or abs(float(scanner.word)) >= 2**53:
        raise scanner.expected("a whole number below 2^53")
    return int(float(scanner.take_word("a number")))


def _moved_cost(scanner: Scanner, tag: str = "") -> float:
    if tag:
        scanner.skip_keyword(tag)
    return take_cost(scanner)
