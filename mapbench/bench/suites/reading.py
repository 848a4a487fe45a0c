"""Finding and reading a suite."""

import re
import tomllib
import typing
from pathlib import Path
from typing import Any

from mapbench.bench.own_solvers import is_reference, referenced_class
from mapbench.bench.suites.entries import entries_of, group_of, name_of
from mapbench.bench.suites.suite import Contender, Entry, Files, Suite
from mapbench.bench.suites.values import (
    as_seeds,
    as_table,
    check_keys,
    checked_memory,
    errors_at,
    tables_under,
    text_under,
    time_limit_of,
)
from mapbench.errors import FormatError, InputError
from mapbench.formats.text.paths import errors_naming
from mapbench.options import checked
from mapbench.solvers import registry
from mapbench.solvers.start import Budget

DEFAULT_SUITE = "main"
SUITE_FORMAT_VERSION = 1
_PACKAGE = Path(__file__).parents[2]
# A wheel carries the folder inside the package; a checkout has it at the top level.
BUILT_IN = _PACKAGE / "instances" if (_PACKAGE / "instances").is_dir() else _PACKAGE.parent / "instances"
_MAX_SUITE_BYTES = 16 << 20
_SUITE_KEYS = (
    "format_version",
    "description",
    "include",
    "instance",
    "solver",
    "seeds",
    "time_limit",
    "threads",
    "memory_mb",
)


def suite_of(source: str, format: str | None = None, allow_commands: bool = False) -> Suite:
    """From a built-in name, a suite's path or a model's path."""
    path = Path(source)
    if suite := _suite_path(source, Path()):
        return read_suite(suite, allow_commands=allow_commands)
    return Suite([Entry(name_of(path), group_of(path), Files(path, format=format))])


def _suite_path(source: str, folder: Path) -> Path | None:
    path, built_in = folder / source, {path.stem: path for path in sorted(BUILT_IN.glob("*.toml"))}
    if path.suffix.lower() == ".toml":
        return path
    if source in built_in and not path.is_file():
        return built_in[source]
    if not path.suffix and not path.exists():
        raise InputError(f"{source}: no such file or suite; the suites are {', '.join(built_in)}")
    return None


def read_suite(path: Path, already_read: set[Path] | None = None, allow_commands: bool = False) -> Suite:
    already_read = already_read or set()
    already_read.add(path.resolve())
    document = _parsed(path)
    with errors_at(f"{path}: "):
        if (version := document.get("format_version", SUITE_FORMAT_VERSION)) != SUITE_FORMAT_VERSION:
            raise InputError(f"format_version {version!r} is not {SUITE_FORMAT_VERSION}")
        check_keys(document, _SUITE_KEYS)
        instances, solvers = tables_under(document, "instance"), tables_under(document, "solver")
        entries = _included(document.get("include", []), path.parent, already_read)
        if not instances and not entries:
            raise InputError("a suite needs at least one [[instance]] table")
        threads = Budget.of(None, 0, document.get("threads")).threads
        memory_mb = checked_memory(document.get("memory_mb"))
        seeds = as_seeds("seeds", document["seeds"]) if "seeds" in document else None
        settings = (text_under(document, "description"), seeds, time_limit_of(document), threads, memory_mb)
    for number, table in enumerate(instances, 1):
        with errors_at(place := f"{path}: instance {number}: "):
            entries += entries_of(table, path.parent, place)
    contenders = []
    for number, table in enumerate(solvers, 1):
        with errors_at(place := f"{path}: solver {number}: "):
            contenders.append(_contender(table, path.parent, place, allow_commands))
    return Suite(entries, contenders, *settings)


def _included(sources: Any, folder: Path, already_read: set[Path]) -> list[Entry]:
    entries = []
    for source in sources if isinstance(sources, list) else [sources]:
        if not (path := _suite_path(checked("include", source, str), folder)):
            raise InputError(f"include takes suites, and {source!r} is none")
        if path.resolve() in already_read:
            raise InputError(f"{source} is included twice, or by itself")
        entries += read_suite(path, already_read).entries
    return entries


def _parsed(path: Path) -> dict[str, Any]:
    with errors_naming(path):
        if path.stat().st_size > _MAX_SUITE_BYTES:
            raise OSError(f"a suite may hold at most {_MAX_SUITE_BYTES:,} bytes")
        try:
            return tomllib.loads(text := path.read_text("utf-8-sig"))
        except UnicodeDecodeError as error:
            line = 1 + error.object.count(b"\n", 0, error.start)
            raise FormatError(f"{path}, line {line}: this is not UTF-8 text; save it so") from None
        except (ValueError, RecursionError) as error:
            place = re.search(r"at line (\d+)", str(error))
            comma = place and re.search(r"=\s*-?\d+,\d", text.split("\n")[int(place[1]) - 1])
            raise FormatError(f"{path}: {error}{'; write decimals with a point' * bool(comma)}") from None


def _contender(table: dict[str, Any], folder: Path, place: str, allow_commands: bool) -> Contender:
    check_keys(table, ("name", "label", "options", "time_limit", "command"))
    name, options = text_under(table, "name"), as_table("options", table.get("options", {}))
    if name is None:
        raise InputError("a solver needs a name")
    label = text_under(table, "label") or name
    if "command" in table:
        name, options = "command", options | {"command": table["command"]}
    if is_reference(name) and not allow_commands:
        return Contender(label, None, time_limit_of(table), place)
    kind = referenced_class(name, folder) if is_reference(name) else registry.solver_class(name)
    if is_reference(name) and "label" not in table:
        label = kind.name
    # Text can name a program or a module, which even building another's solver might run.
    hints = {} if kind.is_ours() else typing.get_type_hints(kind)
    if any(_takes_text(hints.get(key.replace("-", "_"))) for key in options):
        if not allow_commands:
            return Contender(label, None, time_limit_of(table), place)
        if key := kind.folder_option:
            options[key] = str((folder / (text_under(options, key) or "")).resolve())
    return Contender(label, kind.configure(options, name), time_limit_of(table), place)


def _takes_text(hint: Any) -> bool:
    """Any text, as opposed to one of some choices."""
    return hint is str or any(map(_takes_text, typing.get_args(hint)))
