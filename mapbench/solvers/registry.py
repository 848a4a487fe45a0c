"""Every solver by name. The command line, the benchmarks and the contract tests all read this."""

import dataclasses
import importlib
from collections.abc import Mapping
from typing import Any

from mapbench.errors import OptionError
from mapbench.solvers import plugins
from mapbench.solvers.base import Solver

DEFAULT_SOLVER = "auto"

# Paths rather than classes, so that a run imports only its own solver's libraries.
_OWN = {
    "auto": "auto.auto:Auto",
    "loc": "local.loc:Loc",
    "lp": "programs.lp:Lp",
    "milp": "programs.milp:Milp",
    "cpsat": "programs.cpsat:CpSat",
    "brute-force": "exact.brute_force:BruteForce",
    "elimination": "exact.elimination:Elimination",
    "clique-tree": "exact.clique_tree:CliqueTree",
    "branch-and-bound": "exact.branch_and_bound:BranchAndBound",
    "bp": "messages.bp:Bp",
    "cluster-bp": "messages.cluster_bp:ClusterBp",
    "trws": "messages.trws:Trws",
    "sdp": "sdp.sdp:Sdp",
    "mincut": "cuts.mincut:MinCut",
    "qpbo": "cuts.qpbo:Qpbo",
    "expansion": "cuts.moves:Expansion",
    "swap": "cuts.moves:Swap",
    "shortlist": "cuts.shortlist:Shortlist",
    "icm": "local.icm:Icm",
    "annealing": "local.annealing:Annealing",
    "tabu": "local.tabu:Tabu",
    "packing": "local.searches:Packing",
    "vns": "local.searches:Vns",
}
_PEERS = {
    "toulbar2": "outside.toulbar2:Toulbar2",
    "rc2": "outside.rc2:Rc2",
    "dwave-samplers": "outside.dwave:DwaveSamplers",
    "pymaxflow": "outside.pymaxflow:PyMaxflow",
    "gco": "outside.gco:Gco",
}
_BUILT_IN = _OWN | _PEERS | {"command": "outside.command:Command"}

OWN_SOLVERS, PEERS, BUILT_IN_SOLVERS = tuple(_OWN), tuple(_PEERS), tuple(_BUILT_IN)


def solver_names() -> list[str]:
    """Ours, the peers whether installed or not, `command`, and the plug-ins."""
    return list(dict.fromkeys([*_BUILT_IN, *plugins.installed()]))


def solver_class(name: str) -> type[Solver]:
    if isinstance(name, str):
        if name in _BUILT_IN:
            module, attribute = _BUILT_IN[name].split(":")
            return getattr(importlib.import_module(f"mapbench.solvers.{module}"), attribute)
        if entries := plugins.installed().get(name):
            return plugins.load(entries)
    raise OptionError(f"no solver is named {name!r}; the solvers are {', '.join(solver_names())}")


def configured(solver: str | Solver, options: Mapping[str, Any]) -> Solver:
    """A named solver with these options, or a configured one with them in place of its own."""
    if not isinstance(solver, Solver):
        return solver_class(solver).configure(options, solver)
    return (
        type(solver).configure({**dataclasses.asdict(solver), **options}, solver.name) if options else solver
    )
