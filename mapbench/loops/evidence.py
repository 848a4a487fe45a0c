"""Evidence for many cases: a table with a column for each variable, and gaps."""

import difflib
import logging
import os
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from mapbench.errors import FormatError, InputError
from mapbench.formats.text.paths import FilePath
from mapbench.loops.answers import Ids
from mapbench.loops.spreadsheets import read_sheet
from mapbench.model import Model
from mapbench.model.arrays import Ints, as_integers
from mapbench.model.evidence import Lookup, indices_of_names

_GAPS = {"", "?", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"}
"""Unless they name a state."""
_ID_NAME = re.compile(r"|unnamed: 0|case|index|name|(.*[ _-])?id|(?-i:.*[a-z]I[Dd])", re.IGNORECASE)


class OtherColumns(NamedTuple):
    """Those that are no evidence."""

    ids: Hashable | None = None
    skipped: Sequence[Hashable] = ()


def observed_rows(model: Model, evidence: Any, others: OtherColumns) -> tuple[Ints, Ids | None]:
    """int32 (B, n), with -1 for a gap."""
    if isinstance(evidence, str | os.PathLike):
        return _from_file(model, evidence, others)
    if isinstance(evidence, Sequence) and all(isinstance(row, Mapping) for row in evidence):
        import pandas as pd

        names = list(dict.fromkeys(name for row in evidence for name in row))
        cells = [[row.get(name, "") for name in names] for row in evidence]
        evidence = pd.DataFrame(cells, columns=pd.Index(names, object, tupleize_cols=False), dtype=object)
    if hasattr(evidence, "iloc") and evidence.ndim == 2:
        return _from_frame(model, evidence, others)
    if isinstance(evidence, Mapping) or others.ids is not None or others.skipped:
        raise InputError("evidence by name must be a DataFrame, a CSV file or a list of dicts, a case each")
    return _from_labels(model, evidence), None


def _from_labels(model: Model, labels: Any) -> Ints:
    if hasattr(labels, "mask") and isinstance(labels, np.ndarray):
        labels = labels.astype(np.float64).filled(-1)  # type: ignore[attr-defined]
    if isinstance(labels, np.ndarray) and labels.dtype.kind == "f":
        labels = np.where(np.isnan(labels), -1, labels)
    rows, count = as_integers(labels, "evidence", InputError), model.num_variables
    if rows.ndim < 2 or rows.shape[1:] not in ((count,), model.grid_shape):
        raise InputError(f"evidence must have shape (B, {count}) for B cases, not {rows.shape}")
    rows = rows.reshape(len(rows), count)
    if len(wrong := np.argwhere((rows < -1) | (rows >= model.cardinalities))):
        case, v = wrong[0]
        raise InputError(
            f"case {case}: variable {v} has labels 0 to {model.cardinalities[v] - 1}, not {rows[case, v]}"
        )
    return rows.astype(np.int32)


def _from_frame(model: Model, frame: Any, others: OtherColumns) -> tuple[Ints, Ids]:
    import pandas as pd

    names, lookup = list(frame.columns), Lookup(model)
    variables, id_place = _columns(model, names, others, lambda place: frame.iloc[:, place].tolist())
    coded = {v: pd.factorize(frame.iloc[:, place], use_na_sentinel=False) for place, v in variables.items()}
    cells = {v: distinct.tolist() for v, (_, distinct) in coded.items()}
    # Each look-up reads all the names, so it takes one distinct cell of every column.
    labels = [
        indices_of_names(model, {lookup.name_of(v): own[rank] for v, own in cells.items() if rank < len(own)})
        for rank in range(max(map(len, cells.values()), default=0))
    ]
    observed = np.full((len(frame), model.num_variables), -1, np.int32)
    for v, (codes, _) in coded.items():
        observed[:, v] = np.array([row.get(v, -1) for row in labels], np.int32)[codes]
    if id_place is None:
        return observed, Ids("case" if frame.index.name is None else frame.index.name, frame.index)
    return observed, Ids(names[id_place], frame.iloc[:, id_place].tolist())


def _from_file(model: Model, path: FilePath, others: OtherColumns) -> tuple[Ints, Ids | None]:
    lookup, finder = Lookup(model, by_text=True), _Finder(model)
    header, rows, lines = read_sheet(path, lambda name: finder.find(name) is not None)
    # Spreadsheets add empty columns.
    kept = [place for place, name in enumerate(header) if name or any(row[place] for row in rows)]
    try:
        variables, id_place = _columns(
            model, [header[place] for place in kept], others, lambda i: [row[kept[i]] for row in rows]
        )
    except InputError as error:
        raise FormatError(f"{path}: {error}") from None
    if id_place is not None:
        lines = [line for line, row in zip(lines, rows, strict=True) if any(row)]
        rows = list(filter(any, rows))
    for line, row in zip(lines, rows, strict=True):
        if any(row[len(header) :]):
            raise FormatError(f"{path}, line {line}: it has more cells than the {len(header)} of the header")
    observed = np.full((len(rows), model.num_variables), -1, np.int32)
    for place, variable in variables.items():
        cells, labels = [row[kept[place]] for row in rows], {}
        for cell in dict.fromkeys(cells):
            try:
                labels[cell] = _label_of_text(lookup, variable, cell)
            except InputError as error:
                raise FormatError(f"{path}, line {lines[cells.index(cell)]}: {error}") from None
        observed[:, variable] = [labels[cell] for cell in cells]
    if id_place is None:
        return observed, None
    return observed, Ids(header[kept[id_place]] or "case", [row[kept[id_place]] for row in rows])


def _label_of_text(lookup: Lookup, variable: int, cell: str) -> int:
    """Spreadsheets rewrite "true" as TRUE, "yes" as Yes, 01 as 1, and 1 as 1.0 or 1,0."""
    states, name = lookup.states_of(variable), lookup.name_of(variable)
    if not states.matches(cell):
        forms = _readings(cell)
        like = [label for label, state in enumerate(states.names) if forms & _readings(str(state))]
        if len(like) > 1:
            first, second = (states.names[label] for label in like[:2])
            raise InputError(f"{cell!r} could be the state {first!r} or {second!r} of {name!r}")
        if like or cell.casefold() in _GAPS:
            return like[0] if like else -1
    return states.index(cell, f"variable {name!r} has no state {cell!r}; its states are")


def _readings(text: str) -> set[str | Decimal]:
    numbers = [text.replace(",", ".")]
    if re.fullmatch(r"-?[1-9][0-9]{0,2}([.,' \xa0][0-9]{3})+", text):
        numbers.append(re.sub("[^-0-9]", "", text))
    is_number = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]{1,3})?").fullmatch
    return {text.strip().casefold(), *map(Decimal, filter(is_number, numbers))}


class _Finder:
    """A column's variable: by its name, by that name as text, or by it in another case."""

    def __init__(self, model: Model) -> None:
        self._exact, self.by_text = Lookup(model), Lookup(model, by_text=True)
        self._folded: dict[str, list[int]] = {}
        for variable, name in enumerate(model.variable_names or ()):
            self._folded.setdefault(str(name).casefold(), []).append(variable)

    def find(self, name: Hashable) -> int | None:
        if self._exact.has_variable(name):
            return self._exact.variable(name)
        with suppress(InputError):
            return self.by_text.variable(str(name).strip())
        like = self._folded.get(str(name).strip().casefold(), [])
        return like[0] if len(like) == 1 else None


def _columns(
    model: Model, names: list[Any], others: OtherColumns, cells_of: Callable[[int], list[Any]]
) -> tuple[dict[int, int], int | None]:
    """{column: its variable}, and the id column. Any other is an error: it may be a misspelt variable."""
    finder = _Finder(model)
    named = [*others.skipped, *([] if others.ids is None else [others.ids])]
    if missing := [name for name in named if name not in names]:
        raise InputError(f"there is no column {missing[0]!r}")
    id_place = None if others.ids is None else names.index(others.ids)
    found = {place: finder.find(name) for place, name in enumerate(names) if name not in named}
    variables = {place: variable for place, variable in found.items() if variable is not None}
    places: dict[int, int] = {}
    for place, variable in variables.items():
        if places.setdefault(variable, place) != place:
            raise InputError(f"there are two columns for the variable {finder.by_text.name_of(variable)!r}")
    for place in sorted(found.keys() - variables.keys()):
        name = str(names[place]).strip()
        if id_place is None and _ID_NAME.fullmatch(name) and (name or place == 0):
            id_place = place
            continue
        if id_place is None and place == 0 and variables and _holds_ids(model, places, name, cells_of(0)):
            logging.getLogger("mapbench").warning(f"The first column, {name!r}, is taken for the cases' ids.")
            id_place = place
            continue
        try:
            finder.by_text.variable(name)
        except InputError as error:
            advice = "If it is no evidence, give --skip-column or --id-column (skip_columns, id_column)"
            raise InputError(f"column {place + 1}: {error}. {advice}") from None
    return variables, id_place


def _holds_ids(model: Model, present: Mapping[int, int], name: str, cells: list[Any]) -> bool:
    """A heading that is a number may be meant as a variable's index."""
    return not name.isdecimal() and not _may_be_variable(model, present, name, cells)


def _may_be_variable(model: Model, present: Mapping[int, int], name: str, cells: list[Any]) -> bool:
    """Whether it is spelt much like a variable that has no column, or holds nothing but states of one."""
    lookup, distinct = Lookup(model, by_text=True), {str(cell) for cell in cells if cell == cell}
    absent = [variable for variable in range(model.num_variables) if variable not in present]
    if difflib.get_close_matches(
        name.casefold(), [str(lookup.name_of(v)).casefold() for v in absent], 1, 0.75
    ):
        return True
    states = {cell.casefold() for cell in distinct} - _GAPS
    for variable in (v for v in absent if distinct and len(states) <= model.cardinalities[v]):
        with suppress(InputError):
            for cell in distinct:
                _label_of_text(lookup, variable, cell)
            return True
    return False
