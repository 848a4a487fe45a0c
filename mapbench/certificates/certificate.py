"""What a certificate holds, and its file. docs/certificates.md describes the format."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from mapbench.errors import FormatError
from mapbench.formats.text.json_text import read_json
from mapbench.formats.text.paths import FilePath, atomic_write
from mapbench.formats.text.source import Source
from mapbench.model import Model

FORMAT, FORMAT_VERSION = "mapbench-certificate", 1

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
        text = json.dumps(fields, allow_nan=False, separators=(",", ":"), default=np.ndarray.tolist)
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
        fields = read_json(
            source, (1 << 23) + 64 * int(size) + source.stored_bytes * (32 if source.is_packed else 1)
        )
        if not isinstance(fields, dict) or fields.get("format") != FORMAT:
            raise FormatError(f"{path}: this is not a certificate; `solve --certificate` writes one")
        if fields.get("format_version") != FORMAT_VERSION:
            raise FormatError(
                f"{path}: format_version {fields.get('format_version')!r} is not {FORMAT_VERSION}"
            )
        try:
            return cls(**{name: fields[name] for name in cls.__dataclass_fields__})
        except KeyError as error:
            raise FormatError(f"{path}: the certificate has no field {error}") from None
