"""What the formats made of `node node weight` lines share."""

import numpy as np

from mapbench.formats.text.digits import check_digits
from mapbench.formats.text.numbers import Numbers
from mapbench.formats.writing import Tables, cannot_hold, check_no_cutoff
from mapbench.model import Model
from mapbench.model.arrays import Floats, Ints, first_true


def read_edges(numbers: Numbers, count: int | None, low: int, high: int) -> tuple[Ints, Floats]:
    """The rest of the file, as each edge's ends less `low`, and its weight."""
    first = numbers.position
    if count is None:
        edges = numbers.rest(3 * numbers.source.most(), "a number").reshape(-1, 3)
    else:
        numbers.source.check_count(count, "edges")
        edges = numbers.take(3 * count, f"{count:,} edges as 'node node weight'").reshape(count, 3)
    for end in (0, 1):
        numbers.check_integers(edges[:, end], range(first + end, numbers.position, 3), "a node", low, high)
    if (e := first_true(np.isinf(edges[:, 2]))) is not None:
        raise numbers.expected(first + 3 * e + 2, "a finite weight")
    if (at := numbers.underflow(edges.ravel(), first)) is not None:
        raise numbers.expected(at, "a weight within float64's range")
    check_digits(numbers.tokens, edges[:, 2])
    numbers.finish(f"{len(edges):,} edges")
    return edges[:, :2].astype(np.int32) - low, edges[:, 2]


def check_binary(model: Model, format_name: str) -> None:
    if (v := first_true(model.cardinalities != 2)) is not None:
        raise cannot_hold(format_name, f"variable {v}, whose number of labels is {model.cardinalities[v]}")


def binary_pairwise_tables(model: Model, format_name: str) -> Tables:
    """The tables of a model that has two labels a variable, and nothing but finite pairwise costs."""
    check_binary(model, format_name)
    if (model.observed >= 0).any():
        raise cannot_hold(format_name, "evidence")
    tables = Tables.of(model)
    check_no_cutoff(model, tables, format_name)
    if (f := first_true(tables.arities > 2)) is not None:
        raise cannot_hold(format_name, f"{model.describe_factor(f)}, which is not pairwise")
    if (i := first_true(np.isinf(tables.costs))) is not None:
        raise cannot_hold(format_name, f"{model.describe_factor(tables.factor_of(i))}, which forbids entries")
    return tables
