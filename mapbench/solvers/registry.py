"""Every solver by name. The command line, the benchmarks and the contract tests all read this."""

import importlib
from collections.abc import Mapping
from typing import Any

from mapbench.errors import OptionError
from mapbench.solvers.base import Solver

DEFAULT_SOLVER = "auto"

# Paths rather than classes, so that a run imports only its own solver's libraries.
_SOLVERS = {
    "auto": "auto.auto:Auto",
    "loc": "local.loc:Loc",
    "lp": "programs.lp:Lp",
    "milp": "programs.milp:Milp",
    "cpsat": "programs.cpsat:CpSat",
    "brute-force": "exact.brute_force:BruteForce",
    "elimination": "exact.elimination:Elimination",
    "clique-tree": "exact.clique_tree:CliqueTree",
    "bp": "messages.bp:Bp",
    "cluster-bp": "messages.cluster_bp:ClusterBp",
    "trws": "messages.trws:Trws",
    "mincut": "cuts.mincut:MinCut",
    "qpbo": "cuts.qpbo:Qpbo",
    "expansion": "cuts.moves:Expansion",
    "swap": "cuts.moves:Swap",
    "icm": "local.icm:Icm",
    "annealing": "local.annealing:Annealing",
}


def solver_names() -> list[str]:
    return list(_SOLVERS)


def solver_class(name: str) -> type[Solver]:
    if not isinstance(name, str) or name not in _SOLVERS:
        raise OptionError(f"no solver is named {name!r}; the solvers are {', '.join(_SOLVERS)}")
    module, attribute = _SOLVERS[name].split(":")
    return getattr(importlib.import_module(f"mapbench.solvers.{module}"), attribute)


def configured(name: str, options: Mapping[str, Any]) -> Solver:
    return solver_class(name).configure(options, name)
