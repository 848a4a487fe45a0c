"""MAP inference in discrete Markov random fields, with answers you can check."""

import importlib
from typing import TYPE_CHECKING, Any

from mapbench.version import __version__ as __version__

if TYPE_CHECKING:
    from mapbench import formats as formats
    from mapbench import generators as generators
    from mapbench import graphs as graphs
    from mapbench import theory as theory
    from mapbench import transforms as transforms
    from mapbench.api import solve as solve
    from mapbench.api import solver as solver
    from mapbench.bench.campaigns import benchmark as benchmark
    from mapbench.certificates import Certificate as Certificate
    from mapbench.certificates import verify as verify
    from mapbench.errors import FormatError as FormatError
    from mapbench.errors import InputError as InputError
    from mapbench.errors import MapbenchError as MapbenchError
    from mapbench.errors import MissingPackageError as MissingPackageError
    from mapbench.errors import ModelError as ModelError
    from mapbench.errors import OptionError as OptionError
    from mapbench.errors import OutsideSolverError as OutsideSolverError
    from mapbench.errors import UnsupportedModelError as UnsupportedModelError
    from mapbench.formats import read as read
    from mapbench.formats import write as write
    from mapbench.generators import generate as generate
    from mapbench.inference import factor_marginals as factor_marginals
    from mapbench.inference import forecast as forecast
    from mapbench.inference import log_partition as log_partition
    from mapbench.inference import marginals as marginals
    from mapbench.inference import max_marginals as max_marginals
    from mapbench.inference import min_max as min_max
    from mapbench.inference import probability as probability
    from mapbench.inference import sample as sample
    from mapbench.loops.answers import Batch as Batch
    from mapbench.loops.batch import solve_batch as solve_batch
    from mapbench.loops.session import Session as Session
    from mapbench.marginal import marginal_map as marginal_map
    from mapbench.model import Model as Model
    from mapbench.model.constraints import AllDifferent as AllDifferent
    from mapbench.model.constraints import Linear as Linear
    from mapbench.ocean import MapbenchSampler as MapbenchSampler
    from mapbench.plots import plot_assignment as plot_assignment
    from mapbench.plots import plot_trace as plot_trace
    from mapbench.ranking import best_k as best_k
    from mapbench.result import Result as Result
    from mapbench.result import Status as Status
    from mapbench.solvers.cuts.fusion import fuse as fuse
    from mapbench.solvers.outside import Answer as Answer
    from mapbench.solvers.outside import OutsideSolver as OutsideSolver
    from mapbench.transforms import to_pairwise as to_pairwise


# Loaded on first use, so that the command line starts without numpy or numba.
_NAMES_IN = {
    "api": "solve solver",
    "bench.campaigns": "benchmark",
    "certificates": "Certificate verify",
    "errors": "FormatError InputError MapbenchError MissingPackageError ModelError OptionError "
    "OutsideSolverError UnsupportedModelError",
    "formats": "read write",
    "generators": "generate",
    "inference": "factor_marginals forecast log_partition marginals max_marginals min_max probability sample",
    "loops.answers": "Batch",
    "loops.batch": "solve_batch",
    "loops.session": "Session",
    "marginal": "marginal_map",
    "model": "Model",
    "model.constraints": "AllDifferent Linear",
    "ocean": "MapbenchSampler",
    "plots": "plot_assignment plot_trace",
    "ranking": "best_k",
    "result": "Result Status",
    "solvers.cuts.fusion": "fuse",
    "solvers.outside": "Answer OutsideSolver",
    "transforms": "to_pairwise",
}
_HOME_OF = {name: home for home, names in _NAMES_IN.items() for name in names.split()}
_SUBPACKAGES = ("formats", "generators", "graphs", "theory", "transforms")


def _load(name: str) -> Any:
    if name in _SUBPACKAGES:
        return importlib.import_module(f"mapbench.{name}")
    if name in _HOME_OF:
        return getattr(importlib.import_module(f"mapbench.{_HOME_OF[name]}"), name)
    raise AttributeError(f"module 'mapbench' has no attribute {name!r}")


# Hidden from type checkers, which would otherwise take any misspelt name as Any.
if not TYPE_CHECKING:
    __getattr__ = _load
    # MapbenchSampler is left out, so that `import *` and help() work without dimod.
    __all__ = sorted(_HOME_OF.keys() - {"MapbenchSampler"})


def __dir__() -> list[str]:
    return sorted({*_HOME_OF, *_SUBPACKAGES} - {"MapbenchSampler"})
