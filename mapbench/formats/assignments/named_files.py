"""Evidence and query files that go by names: `variable = state` pairs, a list of variables, or JSON."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from mapbench.errors import FormatError, InputError
from mapbench.formats.text.json_text import read_json
from mapbench.formats.text.scanner import Grammar, Scanner
from mapbench.formats.text.source import Source, quoted
from mapbench.model import Model
from mapbench.model.evidence import Lookup, query_of_names

_GRAMMAR = Grammar("=", ",;", r"#(?<!\S#)[^\r\n]*")


def read_pairs(source: Source, model: Model) -> dict[int, int]:
    scanner, lookup = Scanner(source, _GRAMMAR), Lookup(model, by_text=True)
    labels: dict[int, int] = {}
    while scanner.token:
        scanner.count_items()
        at, name = scanner.at, scanner.take_word("a variable's name")
        if not scanner.skip("="):
            raise scanner.error(f"expected {quoted(name)} = STATE, or a UAI file's count in front", at)
        state = scanner.take_word(f"a state of {quoted(name)}")
        try:
            lookup.observe(labels, name, state)
        except InputError as error:
            raise scanner.error(str(error), at) from None
    return labels


def read_list(source: Source, model: Model) -> list[int]:
    scanner, lookup = Scanner(source, _GRAMMAR), Lookup(model, by_text=True)
    query: dict[int, str] = {}
    while scanner.token:
        at, name = scanner.at, scanner.take_word("a variable's name")
        try:
            lookup.ask(query, name)
        except InputError as error:
            raise scanner.error(str(error), at) from None
    return list(query)


def read_json_pairs(source: Source, model: Model) -> dict[int, int]:
    """A key can only be text, but a state keeps its type: 1 is not "1"."""
    variables, states = Lookup(model, by_text=True), Lookup(model)
    labels: dict[int, int] = {}
    with _json(source, model) as pairs:
        if not isinstance(pairs, _Pairs):
            raise InputError("evidence in JSON is an object of variables and their states")
        for name, state in pairs:
            states.observe(labels, variables.name_of(variables.variable(name)), _hashable(state))
    return labels


def read_json_list(source: Source, model: Model) -> list[int]:
    with _json(source, model) as names:
        if isinstance(names, _Pairs):
            raise InputError("a query in JSON is a list of variables")
        return query_of_names(model, map(_hashable, names))


class _Pairs(list[tuple[str, Any]]):
    """A JSON object, with any repeated keys."""


def _hashable(value: Any) -> Any:
    return tuple(map(_hashable, value)) if isinstance(value, list) else value


@contextmanager
def _json(source: Source, model: Model) -> Iterator[Any]:
    values = read_json(source, (1 << 16) + 32 * model.num_variables, object_pairs_hook=_Pairs)
    try:
        yield values
    except (ValueError, RecursionError) as error:
        raise FormatError(f"{source.path}: {error}") from None
