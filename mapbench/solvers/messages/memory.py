"""Refusing a model whose messages would not fit, before any of them is allocated."""

from typing import Any

import numpy as np

from mapbench.errors import UnsupportedModelError
from mapbench.kernels.factor_graph import FactorGraph
from mapbench.options import option

DEFAULT_MEMORY_MB = 4096.0


def memory_option() -> Any:
    # Offsets are 32 bits wide, which covers 32 GiB of floats.
    return option(DEFAULT_MEMORY_MB, help="Refuse a model whose messages need more.", above=0, maximum=32000)


def message_entries(graph: FactorGraph) -> int:
    return int(graph.cardinalities[graph.scope].sum(dtype=np.int64))


def require_room(solver: str, entries: int, memory_mb: float) -> None:
    if (needed := min(entries, 1e300) / 2**17) > memory_mb:
        raise UnsupportedModelError(
            f"{solver} needs {needed:.6g} MB, more than memory_mb={memory_mb:g}; "
            "icm and annealing keep no messages"
        )
