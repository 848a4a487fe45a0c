"""`mapbench generate`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from mapbench.cli import common
from mapbench.errors import OptionError


@click.command()
@click.argument("family", metavar="FAMILY|EDGES")
@click.argument("parameters", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--output", metavar="FILE", type=common.PATH, required=True, help="The model file to write.")
@click.option(
    "--potential", metavar="NAME", default="ising", help="The family of potentials. Default: ising."
)
@common.seed
@click.option("--format", metavar="F", help="Any that `convert` writes. Default: by suffix.")
def generate(
    family: str, parameters: tuple[str, ...], output: Path, potential: str, seed: int, format: str | None
) -> None:
    """Write a random model.

    `mapbench families` lists the families and their parameters. EDGES is a text file with two nodes on each
    line. For example:

    \b
    mapbench generate grid shape=40x40 alpha=8 --seed 1 --output grid.uai
    mapbench generate roads.csv --potential potts labels=8 --output roads.cfn
    """
    from mapbench import formats, generators
    from mapbench.formats.dispatch import format_of

    values: dict[str, Any] = {"potential": potential, "seed": seed} | common.key_values(parameters)
    if "family" in values:
        raise OptionError("the family is the first argument, not a parameter")
    is_file = family not in generators.GRAPH_FAMILIES and (os.path.exists(family) or Path(family).suffix)
    edges = Path(family) if is_file else None
    common.check_outputs([output], [edges])
    format_of(output, format, "--format")
    with common.status_line(f"generating {output}"):
        model = generators.generate(edges or family, **values)
        formats.write(model, output, format=format)
    print(f"{output}: {common.size_of(model)}", file=sys.stderr)
