"""How much more memory this process may take, and the refusal of work that needs more."""

import functools
import math
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from mapbench.errors import OptionError, UnsupportedModelError

MEGABYTE = 2**20
LIMIT_VARIABLE = "MAPBENCH_MEMORY_LIMIT_MB"
NEGLIGIBLE = 16 * MEGABYTE
"""So little is taken without a look at the system, which small solves would notice."""

_USABLE_SHARE = 0.9
_GROUPS, _MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_VERSION_1 = "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"
_VERSION_2 = "", "memory.max", "memory.current", "inactive_file"


class TooLargeError(UnsupportedModelError, MemoryError):
    """Work that was refused for its memory, before it took any."""


def spare_bytes(memory_mb: float | None = None) -> float:
    """What may still be taken. `memory_mb` stands in for the machine's free memory, and lifts no limit."""
    import psutil

    used = psutil.Process().memory_info()
    rooms = [_stated_limit() - used.rss, *_group_rooms()]
    if sys.platform == "linux":
        import resource

        for kind, taken in ((resource.RLIMIT_AS, used.vms), (resource.RLIMIT_DATA, used.data)):
            if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
                rooms.append(limit - taken)
    free = _USABLE_SHARE * psutil.virtual_memory().available if memory_mb is None else memory_mb * MEGABYTE
    return max(0.0, min(free, _USABLE_SHARE * min(rooms)))


def fits(needed: float, memory_mb: float | None = None) -> bool:
    if memory_mb is not None and needed > memory_mb * MEGABYTE:
        return False
    return needed <= NEGLIGIBLE or needed <= spare_bytes(memory_mb)


def affordable(wanted: float, share: float) -> float:
    """For work that can do with less: the `wanted` bytes, or this share of what is spare."""
    if wanted <= NEGLIGIBLE:
        return wanted
    spare = _recently_spare(int(time.monotonic()), os.environ.get(LIMIT_VARIABLE))
    return min(wanted, max(MEGABYTE, share * spare))


def refusal(
    work: str, needed: float, advice: str, memory_mb: float | None = None, why: str = ""
) -> TooLargeError:
    if memory_mb is not None and needed > memory_mb * MEGABYTE:
        limit = f"memory_mb={memory_mb:g}"
    else:
        limit = f"the {spare_bytes(memory_mb):.3g} that this process can still take"
    return TooLargeError(f"{work} needs {min(needed, 1e300):.3g} bytes{why}, more than {limit}; {advice}")


@functools.lru_cache(maxsize=1)
def _recently_spare(second: int, stated: str | None) -> float:
    """One look a second serves a stream of short solves."""
    return spare_bytes()


def _stated_limit() -> float:
    text = os.environ.get(LIMIT_VARIABLE) or "inf"
    try:
        megabytes = float(text)
    except ValueError:
        megabytes = math.nan
    if not megabytes > 0:
        raise OptionError(f"{LIMIT_VARIABLE} must be a positive number of megabytes, not {text!r}")
    return megabytes * MEGABYTE


def _group_rooms() -> Iterator[int]:
    """What each limited control group around this process has left, with its idle file cache as free."""
    try:
        memberships = [line.split(":", 2) for line in _MEMBERSHIP.read_text().splitlines()]
    except OSError:
        return
    for _, controllers, path in memberships:
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit_file, usage_file, idle = _VERSION_1 if controllers else _VERSION_2
        # A container sees its own group at the mount's root, whatever the path says.
        group = Path(path.lstrip("/"))
        for folder in (_GROUPS / mount / level for level in (group, *group.parents)):
            try:
                # No limit reads "max", or in version 1 nearly 2^63.
                if (limit := int((folder / limit_file).read_text())) < 2**62:
                    counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
                    yield limit - int((folder / usage_file).read_text()) + int(counts.get(idle, 0))
            except (OSError, ValueError):
                continue
