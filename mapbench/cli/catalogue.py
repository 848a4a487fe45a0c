"""`mapbench solvers` and `mapbench families`."""

import dataclasses
import inspect
from typing import Any

import click

from mapbench.cli import common


@click.command()
@click.argument("name", required=False)
def solvers(name: str | None) -> None:
    """List the solvers, or describe one."""
    from mapbench.solvers import registry

    if name is None:
        common.print_fields(
            (known, _summary(registry.solver_class(known))) for known in registry.solver_names()
        )
        return
    solver = registry.solver_class(name)
    print(inspect.getdoc(solver), end="\n\n")
    common.print_fields(_options(solver) or [("options", "none")])


@click.command()
def families() -> None:
    """List the graphs and potentials that `generate` takes."""
    from mapbench.generators import GRAPH_FAMILIES, POTENTIAL_FAMILIES

    for title, group in (
        ("Graphs (FAMILY)", GRAPH_FAMILIES),
        ("\nPotentials (--potential)", POTENTIAL_FAMILIES),
    ):
        print(title)
        rows = []
        for name, family in group.items():
            rows += [
                (f"  {name}", _summary(family)),
                *((f"      {key}", text) for key, text in _options(family)),
            ]
        common.print_fields(rows)


def _summary(described: type) -> str:
    return (inspect.getdoc(described) or "").partition("\n")[0]


def _options(described: Any) -> list[tuple[str, str]]:
    def text(value: object) -> str:
        return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)

    return [
        (f"{f.name}={text(f.default)}", f.metadata.get("help", "")) for f in dataclasses.fields(described)
    ]
