"""What a suite holds."""

from dataclasses import dataclass, field
from pathlib import Path

from mapbench.bench.downloads import PublicFile
from mapbench.bench.instances import Generated, Shipped
from mapbench.options import Options, option
from mapbench.solvers.base import Solver


@dataclass(frozen=True, kw_only=True)
class Reference(Options):
    energy: float = option(help="The best known energy.")
    tolerance: float = option(0.0, help="How exactly it is known.", minimum=0)
    proved: bool = option(False, help="Whether it is proved optimal.")
    source: str = option("", help="Where it comes from.")


@dataclass(frozen=True)
class Files:
    model: Path | PublicFile
    evidence: Path | PublicFile | None = None
    format: str | None = None


@dataclass(frozen=True)
class Entry:
    name: str
    group: str
    source: Generated | Shipped | Files
    place: str = ""
    """What errors about it start with."""
    time_limit: float | None = None
    reference: Reference | None = None


@dataclass(frozen=True)
class Contender:
    label: str
    solver: Solver | None
    """None for one that could run a suite's own code, which the user has not allowed."""
    time_limit: float | None = None
    place: str = field(default="", compare=False)


@dataclass(frozen=True)
class Suite:
    entries: list[Entry]
    contenders: list[Contender] = field(default_factory=list)
    description: str | None = None
    seeds: tuple[int, ...] | None = None
    time_limit: float | None = None
    threads: int | None = None
    memory_mb: float | None = None
