"""The UAI competitions' small files: evidence, queries and results.

Evidence and queries may also go by names. A file that opens with a bare number never does.
"""

import logging
import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import InputError
from mapbench.formats.assignments import named_files
from mapbench.formats.text.numbers import Numbers
from mapbench.formats.text.paths import FilePath, atomic_write, errors_naming
from mapbench.formats.text.printing import equal_rows
from mapbench.formats.text.source import Source
from mapbench.model import Model
from mapbench.model.arrays import Ints, as_integers, first_true
from mapbench.model.validation import MAX_LABELS, MAX_VARIABLES

_COUNT = re.compile(rb"[-+.,;0-9]*(?:[0-9][eE][-+]?[0-9]+)?")


class SavedResult(NamedTuple):
    assignment: Ints
    query: list[int] | None
    """The variables that the labels belong to, or None if the assignment is full."""


def read_evidence(path: FilePath, model: Model) -> dict[int, int]:
    """{variable: label} from `count variable label ...`, with or without a sample count in front.

    Names come as `variable = state` pairs, or as a JSON object.
    """
    numbers = Numbers(Source(path))
    with errors_naming(path):
        if _is_json(numbers.source):
            return named_files.read_json_pairs(numbers.source, model)
        first, second = numbers.opening(2)
        if not _COUNT.fullmatch(first) or second.startswith(b"="):
            return named_files.read_pairs(numbers.source, model)
        values = numbers.ahead(2 * model.num_variables + 3)
        if len(values) == 0:
            numbers.finish("no evidence")
            return {}
        has_samples = len(values) % 2 == 0 and values[0] == 1
        # A first line of two numbers is as likely to be a variable and its label.
        is_pair = has_samples and numbers.locate(0)[0] == numbers.locate(1)[0] and _ends_line(numbers, 1)
        if is_pair or (values[0] == 0 and numbers.locate(1)[1]):
            example = f"1 {values[0]:.0f} {values[1]:g}" if len(values) > 1 else "1 0 1"
            form = (
                f"evidence is a count and then variable-label pairs, as in '{example}', or 0 alone for none"
            )
            raise numbers.error(1, f"the count in front is missing or wrong: {form}")
        if has_samples:
            numbers.take(1, "the number of samples")
        count = numbers.integer("a number of observed variables", 0, max(2 * model.num_variables, 1000))
        variables, labels = _pairs(numbers, count, model.cardinalities)
        return dict(zip(variables.tolist(), labels.tolist(), strict=True))


def _is_json(source: Source) -> bool:
    return next(source.chunks()).lstrip().startswith((b"{", b"["))


def _ends_line(numbers: Numbers, position: int) -> bool:
    line, following = numbers.locate(position + 1)
    return not following or line > numbers.locate(position)[0]


def write_evidence(path: FilePath, evidence: Mapping[int, int]) -> None:
    """Save {variable: label} in the form with no sample count."""
    if not isinstance(evidence, Mapping):
        raise InputError(f"evidence must map variables to labels, not be a {type(evidence).__name__}")
    variables, labels = _indices(list(evidence), "variables"), _indices(list(evidence.values()), "labels")
    _write(path, b"", len(variables), np.stack([variables, labels], axis=1))


def read_query(path: FilePath, model: Model) -> list[int]:
    """The variables of `count variable ...`, or of a plain or JSON list of names, in the file's order."""
    numbers = Numbers(Source(path))
    with errors_naming(path):
        if _is_json(numbers.source):
            return named_files.read_json_list(numbers.source, model)
        if not _COUNT.fullmatch(numbers.opening(1)[0]):
            return named_files.read_list(numbers.source, model)
        count = numbers.integer("a number of query variables", 0, model.num_variables)
        variables = numbers.integers(count, "a query variable", 0, model.num_variables - 1)
        numbers.finish(f"{count:,} query variables")
        if (i := _first_repeat(variables)) is not None:
            raise numbers.error(1 + i, f"variable {variables[i]} is in the query twice")
    names = [str(name) for name in model.variable_names or []]
    if {str(count), *map(str, variables)} <= set(names) and names != list(map(str, range(len(names)))):
        notice = '%s is read as a count and indices; to mean names, put them in quotes, as in "%d"'
        logging.getLogger("mapbench").warning(notice, path, count)
    return variables.tolist()


def read_result(path: FilePath) -> SavedResult:
    """`MPE` (or `MAP`), a count and the labels; or `MMAP`, a count and variable-label pairs.

    A sample count of 1 may come first. Of answers that follow `-BEGIN-` or the task again, the last counts.
    """
    numbers = Numbers(Source(path))
    with errors_naming(path):
        task = numbers.first_word().upper()
        if task not in (b"MPE", b"MAP", b"MMAP"):
            raise numbers.expected(0, "MPE or MMAP")
        numbers.pass_last(re.compile(rb"(?<!\S)(?:-BEGIN-|%b)(?!\S)" % task, re.IGNORECASE))
        start = numbers.ahead(4)
        if len(start) > (3 if task == b"MMAP" else 2) and start[0] == 1:
            numbers.take(1, "the number of samples")
        count = numbers.integer("a number of variables", 0, MAX_VARIABLES)
        if task == b"MMAP":
            variables, labels = _pairs(numbers, count, None)
            return SavedResult(labels, variables.tolist())
        labels = numbers.integers(count, "a label", 0, MAX_LABELS - 1)
        numbers.finish(f"{count:,} labels")
        return SavedResult(labels, None)


def write_result(path: FilePath, assignment: ArrayLike, query: ArrayLike | None = None) -> None:
    """Save a full assignment as MPE or, as MMAP, the labels of `query` in its order."""
    if assignment is None:
        raise InputError(f"{path}: there is no assignment to write")
    labels = _indices(assignment, "an assignment")
    if query is None:
        return _write(path, b"MPE\n", len(labels), labels)
    variables = _indices(query, "a query")
    if len(variables) != len(labels):
        raise InputError(f"a query of {len(variables)} variables needs as many labels, not {len(labels)}")
    if (i := _first_repeat(variables)) is not None:
        raise InputError(f"variable {variables[i]} is in the query twice")
    return _write(path, b"MMAP\n", len(labels), np.stack([variables, labels], axis=1))


def _pairs(numbers: Numbers, count: int, cardinalities: Ints | None) -> tuple[Ints, Ints]:
    """The variable-label pairs that end a file. A variable may come again only with the same label."""
    first, what = numbers.position, f"{count:,} variable-label pairs"
    pairs = numbers.take(2 * count, what).reshape(count, 2)
    numbers.finish(what)
    places = range(first, numbers.position)
    limit = MAX_VARIABLES if cardinalities is None else len(cardinalities)
    numbers.check_integers(pairs[:, 0], places[::2], "a variable", 0, limit - 1)
    variables = pairs[:, 0].astype(np.int64)
    sizes = MAX_LABELS if cardinalities is None else cardinalities[variables]
    numbers.check_integers(pairs[:, 1], places[1::2], "a label", 0, sizes - 1)
    labels = pairs[:, 1].astype(np.int64)
    earlier = labels[_first_uses(variables)]
    if (i := first_true(labels != earlier)) is not None:
        raise numbers.error(places[2 * i], f"variable {variables[i]} is both {earlier[i]} and {labels[i]}")
    return variables, labels


def _first_uses(variables: Ints) -> Ints:
    _, first, inverse = np.unique(variables, return_index=True, return_inverse=True)
    return first[inverse]


def _first_repeat(variables: Ints) -> int | None:
    return first_true(_first_uses(variables) != np.arange(len(variables)))


def _indices(values: ArrayLike, name: str) -> Ints:
    indices = as_integers(values, name, InputError).ravel().astype(np.int64)
    if (indices < 0).any():
        raise InputError(f"{name} must hold indices from 0, not {indices.min()}")
    return indices


def _write(path: FilePath, header: bytes, count: int, values: Ints) -> None:
    with atomic_write(path) as file:
        file.write(header + b"".join(equal_rows(np.append(count, values)[None])))
