"""What a solver is."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

from mapbench.options import Options
from mapbench.result import StopReason
from mapbench.solvers.versions import package_version, source_digest

if TYPE_CHECKING:
    from mapbench.model import Model
    from mapbench.model.rewriting import Rewriting
    from mapbench.solvers.run import Run


@dataclass(frozen=True, kw_only=True)
class Solver(Options, ABC):
    """A method and its options. It holds no state: all of that belongs to the `Run`."""

    name: ClassVar[str]
    packages: ClassVar[tuple[str, ...]] = ()
    """The optional distributions that it needs, as pip names them."""
    is_outside: ClassVar[bool] = False
    """Whether it is someone else's, so that none of mapbench's work is on its clock or to its credit."""
    takes_constraints: ClassVar[bool] = False
    """Whether it reads `run.rows`. Any other gets them rewritten as tables, which may add variables."""
    gains_from_warm_up: ClassVar[bool] = True
    """False for one that starts a new process in each run, so that a benchmark need not warm it up."""
    folder_option: ClassVar[str | None] = None
    """The option that says where its relative paths start. A suite sets it, and a record leaves it out."""
    is_built_in: ClassVar[bool] = True
    """Whether the class is part of mapbench, as the peers' adapters are."""
    _sources: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        cls.is_built_in = cls.__module__.startswith("mapbench.")
        # Taken now, so that it is of the code that runs and goes with the class to another machine.
        if not cls.is_built_in:
            cls._sources = cls._sources | {f"source of {cls.__name__}": source_digest(cls)}

    @classmethod
    def is_ours(cls) -> bool:
        """Whether all the code that it runs is mapbench's."""
        return cls.is_built_in and not cls.is_outside

    def rewriting(self, model: "Model") -> "Rewriting | None":
        """Of a model with constraints: the tables that it works on, or None if it takes them as rows."""
        from mapbench.model.rewriting import rewritten

        return None if self.takes_constraints else rewritten(model)

    def versions(self) -> dict[str, str]:
        """What else its answers depend on, such as an outside library. A saved run is reused only if equal.

        Raise `MissingPackageError` if something that the solver needs is not installed.
        """
        return {package: package_version(package, self.name) for package in self.packages} | self._sources

    @abstractmethod
    def search(self, run: "Run") -> StopReason:
        """Work on `run.graph`, give `run` every assignment and bound found, and say why it ended.

        Raise `UnsupportedModelError` for a model that the method cannot handle. Ctrl-C ends the run's time
        and can raise KeyboardInterrupt anywhere in here, so offer labels that are held back in a `finally`.
        """
