"""Writing max-cut edge lists."""

import math
import sys
from collections.abc import Iterator

import numpy as np

from mapbench.formats.files import UnwritableError
from mapbench.formats.printing import equal_rows
from mapbench.formats.tables import Tables, check_no_cutoff
from mapbench.model import Model
from mapbench.model.arrays import first_true, partial_sums


def write_maxcut(model: Model) -> Iterator[bytes]:
    """Takes binary models whose energy is minus a cut's weight: [[a, b], [b, a]] is an edge of a - b."""
    if (v := first_true(model.cardinalities != 2)) is not None:
        raise _unfit(f"variable {v}, whose number of labels is {model.cardinalities[v]}")
    if (model.observed >= 0).any():
        raise _unfit("evidence")
    tables = Tables.of(model)
    check_no_cutoff(model, tables, "a max-cut list")
    if (f := first_true(tables.arities > 2)) is not None:
        raise _unfit(f"{model.describe_factor(f)}, which is not pairwise")
    if (i := first_true(np.isinf(tables.costs))) is not None:
        raise _unfit(f"{model.describe_factor(tables.factor_of(i))}, which forbids entries")
    first, last = tables.table_start[:-1], tables.table_start[1:] - 1
    edges = tables.arities == 2
    uncut, cut = tables.costs[first], tables.costs[first[edges] + 1]
    lopsided = uncut != tables.costs[last]
    lopsided[edges] |= cut != tables.costs[last[edges] - 1]
    if (f := first_true(lopsided)) is not None:
        raise _unfit(f"{model.describe_factor(f)}, which changes when the two sides swap")
    # The empty cut weighs 0. Rounding in the caller's own sum for the constant is let through.
    offset = math.fsum([model.constant, *partial_sums(uncut)])
    whole = model.constant.is_integer() and (uncut == np.floor(uncut)).all()
    if abs(offset) > (0 if whole else 4 * sys.float_info.epsilon * np.abs(uncut).sum()):
        raise _unfit(f"the constant {offset:g}, the energy of the empty cut")
    ends = tables.variables[np.repeat(edges, tables.arities)].reshape(-1, 2) + 1
    yield b"%d %d\n" % (model.num_variables, len(ends))
    yield from equal_rows(np.column_stack([ends, uncut[edges] - cut]))


def _unfit(what: str) -> UnwritableError:
    return UnwritableError(f"a max-cut list cannot hold {what}; write .cfn instead")
