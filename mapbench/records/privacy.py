"""A campaign's folder is meant to be published, so a path in it keeps only its last name."""

import functools
import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath
from typing import Any

from mapbench.records.record import Record

_ROOT = r"(?:(?:file://|~\w*|\.\.)?/|(?:[A-Za-z]:|\.\.|~)[\\/](?!/)|\\\\(?=\w))"
# It starts a word or follows a flag such as -I. Fractions and web addresses do neither.
_FOLDERS = re.compile(rf"(?:(?<![\w./\\}}])|(?<=\s-\w)|(?<=^-\w)){_ROOT}(?:[^\s/\\:]+[/\\]+)*(?=[^\s/])")
_LONGEST_PATH = 4096


def publishable(record: Record) -> Record:
    return record | {key: _scrubbed(record[key]) for key in ("note", "options", "versions") if key in record}


def publishable_command(line: str) -> str:
    """Paths below the current folder stay, since they let a reader repeat the command."""
    try:
        return shlex.join(PurePath(word).name if is_local(word) else word for word in shlex.split(line))
    except ValueError:
        return without_folders(line)


def is_local(path: str) -> bool:
    return bool(_FOLDERS.match(path)) or ".." in PurePath(path).parts


def short_names(paths: Iterable[PurePath]) -> dict[PurePath, str]:
    """The fewest last parts that tell each from the others."""
    names: dict[PurePath, str] = {}
    left, length = set(paths), 0
    while left:
        length += 1
        tails = {path: "/".join(path.parts[-length:]) for path in left}
        uses = Counter(tails.values())
        names |= {path: tail for path, tail in tails.items() if uses[tail] == 1 or length >= len(path.parts)}
        left -= names.keys()
    return names


@functools.lru_cache(4096)
def without_folders(text: str) -> str:
    start = 0
    while found := _FOLDERS.search(text, start):
        start, end = found.span()
        # Only the disk can tell a folder with a space in its name from a path that other words follow.
        for slash in re.finditer(r"[/\\]", text[start : start + _LONGEST_PATH]):
            if not os.path.isdir(os.path.expanduser(text[start : start + slash.end()])):
                break
            end = max(end, start + slash.end())
        text = text[:start] + text[end:]
    return text


def _scrubbed(value: Any) -> Any:
    if isinstance(value, dict):
        return {_scrubbed(key): _scrubbed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_scrubbed(item) for item in value]
    return without_folders(value) if isinstance(value, str) else value
