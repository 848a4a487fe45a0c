"""Recipes for models: small enough to send to a worker process, which builds the model itself."""

import pickle
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from mapbench import formats, generators
from mapbench.model import Model


class Instance(Protocol):
    @property
    def name(self) -> str: ...

    def load(self) -> Model: ...


@dataclass(frozen=True)
class Generated:
    name: str
    family: str
    potential: str = "ising"
    seed: int = 0
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def load(self) -> Model:
        return generators.generate(self.family, self.potential, seed=self.seed, **self.parameters)


@dataclass(frozen=True)
class Stored:
    name: str
    file: Path
    evidence: Path | None = None
    format: str | None = None

    def load(self) -> Model:
        return formats.read(self.file, format=self.format, evidence=self.evidence)


@dataclass(frozen=True)
class Shipped:
    """A model that the campaign itself pickled, for a process that has no file of it."""

    name: str
    pickled: bytes = field(repr=False)

    @classmethod
    def of(cls, name: str, model: Model) -> "Shipped":
        return cls(name, pickle.dumps(model))

    def load(self) -> Model:
        return pickle.loads(self.pickled)
