"""From a file's name to its reader or writer."""

import importlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from mapbench.errors import FormatError, InputError
from mapbench.formats.files import FilePath, as_path, atomic_write, errors_naming, unpacked_name
from mapbench.formats.source import Source

if TYPE_CHECKING:
    from mapbench.model import Model


class _Format(NamedTuple):
    suffix: str
    reader: str
    """module.function, from a `Source` to a model."""
    writer: str | None
    """module.function, from a model to pieces of the file."""


_FORMATS = {
    "uai": _Format(".uai", "uai.read_uai", "uai_writer.write_uai"),
    "lg": _Format(".lg", "uai.read_lg", "uai_writer.write_lg"),
    "maxcut": _Format(".mc", "maxcut.read_maxcut", "maxcut_writer.write_maxcut"),
    "wcsp": _Format(".wcsp", "wcsp.read_wcsp", "wcsp_writer.write_wcsp"),
    "cfn": _Format(".cfn", "cfn.read_cfn", "cfn_writer.write_cfn"),
    "bif": _Format(".bif", "bif.read_bif", None),
}
FORMATS = tuple(_FORMATS)


def read(
    path: FilePath, *, format: str | None = None, evidence: FilePath | Mapping[int, int] | None = None
) -> "Model":
    """The model in a file, plain or compressed.

    `format` is one of `FORMATS`, and follows the suffix by default. `evidence` is a UAI evidence
    file, or {variable index: label index}.
    """
    source = Source(path)
    reader = _function(_format_of(path, format).reader)
    with errors_naming(path):
        model = reader(source)
    if evidence is None:
        return model
    if not isinstance(evidence, Mapping):
        evidence = _function("assignments.read_evidence")(evidence, model)
    return model.given(evidence)


def write(model: "Model", path: FilePath, *, format: str | None = None) -> None:
    """Save a model so that every assignment keeps its energy, or refuse and leave `path` as it was."""
    from mapbench.model import Model  # loads numpy

    if not isinstance(model, Model):
        raise InputError(f"write takes a Model and then a path, not a {type(model).__name__}")
    chosen = _format_of(path, format)
    if chosen.writer is None:
        raise FormatError(f"{path}: {chosen.suffix} files can be read but not written; use .uai or .cfn")
    with errors_naming(path), atomic_write(path) as file:
        for piece in _function(chosen.writer)(model):
            file.write(piece)


def _format_of(path: FilePath, name: str | None) -> _Format:
    choices = ", ".join(FORMATS)
    if name is not None:
        if str(name).lower() not in _FORMATS:
            raise FormatError(f"{path}: unknown format {name!r}; the formats are {choices}")
        return _FORMATS[str(name).lower()]
    for known in _FORMATS.values():
        if unpacked_name(as_path(path)).lower().endswith(known.suffix):
            return known
    raise FormatError(f"{path}: the suffix does not tell the format; set format to one of {choices}")


def _function(dotted: str) -> Any:
    module, name = dotted.split(".")
    return getattr(importlib.import_module(f"mapbench.formats.{module}"), name)
