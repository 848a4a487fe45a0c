"""Where to split a problem whose bound has stalled."""

import numpy as np

from mapbench.model.arrays import Floats, Ints
from mapbench.solvers.auto.subproblem import Subproblem


def choose_split(problem: Subproblem, label_bounds: Floats, gap: float) -> tuple[int, list[Ints]]:
    """The best-connected variable that is still in doubt; its most promising labels, and its others."""
    graph, starts = problem.graph, problem.graph.unary_start[:-1]
    rises = label_bounds - np.repeat(np.minimum.reduceat(label_bounds, starts), graph.cardinalities)
    # About 1 for each further label whose bound is as low as the best one's, give or take 5% of the gap.
    doubt = np.add.reduceat(np.exp(-rises / max(0.05 * gap, 1e-300)), starts) - 1
    variable = int(np.argmax(np.minimum(doubt + 1e-9, 1) * np.diff(problem.incidence.start)))
    ranked = np.argsort(rises[starts[variable] : graph.unary_start[variable + 1]], kind="stable")
    return variable, np.split(ranked, [1 if len(ranked) <= 4 else len(ranked) // 3])
