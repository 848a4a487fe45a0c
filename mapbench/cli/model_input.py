"""The model, evidence and query of a command. Names and indices each have options of their own."""

import functools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mapbench.cli import common
from mapbench.errors import InputError, OptionError

if TYPE_CHECKING:
    from mapbench.model import Model


@dataclass(frozen=True)
class ModelInput:
    path: Path
    format: str | None
    evidence: Path | None
    observe: tuple[str, ...]
    observe_index: tuple[str, ...]

    def read(self) -> "Model":
        from mapbench import formats

        model = formats.read(self.path, format=self.format, evidence=self.evidence)
        if self.observe:
            with _naming("--observe"):
                model = model.given(_labels_by_name(model, self.observe))
        for pair in self.observe_index:
            with _naming("--observe-index"):
                if not (indices := re.fullmatch(r"\s*(-?[0-9]{1,18})\s*=\s*(-?[0-9]{1,18})\s*", pair)):
                    raise InputError(f"expected two indices, as in 3=1, not {pair!r}; --observe takes names")
                model = model.given({int(indices[1]): int(indices[2])})
        if self.evidence is None:
            formats.mention_unused_evidence(self.path)
        return model


@dataclass(frozen=True)
class Query:
    query: Path | None
    query_name: tuple[str, ...]
    query_index: tuple[int, ...]

    def __post_init__(self) -> None:
        if sum(map(bool, vars(self).values())) > 1:
            raise OptionError("give only one of --query, --query-name and --query-index")

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def variables(self, model: "Model") -> list[int]:
        from mapbench import formats
        from mapbench.model.evidence import query_of_names

        if self.query:
            return formats.read_query(self.query, model)
        with _naming("--query-name"):
            return list(self.query_index) or query_of_names(model, self.query_name, by_text=True)


def _labels_by_name(model: "Model", pairs: tuple[str, ...]) -> dict[int, int]:
    from mapbench.model.evidence import Lookup

    lookup = Lookup(model, by_text=True)
    labels: dict[int, int] = {}
    for pair in pairs:
        # Names may hold the sign themselves, as in age=>=65.
        splits = [(pair[:at].strip(), pair[at + 1 :].strip()) for at, sign in enumerate(pair) if sign == "="]
        known = [split for split in splits if lookup.has_variable(split[0])]
        if not splits:
            raise InputError(f"expected NAME=STATE, not {pair!r}")
        if len(known) > 1:
            raise InputError(f"{pair!r} could name {known[0][0]!r} or {known[1][0]!r}; use --observe-index")
        lookup.observe(labels, *(known or splits)[0])
    return labels


@contextmanager
def _naming(option: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise OptionError(f"{option}: {error}") from None


def _bundled(name: str, bundle: type, *parameters: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Gives a command these parameters, and hands it their values as one argument."""

    def decorate(command: Callable[..., Any]) -> Any:
        @functools.wraps(command)
        def call(**values: Any) -> Any:
            own = {field.name: values.pop(field.name) for field in fields(bundle)}
            return command(**values, **{name: bundle(**own)})

        return functools.reduce(lambda inner, parameter: parameter(inner), reversed(parameters), call)

    return decorate


with_problem = _bundled(
    "problem",
    ModelInput,
    click.argument("path", metavar="MODEL", type=common.PATH),
    common.format,
    click.option(
        "--evidence", metavar="FILE", type=common.PATH, help="A UAI evidence file, or NAME=STATE lines."
    ),
    click.option("--observe", metavar="NAME=STATE", multiple=True, help="Evidence by name. Repeatable."),
    click.option(
        "--observe-index", metavar="V=L", multiple=True, help="Evidence by index, from 0. Repeatable."
    ),
)
with_query = _bundled(
    "query",
    Query,
    click.option(
        "--query", metavar="FILE", type=common.PATH, help="For marginal MAP: a UAI query file, or names."
    ),
    click.option("--query-name", metavar="NAME", multiple=True, help="A query variable by name. Repeatable."),
    click.option("--query-index", metavar="V", type=int, multiple=True, help="The same by index, from 0."),
)
