"""`mapbench verify`."""

import math
import sys
from pathlib import Path

import click

from mapbench.cli import common
from mapbench.cli.model_input import ModelInput, with_problem


@click.command()
@with_problem
@click.argument("certificate", type=common.PATH)
@common.as_json
def verify(problem: ModelInput, certificate: Path, as_json: bool) -> int:
    """Check a certificate in exact arithmetic.

    The exit status is 1 if it is rejected, or proves neither an assignment nor infeasibility.
    """
    from mapbench import certificates
    from mapbench.result import json_value

    with common.status_line(f"checking {certificate}"):
        model = problem.read()
        found = certificates.verify(model, certificate)
    if as_json:
        common.print_json(json_value(vars(found) | {"gap": found.gap}))
    elif found.valid:
        energy = [
            ("energy", repr(found.energy)),
            (model.objective, f"{model.objective.of(found.energy):.15g}"),
        ]
        gap = f"{found.gap:.3g}" if found.gap < math.inf else "none"
        shown = energy if found.energy < math.inf else []
        common.print_fields(
            [("status", found.status), *shown, ("lower bound", repr(found.lower_bound)), ("gap", gap)]
        )
    if not found.valid:
        print(f"mapbench: {certificate} is rejected for {problem.path}: {found.reason}", file=sys.stderr)
    return 1 if found.status == "unknown" else 0
