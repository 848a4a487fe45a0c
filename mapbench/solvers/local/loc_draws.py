"""The random centres and radii of LOC-ALGO."""

import bisect
from dataclasses import dataclass
from typing import Any, Literal, cast

import numpy as np

from mapbench.kernels.structure.adjacency import Adjacency
from mapbench.kernels.structure.regions import collect_ball
from mapbench.model.arrays import Ints
from mapbench.theory.schedule import MAX_RADIUS, RadiusLaw

Border = Literal["clipped", "shifted", "wrapped", "inside"]

PRACTICAL_BALL = 50
"""Variables in a typical ball by default. Larger balls cost more per variable; smaller ones stall sooner."""
FIRST_BATCH, LARGEST_BATCH = 1 << 10, 1 << 15
"""Steps drawn at once."""
_SAMPLED_CENTRES = 32


@dataclass(frozen=True)
class Draws:
    num_variables: int
    radii: RadiusLaw | tuple[int, ...]
    """A law, or fixed values to take in turn. For squares these are sides."""
    grid_shape: tuple[int, ...] = ()
    """Set for squares."""
    border: Border = "clipped"
    """`inside` draws only among the squares that fit; the others draw any cell as the centre."""

    @property
    def largest_radius(self) -> int:
        return min(self.radii.K, MAX_RADIUS) if isinstance(self.radii, RadiusLaw) else max(self.radii)

    def draw(self, rng: np.random.Generator, first_step: int, count: int) -> tuple[Ints, Ints]:
        """Two uniform numbers a step, so that a shorter run is the start of a longer one."""
        uniforms = rng.random((count, 2))
        if isinstance(self.radii, RadiusLaw):
            radii = self.radii.radii(uniforms[:, 1])
        else:
            radii = np.take(self.radii, (first_step + np.arange(count)) % len(self.radii)).astype(np.int64)
        if not self.grid_shape or self.border != "inside":
            return (uniforms[:, 0] * self.num_variables).astype(np.int64), radii
        sides = np.minimum(radii[0], self.grid_shape)
        places = np.array(self.grid_shape) - sides + 1
        corners = np.unravel_index((uniforms[:, 0] * places.prod()).astype(np.int64), places)
        cells = tuple(corner + (side - 1) // 2 for corner, side in zip(corners, sides, strict=True))
        return np.asarray(np.ravel_multi_index(cells, self.grid_shape), np.int64), radii

    def describe(self) -> dict[str, Any]:
        if isinstance(self.radii, RadiusLaw):
            return {"phi": self.radii.phi, "K": self.radii.K}
        return {"square": self.radii[0], "border": self.border} if self.grid_shape else {"radius": self.radii}


def skip_steps(rng: np.random.Generator, count: int) -> None:
    """Leave `rng` as if so many more steps, or fewer, had been drawn."""
    cast(np.random.PCG64, rng.bit_generator).advance(2 * count % 2**128)


def practical_law(adjacency: Adjacency, phi: float | None, largest: int | None) -> RadiusLaw:
    """Fill in what is missing: K where balls reach `PRACTICAL_BALL` nodes, and φ so that most get there."""
    if largest is None:
        linked = np.flatnonzero(np.diff(adjacency.start))
        centres = linked[:: max(1, len(linked) // _SAMPLED_CENTRES)].tolist()
        members, seen = np.empty(2 * PRACTICAL_BALL, np.int32), np.zeros(adjacency.num_nodes, bool)

        def total_size(radius: int) -> int:
            return sum(collect_ball(adjacency, centre, radius, members, seen)[0] for centre in centres)

        wanted = min(PRACTICAL_BALL * len(centres), total_size(PRACTICAL_BALL))
        largest = bisect.bisect_left(range(PRACTICAL_BALL), wanted, lo=1, key=total_size)
    return RadiusLaw(phi=phi or 1 / (4 * largest), K=largest)


def find_hubs(adjacency: Adjacency, ball_nodes: int) -> tuple[Ints, Ints]:
    """The few variables with more neighbours than a ball may hold, and each node's distance from them.

    A ball that took one in would read all its factors, and be filled by the same neighbours every time.
    """
    degrees = np.diff(adjacency.start)
    hubs = degrees > max(ball_nodes, 10 * len(adjacency.neighbours) / max(len(degrees), 1))
    if not hubs.any():
        return hubs, np.empty(0, np.uint8)
    distance = np.where(hubs, 0, 255).astype(np.uint8)
    for layer in range(PRACTICAL_BALL):
        reached = adjacency.neighbours[np.repeat(distance == layer, degrees)]
        if len(reached) == 0:
            break
        distance[reached] = np.minimum(distance[reached], layer + 1)
    return hubs, distance


def lattice_shape(adjacency: Adjacency) -> tuple[int, int] | None:
    """The rows and columns of the grid or torus, numbered row by row, that holds this graph's edges."""
    low, high = adjacency.edges().T
    steps, uses = np.unique((high - low)[high - low > 1], return_counts=True)
    count, columns = adjacency.num_nodes, int(steps[uses.argmax()]) if len(steps) else adjacency.num_nodes
    if count == 0 or count % columns:
        return None
    across = (low // columns == high // columns) & np.isin(high - low, (1, columns - 1))
    return (
        (count // columns, columns)
        if (across | np.isin(high - low, (columns, count - columns))).all()
        else None
    )
