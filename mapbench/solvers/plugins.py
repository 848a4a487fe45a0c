"""Solvers that other distributions name in the entry-point group `mapbench.solvers`."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING

from mapbench.errors import OutsideSolverError
from mapbench.solvers.base import Solver

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "mapbench.solvers"


def installed() -> dict[str, list["EntryPoint"]]:
    """The entry points that claim each name. None of them is imported."""
    from importlib import metadata

    claims: dict[str, dict[str, EntryPoint]] = {}
    for distribution in metadata.distributions():
        try:
            entries = distribution.entry_points.select(group=GROUP)
        except (OSError, TypeError, ValueError):
            continue  # One distribution's malformed list must not hide the others'.
        for entry in entries:
            claims.setdefault(entry.name, {}).setdefault(entry.value, entry)
    return {name: list(claims[name].values()) for name in sorted(claims)}


def load(entries: list["EntryPoint"]) -> type[Solver]:
    """The class behind one name's entry points."""
    entry = entries[0]
    if len(entries) > 1:
        rivals = " and ".join(sorted(rival.value for rival in entries))
        raise OutsideSolverError(f"the plug-ins {rivals} share the name {entry.name}; uninstall one")
    plugin = f"the plug-in {entry.name} = {entry.value}"
    if (solver := checked_class(entry.load, plugin)).name != entry.name:
        raise OutsideSolverError(f"{plugin} must have name = {entry.name!r} in its class")
    return solver


def checked_class(load: Callable[[], object], what: str) -> type[Solver]:
    try:
        solver = load()
    except (Exception, SystemExit) as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())
        raise OutsideSolverError(f"{what} cannot be loaded: {cause}") from error
    if not (isinstance(solver, type) and issubclass(solver, Solver)):
        raise OutsideSolverError(f"{what} is not a subclass of OutsideSolver or Solver")
    if inspect.isabstract(solver):
        raise OutsideSolverError(f"{what} lacks the method {min(solver.__abstractmethods__)}")
    if not isinstance(getattr(solver, "name", None), str):
        raise OutsideSolverError(f"{what} must have name = '...' in its class")
    return solver
