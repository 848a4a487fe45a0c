"""Where to split a problem whose bound has stalled."""

import numpy as np

from mapbench.model.arrays import Floats, Ints
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.reduce.subproblem import Subproblem


def choose_split(problem: Subproblem, label_bounds: Floats, gap: float) -> tuple[int, list[Ints]]:
    """The best-connected variable that is still in doubt; its most promising labels, and its others."""
    graph, starts = problem.graph, problem.graph.unary_start[:-1]
    rises = label_bounds - np.repeat(np.minimum.reduceat(label_bounds, starts), graph.cardinalities)
    # About 1 for each further label whose bound is as low as the best one's, or nearly.
    doubt = np.add.reduceat(np.exp(-rises / max(tuning.DOUBT * gap, 1e-300)), starts) - 1
    if problem.cycles:
        # That LP leaves most labels' bounds level, but its solution shows which variables are undecided.
        doubt = (1 - np.abs(2 * problem.cycles.z[graph.num_factors :] - 1)).round(1)
    scores = np.minimum(doubt + 1e-9, 1) * np.diff(problem.incidence.start)
    # The middle one of equals is the least likely to lie at the rim of the undecided region.
    equals = np.flatnonzero(scores == scores.max())
    variable = int(equals[len(equals) // 2])
    ranked = np.argsort(rises[starts[variable] : graph.unary_start[variable + 1]], kind="stable")
    return variable, np.split(ranked, [1 if len(ranked) <= 4 else len(ranked) // 3])
