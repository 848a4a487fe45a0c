"""What a run's answer depends on beside its settings: the model, the code and the machine."""

import functools
import hashlib
import importlib.metadata
import os
import platform
import re
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from mapbench.errors import MissingPackageError
from mapbench.model import Model
from mapbench.solvers.base import Solver
from mapbench.version import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "highspy", "pulp", "ortools")
_NOT_SOLVING = {"bench", "cli", "formats", "generators", "plots", "records", "reporting", "studies"}


def instance_hash(model: Model) -> str:
    """SHA-256 of all that a solver can see of a model, however its file was written. Names are left out."""
    structure = (model.cardinalities, model.observed, model.scope_start, model.scope_variables)
    tables = (model.table_index, model.weights, model.table_start, model.table_entries)
    others = (np.array([model.constant, model.cutoff]), np.array(model.grid_shape or (), np.int64))
    digest = hashlib.sha256()
    for array in (*structure, *tables, *others, *(model.constraints or ())):
        digest.update(array.size.to_bytes(8, "little"))
        digest.update(np.ascontiguousarray(array, array.dtype.newbyteorder("<")).data)
    return digest.hexdigest()


@functools.cache
def own_version() -> str:
    """With a digest of the solvers' source, since an edited checkout keeps its version number."""
    digest, package = hashlib.sha256(), Path(__file__).parents[1]
    for path in sorted(package.rglob("*.py"), key=Path.as_posix):
        if path.relative_to(package).parts[0] not in _NOT_SOLVING:
            digest.update(path.read_text("utf-8").encode())
    return f"{__version__}+{digest.hexdigest()[:10]}"


def versions(solver: Solver) -> dict[str, str]:
    try:
        return _shared_versions() | solver.versions()
    except MissingPackageError:
        return _shared_versions()


@functools.cache
def _shared_versions() -> dict[str, str]:
    libraries = {name: importlib.metadata.version(name) for name in _LIBRARIES}
    return {"mapbench": own_version(), "python": platform.python_version(), **libraries}


@functools.cache
def hardware() -> dict[str, Any]:
    """With no host name or user name, since records are meant to be published."""
    described = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", described.read_text()) if described.exists() else None
    return {
        "cpu": named[1] if named else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 2**30),
        "system": f"{platform.system()} {platform.machine()}",
    }
