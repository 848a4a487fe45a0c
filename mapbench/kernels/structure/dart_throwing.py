"""Random points with a minimum separation: each dart stays unless it lands too near an earlier one."""

from mapbench.kernels.support.jit import kernel
from mapbench.model.arrays import Floats, Ints


@kernel
def place_darts(
    darts: Floats, separation: float, points: Floats, placed: int, last_in_cell: Ints, previous: Ints
) -> int:
    """Append darts to `points[:placed]` until it is full, and return the new count.

    Each unit square holds a linked list of its points, ended by -1, and `separation` is at most 1.
    The point (x, y) is in `last_in_cell[floor(x) + 1, floor(y) + 1]`, which has an empty border.
    """
    for dart in range(len(darts)):
        if placed == len(points):
            break
        x, y = darts[dart, 0], darts[dart, 1]
        clear = True
        for row in range(int(x + 1 - separation), int(x + 1 + separation) + 1):
            for column in range(int(y + 1 - separation), int(y + 1 + separation) + 1):
                other = last_in_cell[row, column]
                while clear and other >= 0:
                    across, down = points[other, 0] - x, points[other, 1] - y
                    clear = across * across + down * down >= separation * separation
                    other = previous[other]
        if clear:
            points[placed, 0], points[placed, 1] = x, y
            previous[placed] = last_in_cell[int(x) + 1, int(y) + 1]
            last_in_cell[int(x) + 1, int(y) + 1] = placed
            placed += 1
    return placed
