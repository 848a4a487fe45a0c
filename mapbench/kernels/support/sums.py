"""Sums whose error does not grow with the number of terms."""

from mapbench.kernels.support.jit import inlined


@inlined
def two_sum(total: float, term: float) -> tuple[float, float]:
    """The rounded sum, and exactly what it lost (Knuth). The loss is NaN if the sum is infinite."""
    rounded = total + term
    return rounded, (total - (rounded - (rounded - total))) + (term - (rounded - total))


@inlined
def added(total: float, lost: float, term: float) -> tuple[float, float]:
    """One step of a sum that `summed` ends."""
    total, loss = two_sum(total, term)
    return total, lost + loss


@inlined
def summed(total: float, lost: float) -> float:
    return total + lost if lost == lost else total
