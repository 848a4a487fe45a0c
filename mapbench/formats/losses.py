"""What a format changes about a model whose energies it keeps."""

from collections.abc import Iterator

import numpy as np

from mapbench.formats.dispatch import Format
from mapbench.model import Model


def losses(model: Model, target: Format) -> Iterator[str]:
    """A phrase for each thing that does not come back from a file in the format `target`."""
    has = {
        "names": model.variable_names is not None or model.state_names is not None,
        "grid shape": model.grid_shape is not None,
        "mark of a Bayesian network": model.bayesian,
    }
    observed = bool((model.observed >= 0).any())
    if target.name == "npz":
        return
    keeps = {"names"} if target.name in ("cfn", "bif") else set()
    if target.name in ("uai", "bif") and not observed and not model.constant:
        keeps.add("mark of a Bayesian network")
    yield from (f"dropped the {what}" for what, present in has.items() if present and what not in keeps)
    if model.cutoff < np.inf and target.name not in ("wcsp", "cfn", "lp", "mps"):
        yield "dropped the cutoff, which no assignment reaches"
    if observed:
        yield "the evidence is built in: the other labels are forbidden"
    if (
        target.name not in ("maxcut", "qubo", "qpbo", "ising", "wcnf", "cnf")
        and len(np.unique(model.table_index)) < model.num_factors
    ):
        yield "shared tables are written once for each factor"
    if model.constraints and target.name in ("wcsp", "cfn"):
        yield "hard constraints are written as knapsacks, and soft ones as tables where those are small"
    if model.objective != target.objective:
        yield f"the energy is the same, but reads as a {target.objective} and not as a {model.objective}"
