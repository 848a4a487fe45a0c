"""Suites: TOML files that list instances."""

import dataclasses
import tomllib
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mapbench.bench.instances import Generated, Instance, Stored
from mapbench.errors import FormatError, InputError
from mapbench.formats.files import errors_naming, unpacked_name
from mapbench.options import checked

DEFAULT_SUITE = "main"
SUITE_FORMAT_VERSION = 1

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the folder inside the package; a checkout has it at the top level.
BUILT_IN = _PACKAGE / "instances" if (_PACKAGE / "instances").is_dir() else _PACKAGE.parent / "instances"


def instances_of(sources: Sequence[str], format: str | None = None) -> list[Instance]:
    """The instances of suites, given by name or path, and of model files. Each is loaded once as a check."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    instances: list[Instance] = []
    for source in dict.fromkeys(sources):
        path = Path(source)
        if path.suffix.lower() == ".toml":
            instances += read_suite(path)
        elif source in built_in and not path.is_file():
            instances += read_suite(built_in[source])
        elif not path.suffix and not path.exists():
            raise InputError(f"{source}: no such file or suite; the suites are {', '.join(built_in)}")
        else:
            stored = Stored(Path(unpacked_name(path)).stem, path, format=format)
            stored.load()
            instances.append(stored)
    uses = Counter(instance.name for instance in instances)
    instances = [
        dataclasses.replace(one, name=str(one.file))
        if uses[one.name] > 1 and isinstance(one, Stored)
        else one
        for one in instances
    ]
    name, count = Counter(instance.name for instance in instances).most_common(1)[0]
    if count > 1:
        raise InputError(f"{count} instances are named {name!r}; give each its own name")
    return instances


def read_suite(path: Path) -> list[Instance]:
    with errors_naming(path):
        try:
            suite = tomllib.loads(path.read_text("utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
            raise FormatError(f"{path}: {error}") from None
    if unknown := set(suite) - {"format_version", "description", "instance"}:
        raise FormatError(f"{path}: unknown key {min(unknown)!r}; a suite lists [[instance]] tables")
    if suite.get("format_version", SUITE_FORMAT_VERSION) != SUITE_FORMAT_VERSION:
        raise FormatError(f"{path}: format_version {suite['format_version']!r} is not {SUITE_FORMAT_VERSION}")
    entries = suite.get("instance")
    if not entries or not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise FormatError(f"{path}: a suite needs at least one [[instance]] table")
    instances = []
    for number, entry in enumerate(entries, 1):
        try:
            instances.append(_instance(entry, path.parent))
            instances[-1].load()
        except InputError as error:
            raise FormatError(f"{path}: instance {number}: {error}") from None
    return instances


def _instance(entry: dict[str, Any], folder: Path) -> Instance:
    if ("file" in entry) == ("family" in entry):
        raise InputError("give either a family or a file")
    known = [field.name for field in dataclasses.fields(Stored if "file" in entry else Generated)]
    if unknown := set(entry) - set(known):
        raise InputError(f"unknown key {min(unknown)!r}; the keys are {', '.join(known)}")
    text = {
        key: checked(key, value, str) for key, value in entry.items() if key not in ("seed", "parameters")
    }
    if "file" in entry:
        file, evidence = folder / text["file"], folder / text["evidence"] if "evidence" in text else None
        return Stored(text.get("name", Path(unpacked_name(file)).stem), file, evidence, text.get("format"))
    seed, parameters = checked("seed", entry.get("seed", 0), int), entry.get("parameters", {})
    if not isinstance(parameters, dict) or {"family", "potential", "seed"} & set(parameters):
        raise InputError("parameters must be a table, without family, potential or seed")
    family, potential = text["family"], text.get("potential", "ising")
    return Generated(text.get("name", f"{family}-{potential}-{seed}"), family, potential, seed, parameters)
