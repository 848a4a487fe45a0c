"""`mapbench convert`."""

import dataclasses
import math
import sys
from pathlib import Path

import click

from mapbench.cli import common
from mapbench.cli.model_input import ModelInput, with_problem


@click.command()
@with_problem
@click.argument("output", metavar="OUT", type=common.PATH)
@click.option("--to", metavar="F", help="OUT's format: such as npz, cfn, wcnf or lp. Default: by suffix.")
@click.option(
    "--drop-cutoff", is_flag=True, help="Leave the cutoff out, even where that changes the problem."
)
def convert(problem: ModelInput, output: Path, to: str | None, drop_cutoff: bool) -> None:
    """Write a model in another format.

    Every assignment keeps its energy, or the conversion is refused. Evidence is built into OUT.
    """
    from mapbench import formats
    from mapbench.formats.dispatch import format_of
    from mapbench.formats.losses import losses

    common.check_outputs([output], inputs=[problem.path, problem.evidence])
    target, notes = format_of(output, to, "--to"), []
    with common.status_line(f"reading {problem.path}") as show:
        model = problem.read()
        if drop_cutoff and model.cutoff < math.inf:
            notes.append(f"dropped the cutoff {model.cutoff:.15g}, so higher totals are now feasible")
            model = dataclasses.replace(model, cutoff=math.inf)
        show(f"writing {output}")
        formats.write(model, output, format=to)
    for line in (common.size_of(model), *notes, *losses(model, target)):
        print(f"{output}: {line}", file=sys.stderr)
