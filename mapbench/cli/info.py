"""`mapbench info`."""

from typing import TYPE_CHECKING, Any

import click

from mapbench.cli import common
from mapbench.cli.model_input import ModelInput, with_problem

if TYPE_CHECKING:
    from mapbench.model import Model


@click.command()
@with_problem
@common.as_json
def info(problem: ModelInput, as_json: bool) -> None:
    """Show a model's size, growth and estimated width."""
    with common.status_line(f"reading {problem.path}"):
        facts = _facts(model := problem.read())
    if as_json:
        common.print_json(facts)
        return
    from mapbench.model.display import constraints_text

    sign = "=" if facts["C_is_exact"] else ">="
    fewest, most = facts["fewest_labels"], facts["most_labels"]
    common.print_fields(
        [
            ("variables", f"{facts['variables']:,} ({facts['observed']:,} observed)"),
            ("labels", most if fewest == most else f"{fewest} to {most}"),
            ("factors", f"{facts['factors']:,}, of up to {facts['max_arity']} variables"),
            ("table entries", f"{facts['table_entries']:,} ({facts['forbidden_entries']:,} forbidden)"),
            *([("constraints", constraints_text(model))] if model.constraints else []),
            ("edges", f"{facts['edges']:,}, at most {facts['max_degree']:,} at a variable"),
            ("growth", f"rho = {facts['rho']:.3g} (estimated), C {sign} {facts['C']:.4g}"),
            ("width", f"at most {facts['width']} ({facts['order']} order)"),
            ("elimination", f"{facts['message_bytes']:.3g} bytes of messages"),
        ]
    )


def _facts(model: "Model") -> dict[str, Any]:
    import numpy as np

    from mapbench.graphs import estimate_growth
    from mapbench.runtime.clock import Clock
    from mapbench.solvers.exact.elimination import Elimination
    from mapbench.solvers.start import Budget, start_run

    with Clock().running() as clock:
        # The limit ends the search for a better order on large models.
        run = start_run(model, clock, Budget(time_limit=1))
        forecast = Elimination(restarts=3).forecast(run)
        rho, constant, exact = estimate_growth(run.adjacency)
    most = int(model.cardinalities.max(initial=0))
    return {
        "variables": model.num_variables,
        "observed": int(np.count_nonzero(model.observed >= 0)),
        "fewest_labels": int(model.cardinalities.min(initial=most)),
        "most_labels": most,
        "factors": model.num_factors,
        "max_arity": model.max_arity,
        "table_entries": len(model.table_entries),
        "forbidden_entries": int(np.isinf(model.table_entries).sum()),
        "constraints": model.num_constraints,
        "edges": len(run.adjacency.neighbours) // 2,
        "max_degree": int(np.diff(run.adjacency.start).max(initial=0)),
        "rho": rho,
        "C": constant,
        "C_is_exact": exact,
        "width": forecast.width,
        "order": forecast.method,
        "message_bytes": forecast.message_bytes,
    }
