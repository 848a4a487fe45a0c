"""`mapbench verify`."""

import math
import sys
from pathlib import Path
from typing import Annotated

import typer

from mapbench.cli import common


def verify(
    path: common.ModelPath,
    certificate: Annotated[Path, typer.Argument(metavar="CERTIFICATE", help="From `solve --certificate`.")],
    format: common.Format = None,
    evidence: common.Evidence = None,
    as_json: common.AsJson = False,
) -> int:
    """Check a certificate in exact arithmetic.

    The exit status is 1 if it is rejected, or proves neither an assignment nor infeasibility.
    """
    from mapbench import certificates, formats
    from mapbench.result import json_value

    with common.status_line(f"checking {certificate}"):
        claims = certificates.Certificate.load(certificate)
        model = formats.read(path, format=format, evidence=evidence)
        found = certificates.verify(model, claims)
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
        print(f"mapbench: {certificate} is rejected for {path}: {found.reason}", file=sys.stderr)
    return 1 if found.status == "unknown" else 0
