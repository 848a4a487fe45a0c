"""Casts for kernels, typed as the Python values that they stand for.

numba compiles a kernel again for each literal or integer width that it is called with, and skips
its check for negative indices only when an index is unsigned.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint64)
boolean = cast(Callable[[Any], bool], np.bool_)
