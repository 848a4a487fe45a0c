"""`mapbench generate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from mapbench.cli import common
from mapbench.errors import OptionError


def generate(
    family: Annotated[str, typer.Argument(metavar="FAMILY", help="The graph; see `mapbench families`.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")],
    parameters: Annotated[
        list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Of the graph or of the potentials.")
    ] = None,
    potential: Annotated[str, typer.Option(metavar="NAME", help="The family of potentials.")] = "ising",
    seed: common.Seed = 0,
    format: common.Format = None,
) -> None:
    """Write a random model.

    For example: mapbench generate grid shape=40x40 alpha=8 --seed 1 --output grid.uai
    """
    from mapbench import formats, generators

    values: dict[str, Any] = {"potential": potential, "seed": seed} | common.key_values(parameters or [])
    if "family" in values:
        raise OptionError("the family is the first argument, not a parameter")
    common.check_outputs([output])
    with common.status_line(f"generating {output}"):
        model = generators.generate(family, **values)
        formats.write(model, output, format=format)
    print(f"{output}: {model.num_variables:,} variables, {model.num_factors:,} factors")
