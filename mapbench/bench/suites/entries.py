"""A suite's [[instance]] tables."""

import itertools
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from mapbench.bench.downloads import PublicFile
from mapbench.bench.instances import Generated
from mapbench.bench.suites.suite import Entry, Files, Reference
from mapbench.bench.suites.values import (
    as_seeds,
    as_table,
    check_keys,
    text_under,
    time_limit_of,
)
from mapbench.errors import InputError
from mapbench.formats.text.paths import unpacked_name
from mapbench.options import checked

_ENTRY_KEYS = ("name", "group", "time_limit", "reference")
_PUBLIC_KEYS = ("url", "sha256", "member")
_KEYS_BY_KIND = {
    "family": ("family", "potential", "seed", "parameters"),
    "file": ("file", "evidence", "format"),
    "url": (*_PUBLIC_KEYS, "evidence", "format"),
}


def entries_of(table: dict[str, Any], folder: Path, place: str) -> Iterator[Entry]:
    kinds = [kind for kind in _KEYS_BY_KIND if kind in table]
    if len(kinds) != 1:
        raise InputError("give one of family, file and url; group names its family in the report")
    check_keys(table, (*_KEYS_BY_KIND[kinds[0]], *_ENTRY_KEYS))
    name, group, time_limit = text_under(table, "name"), text_under(table, "group"), time_limit_of(table)
    reference = None
    if "reference" in table:
        reference = Reference.configure(as_table("reference", table["reference"]), "reference")
    if "family" in table:
        generated = list(_generated(table, name))
        if reference and len(generated) > 1:
            raise InputError("a reference belongs to one instance, so seed and parameters cannot be lists")
        for one in generated:
            yield Entry(one.name, group or f"{one.family} {one.potential}", one, place, time_limit, reference)
        return
    model = _public_file(table) if "url" in table else folder / checked("file", table["file"], str)
    evidence = table.get("evidence")
    if isinstance(evidence, dict):
        check_keys(evidence, _PUBLIC_KEYS)
        evidence = _public_file(evidence)
    elif evidence is not None:
        evidence = folder / checked("evidence", evidence, str)
    files = Files(model, evidence, text_under(table, "format"))
    yield Entry(name or name_of(model), group or group_of(model), files, place, time_limit, reference)


def _generated(table: dict[str, Any], name: str | None) -> Iterator[Generated]:
    """One for each seed and each table of parameters, named after what varies."""
    family, potential = checked("family", table["family"], str), text_under(table, "potential") or "ising"
    seeds, given = as_seeds("seed", table.get("seed", 0)), table.get("parameters", {})
    variants = [
        as_table("parameters", one) for one in (given if isinstance(given, list) and given else [given])
    ]
    for parameters, seed in itertools.product(variants, seeds):
        if {"family", "potential", "seed"} & set(parameters):
            raise InputError("family, potential and seed do not belong among the parameters")
        varying = [key for key in parameters if any(one.get(key) != parameters[key] for one in variants)]
        words = [name or f"{family}-{potential}"]
        for key in varying:
            value = parameters[key]
            words.append("x".join(map(str, value)) if isinstance(value, list) else f"{key}-{value}")
        words += [str(seed)] * (not name or len(seeds) > 1)
        yield Generated("-".join(words), family, potential, seed, parameters)


def _public_file(table: dict[str, Any]) -> PublicFile:
    url, sha256 = text_under(table, "url") or "", (text_under(table, "sha256") or "").lower()
    if not re.fullmatch(r"(?i)https?://[^\s/\[\]]+/\S+", url):
        raise InputError(f"url must be a file's http or https address, not {url!r}")
    if not re.fullmatch("[0-9a-f]{64}", sha256):
        raise InputError("a url needs sha256, the file's checksum in 64 hexadecimal digits")
    return PublicFile(url, sha256, text_under(table, "member"))


def name_of(file: Path | PublicFile) -> str:
    return Path(unpacked_name(Path(file.name))).stem


def group_of(file: Path | PublicFile) -> str:
    """Its folder's name, unless that is the user's own."""
    folder = os.path.dirname(os.path.abspath(file)) if isinstance(file, Path) else ""
    return "files" if folder == os.path.expanduser("~") else os.path.basename(folder) or "files"
