"""A campaign's folder. runs.jsonl gains a line as each run ends; campaign.json says which lines count."""

import json
import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

import filelock

from mapbench.errors import FormatError
from mapbench.formats.text.paths import atomic_write, check_writable, errors_naming, require_plain_file
from mapbench.records import fields, privacy
from mapbench.records.campaign import Campaign
from mapbench.records.record import RECORD_FORMAT_VERSION, NoResult, Record

PLAN, RUNS, _LOCK = "campaign.json", "runs.jsonl", ".campaign.lock"

_LINE_START = b'{"format_version":%d,' % RECORD_FORMAT_VERSION


def require_ours(folder: Path) -> None:
    """Refuse a folder in which anything but a campaign has taken a campaign's names."""
    for name in (PLAN, RUNS, _LOCK):
        require_plain_file(folder / name)
        check_writable(folder / name)
    try:
        if (folder / PLAN).exists():
            saved_plan(folder)
        # Taking the lock empties its file.
        if (folder / _LOCK).exists() and (folder / _LOCK).stat().st_size:
            raise FormatError(f"{folder / _LOCK}: this is no lock")
    except FormatError as error:
        raise FormatError(f"{error}; it is not replaced, so move it or use another folder") from None
    saved_runs(folder)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """The system lifts the lock when its holder dies, so a killed campaign blocks no other."""
    lock = filelock.FileLock(folder / _LOCK, blocking=False)
    with errors_naming(folder):
        try:
            lock.acquire()
        except filelock.Timeout:
            raise OSError("another campaign is running in this folder") from None
    try:
        yield
    finally:
        lock.release()


def save_plan(folder: Path, plan: Mapping[str, Any]) -> None:
    """`plan` has the title, command, need_optimum, each instance's family and reference, and the keys."""
    with atomic_write(folder / PLAN) as file:
        file.write(json.dumps({"format_version": RECORD_FORMAT_VERSION, **plan}, indent=1).encode() + b"\n")


def saved_plan(folder: Path) -> dict[str, Any]:
    with errors_naming(folder / PLAN):
        text = (folder / PLAN).read_bytes()
    try:
        return fields.plan_of(text)
    except FormatError as error:
        raise FormatError(f"{folder / PLAN}: {error}") from None


def append(folder: Path, record: Record) -> None:
    with errors_naming(folder / RUNS), open(folder / RUNS, "ab") as file:
        file.write(_line(privacy.publishable(record)))
        file.flush()
        os.fsync(file.fileno())


def saved_runs(folder: Path) -> dict[str, tuple[int, Record]]:
    """By key, each with its line's number. A later record takes a run's place unless it got less far."""
    if not (path := folder / RUNS).exists():
        return {}
    runs: dict[str, tuple[int, Record]] = {}
    with errors_naming(path), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = fields.run_of(line)
            except FormatError as error:
                if not line.strip() or (isinstance(error, fields.NotJsonError) and _is_cut_short(line)):
                    continue
                raise FormatError(f"{path}, line {number}: {error}") from None
            if (key := record["key"]) not in runs or _progress(record) >= _progress(runs[key][1]):
                runs[key] = number, record
    return runs


def compact(folder: Path) -> set[str]:
    """Leave one line for each run, as it was written. Returns the keys of the runs that have ended."""
    runs = saved_runs(folder)
    numbers = {number for number, _ in runs.values()}
    with atomic_write(folder / RUNS) as file:
        if numbers:
            with (folder / RUNS).open("rb") as lines:
                file.writelines(line.rstrip() + b"\n" for at, line in enumerate(lines, 1) if at in numbers)
    return {key for key, (_, record) in runs.items() if has_ended(record)}


def load(folder: Path) -> Campaign:
    """Without local paths, which folders from earlier versions may hold."""
    plan, runs = saved_plan(folder), saved_runs(folder)
    short = privacy.short_names(PurePath(name) for name in plan["instances"] if privacy.is_local(name))
    records = []
    for number, record in (runs[key] for key in plan["keys"] if key in runs):
        if (name := record["instance"]) not in plan["instances"]:
            raise FormatError(f"{folder / RUNS}, line {number}: {PLAN} has no instance {name!r}")
        shown = short.get(PurePath(name), name)
        # A family or a reference may change without a new run.
        facts = plan["instances"][name] | {"instance": name if shown in plan["instances"] else shown}
        records.append(privacy.publishable(record) | facts)
    command = privacy.publishable_command(plan["command"])
    return Campaign(plan["title"], command, len(plan["keys"]), plan["need_optimum"], records)


def has_ended(record: Record) -> bool:
    """Whether a campaign that resumes keeps it."""
    return _progress(record) == 2


def _progress(record: Record) -> int:
    if record["status"] in (NoResult.NOT_INSTALLED, NoResult.NOT_LOADED):
        return 0
    return 1 if record.get("stop_reason") == "interrupted" else 2


def _is_cut_short(line: bytes) -> bool:
    """By a kill, or by a power cut, which can leave zeros."""
    return not line.endswith(b"\n") and _LINE_START.startswith(line.rstrip(b"\0")[: len(_LINE_START)])


def _line(record: Record) -> bytes:
    strict = _strict({"format_version": RECORD_FORMAT_VERSION} | record)
    return json.dumps(strict, separators=(",", ":"), allow_nan=False).encode() + b"\n"


def _strict(value: Any) -> Any:
    """JSON has no infinity, and null would lose its sign; so it is text, which `float` reads back."""
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
