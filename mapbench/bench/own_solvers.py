"""A user's solver, named by where it is: `module:Class` or `file.py:Class`."""

import importlib
import sys
from functools import reduce
from pathlib import Path

from mapbench.solvers import plugins
from mapbench.solvers.base import Solver


def is_reference(name: object) -> bool:
    return isinstance(name, str) and ":" in name


def referenced_class(reference: str, folder: Path) -> type[Solver]:
    """This runs the module. One that is not installed is looked for in `folder`."""
    place, _, attribute = reference.rpartition(":")
    file = (folder / (place if place.endswith(".py") else f"{place}.py")).absolute()

    def load() -> object:
        if place.endswith(".py") and not file.is_file():
            raise FileNotFoundError(f"there is no file {place}")
        # It stays, since the workers import the module too; and comes last, so that it hides nothing.
        if str(file.parent) not in sys.path:
            sys.path.append(str(file.parent))
        importlib.invalidate_caches()
        module = importlib.import_module(file.stem if place.endswith(".py") else place)
        if file.is_file() and Path(getattr(module, "__file__", None) or "").resolve() != file.resolve():
            raise ImportError(f"another module is also called {module.__name__}; rename {file.name}")
        return reduce(getattr, attribute.split("."), module)

    return plugins.checked_class(load, reference)
