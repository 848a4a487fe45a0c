"""What the prover has shown so far. Any thread may read a valid proof from it at any moment."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from mapbench.certificates.certificate import Step


@dataclass
class ProofNode:
    keeps_steps: bool
    steps: list[Step] = field(default_factory=list)
    known: float = 0.0
    """A bound on the problem that this node began with."""
    set_aside: float = math.inf
    """A bound on the labels that its steps have dropped."""
    parts: list["ProofNode"] = field(default_factory=list)
    sides: tuple["ProofNode", ...] = ()
    _is_draft: bool = False

    @property
    def bound(self) -> float:
        return max(
            self.known, min([self.set_aside, *(side.bound for side in self.sides)]) if self.sides else 0
        )

    def record(self, step: Callable[[], Step], bound: float = 0.0, *, draft: bool = False) -> None:
        """Add a step that shows `bound` for what is left. A better bound replaces a draft."""
        if draft and min(self.set_aside, bound) <= self.known:
            return
        if self.keeps_steps:
            outdated = self._is_draft and min(self.set_aside, bound) >= self.known
            self.steps[len(self.steps) - outdated :] = [step()]
        self._is_draft = draft
        self.settle(bound)

    def settle(self, bound: float) -> None:
        self.known = max(self.known, min(self.set_aside, bound))

    def collapse(self) -> None:
        """Once its sides are done, keep their bound, and free them unless they go into a certificate."""
        self.known = self.bound
        if not self.keeps_steps:
            self.sides = ()

    def derivation(self) -> "ProofNode":
        """The steps that have led to the present problem, for another method to go on from."""
        steps = self.steps[: len(self.steps) - self._is_draft]
        return ProofNode(self.keeps_steps, steps, set_aside=self.set_aside, parts=list(self.parts))

    def flattened(self) -> Iterator[list[Step]]:
        """A child is there before the step that uses it."""
        yield (steps := list(self.steps))
        kinds = [step["step"] for step in steps]
        for child in (*self.parts[: kinds.count("part")], *self.sides * ("split" in kinds)):
            yield from child.flattened()
