"""What a certificate holds, and its file. docs/certificates.md describes the format."""

import base64
import binascii
import itertools
import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mapbench.errors import FormatError
from mapbench.formats.text.json_text import read_json
from mapbench.formats.text.paths import FilePath, atomic_write
from mapbench.formats.text.source import Source
from mapbench.model import Model

FORMAT, FORMAT_VERSION = "mapbench-certificate", 2
_TYPES = ("|i1", "<i2", "<i4", "<i8", "<f4", "<f8")
_LONGEST_LIST = 32

Step = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Certificate:
    """An assignment, and the evidence for a lower bound. `verify` takes none of it on trust."""

    model: dict[str, Any] = field(repr=False)
    """The fingerprint of the model and evidence."""
    assignment: Any = field(repr=False)
    energy: float | None
    """As claimed; None without an assignment."""
    lower_bound: float | None
    """As claimed; None claims that nothing is feasible."""
    proof: list[list[Step]] = field(repr=False)
    """The steps of each node of the proof tree, a parent before its children."""

    def save(self, path: FilePath) -> None:
        """As JSON, compressed if the suffix says so."""
        fields = {"format": FORMAT, "format_version": FORMAT_VERSION, **vars(self)}
        text = json.dumps(fields, allow_nan=False, separators=(",", ":"), default=_packed)
        with atomic_write(path) as file:
            file.write(text.encode())

    @classmethod
    def load(cls, path: FilePath, model: Model | None = None) -> Self:
        """The limit on its size grows with `model`, and with the file, since a proof may branch at length."""
        source = Source(path)
        size = (
            0
            if model is None
            else model.cardinalities.sum() + model.cardinalities[model.scope_variables].sum()
        )
        most = (1 << 23) + 64 * int(size) + source.stored_bytes * (32 if source.is_packed else 1)
        fields = read_json(source, most, object_hook=_unpacked)
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise FormatError(f"{path}: this is not a certificate; `solve --certificate` writes one")
        if (version := fields.get("format_version")) not in (1, FORMAT_VERSION):
            raise FormatError(f"{path}: format_version {version!r} is not 1 or {FORMAT_VERSION}")
        try:
            return cls(**{name: fields[name] for name in cls.__dataclass_fields__})
        except KeyError as error:
            raise FormatError(f"{path}: the certificate has no field {error}") from None


def _packed(array: Any) -> Any:
    """A long array as the bytes of the first type that holds it exactly."""
    if array.size <= _LONGEST_LIST:
        return array.tolist()
    with np.errstate(invalid="ignore", over="ignore"):
        name = next(name for name in _TYPES if _holds(name, array.flat[:256]) and _holds(name, array))
    return {
        "type": name,
        "shape": array.shape,
        "base64": base64.b64encode(array.astype(name).tobytes()).decode(),
    }


def _holds(name: str, array: Any) -> bool:
    copy = array.astype(name)
    return np.array_equal(copy, array) and np.array_equal(copy.astype(array.dtype), array)


def _unpacked(fields: dict[str, Any]) -> Any:
    """Also lays the cycles of version 1, which were a list each, end to end."""
    try:
        if fields.keys() == {"type", "shape", "base64"} and fields["type"] in _TYPES:
            stored = binascii.a2b_base64(fields["base64"], strict_mode=True)
            return np.frombuffer(stored, fields["type"]).reshape(fields["shape"])
        if "cycles" in fields and "cycle_start" not in fields:
            fields["cycle_start"] = [0, *itertools.accumulate(map(len, fields["cycles"]))]
            fields["cycles"] = list(itertools.chain.from_iterable(fields["cycles"]))
    except TypeError as error:
        raise ValueError(error) from None
    return fields
