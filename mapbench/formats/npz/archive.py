"""mapbench's own format: a model's arrays as they are in memory, in numpy's .npz. Nothing is pickled."""

import zipfile
import zlib
from collections.abc import Iterator
from io import BytesIO
from typing import Any

import numpy as np

from mapbench.errors import ModelError
from mapbench.factors import Constraints
from mapbench.formats import limits
from mapbench.formats.npz import name_codes
from mapbench.formats.text import compression
from mapbench.formats.text.source import Source, quoted
from mapbench.model import Model
from mapbench.model.validation import MAX_ARITY, MAX_FACTORS, MAX_VARIABLES

FORMAT_VERSION = 2
"""It adds constraints. A model without any is still written as version 1."""

# Each field's type, and its greatest length; None for a single value.
_FIELDS: dict[str, tuple[str, int | None]] = {
    "cardinalities": ("<i4", MAX_VARIABLES),
    "scope_start": ("<i8", MAX_FACTORS + 1),
    "scope_variables": ("<i4", MAX_FACTORS * MAX_ARITY),
    "table_index": ("<i4", MAX_FACTORS),
    "weights": ("<f8", MAX_FACTORS),
    "table_start": ("<i8", limits.MAX_ENTRIES + 1),
    "table_entries": ("<f8", limits.MAX_ENTRIES),
    "constant": ("<f8", None),
    "cutoff": ("<f8", None),
    "objective": ("<U", None),
    "bayesian": ("|b1", None),
}
_OPTIONAL_FIELDS: dict[str, tuple[str, int | None]] = {
    "observed": ("<i4", MAX_VARIABLES),
    "grid_shape": ("<i8", MAX_ARITY),
    "variable_values": ("|u1", limits.MAX_FILE_BYTES),
    "variable_codes": ("<i4", limits.MAX_ENTRIES),
    "state_values": ("|u1", limits.MAX_FILE_BYTES),
    "state_codes": ("<i4", limits.MAX_ENTRIES),
    "state_list_index": ("<i4", MAX_VARIABLES),
}
_CONSTRAINT_FIELDS: dict[str, tuple[str, int | None]] = {
    f"constraint_{name}": (dtype, limits.MAX_ENTRIES + 1)
    for name, dtype in zip(Constraints._fields, ("<i8", "<i4", "<i4", *["<f8"] * 4), strict=True)
}
_TYPES = _FIELDS | _OPTIONAL_FIELDS | _CONSTRAINT_FIELDS | {"format_version": ("<i8", None)}
_LONGEST_VALUE_BYTES = 256


def write_npz(model: Model) -> Iterator[bytes]:
    fields = {"format_version": 1} | {name: getattr(model, name) for name in _FIELDS}
    if model.constraints:
        fields |= {"format_version": 2} | dict(zip(_CONSTRAINT_FIELDS, model.constraints, strict=True))
    if (model.observed >= 0).any():
        fields["observed"] = model.observed
    if model.grid_shape is not None:
        fields["grid_shape"] = model.grid_shape
    fields |= name_codes.arrays_of(model)
    arrays: dict[str, Any] = {name: np.asarray(value, _TYPES[name][0]) for name, value in fields.items()}
    file = BytesIO()
    np.savez(file, **arrays)
    yield file.getvalue()


def read_npz(source: Source) -> Model:
    try:
        with source.binary(b"PK") as file, zipfile.ZipFile(file) as archive:
            fields = _fields(archive, file.seek(0, 2))
    except ModelError:
        raise
    # zipfile raises RuntimeError for a password, and ValueError for a bad offset.
    except (EOFError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
        raise ModelError(f"this is not a whole .npz file: {str(error) or 'it ends early'}") from None
    keys = name_codes.VARIABLE_ARRAYS + name_codes.STATE_ARRAYS
    names = {key: fields.pop(key) for key in keys if key in fields}
    if "constraint_start" in fields:
        fields["constraints"] = Constraints(*map(fields.pop, _CONSTRAINT_FIELDS))
    model = Model(**fields)
    fields.clear()  # the model has copies
    return name_codes.named(model, names)


def _fields(archive: zipfile.ZipFile, size: int) -> dict[str, Any]:
    """Every promise of the archive and of its arrays' headers is checked before any array is loaded."""
    members = {member.filename.removesuffix(".npy"): member for member in archive.infolist()}
    if "format_version" not in members:
        raise ModelError("it has no format_version, so it is not a model that mapbench saved")
    for member in members.values():
        compression.check_member(member)
    compression.check_size(sum(member.file_size for member in members.values()))
    if sum(member.compress_size for member in members.values()) > size:
        raise ModelError("its arrays promise more bytes than the file holds")

    version = members.pop("format_version")
    _checked_length(archive, "format_version", version)
    if not 1 <= (found := _load(archive, version)) <= FORMAT_VERSION:
        advice = "; it needs a newer mapbench" if found > FORMAT_VERSION else ""
        raise ModelError(
            f"its format_version is {found}, and this mapbench reads 1 to {FORMAT_VERSION}{advice}"
        )
    required = _FIELDS | _CONSTRAINT_FIELDS if found > 1 else _FIELDS
    if missing := required.keys() - members.keys():
        raise ModelError(f"the array {min(missing)!r} is missing")
    if unknown := members.keys() - required.keys() - _OPTIONAL_FIELDS.keys():
        raise ModelError(f"the array {quoted(min(unknown))} is no part of format_version {found}")

    lengths = {name: _checked_length(archive, name, member) for name, member in members.items()}
    variables, factors = lengths["cardinalities"], lengths["table_index"]
    needed = {"scope_start": factors + 1, "weights": factors, "observed": variables}
    for name, length in (needed | {"state_list_index": variables}).items():
        if lengths.get(name, length) != length:
            raise ModelError(f"the array {name!r} needs {length:,} values, not {lengths[name]:,}")
    for owner in ("variable", "state"):
        if lengths.get(f"{owner}_values", 0) > (most := (1 << 22) + 1024 * lengths.get(f"{owner}_codes", 0)):
            raise ModelError(f"its {owner} names are longer than the limit of {most:,} bytes")
    return {name: _load(archive, member) for name, member in members.items()}


def _checked_length(archive: zipfile.ZipFile, name: str, member: zipfile.ZipInfo) -> int:
    with archive.open(member) as stream:
        start = BytesIO(stream.read(1 << 12))
    try:
        if np.lib.format.read_magic(start) != (1, 0):
            raise ValueError
        shape, _, dtype = np.lib.format.read_array_header_1_0(start)
    except Exception:  # numpy evaluates the header as a Python literal, which fails in many ways
        raise ModelError(f"the array {name!r} has no valid header") from None
    wanted, most = _TYPES[name]
    dimensions = 0 if most is None else 1
    if not dtype.str.startswith(wanted) or dtype.itemsize > _LONGEST_VALUE_BYTES or len(shape) != dimensions:
        what = "a flat array" if dimensions else "one value"
        raise ModelError(f"{name!r} must be {what} of the type {wanted}, not {dtype.str} of shape {shape}")
    length = shape[0] if shape else 1
    if length > (most or 1):
        raise ModelError(f"the array {name!r} promises {length:,} values, more than the limit of {most:,}")
    if length * dtype.itemsize != (held := member.file_size - start.tell()):
        raise ModelError(f"the array {name!r} promises {length:,} values, but holds {held:,} bytes")
    return length


def _load(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Any:
    with archive.open(member) as stream:
        array = np.lib.format.read_array(stream, allow_pickle=False)
    return array if array.ndim else array.item()
