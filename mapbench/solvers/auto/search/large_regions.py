"""Improve labels by solving the largest regions that elimination can afford."""

import numpy as np

from mapbench.kernels.elimination.region import region_solver, solve_region
from mapbench.kernels.structure.regions import swept
from mapbench.model.arrays import Ints
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.task import Worker
from mapbench.solvers.run import Run
from mapbench.spare_memory import affordable


def improve(worker: Worker) -> None:
    """The best labels, with ever wider regions once narrow ones gain nothing."""
    bucket = tuning.FIRST_REGION_BUCKET
    for _ in worker.rounds():
        labels, before = worker.best(), worker.gains.energy
        solve_nearly_whole(worker.run, labels, bucket, attempts=1)
        worker.offer(labels, "regions")
        if worker.gains.energy == before and (bucket := 2 * bucket) > tuning.REGION_BUCKET:
            return


def solve_nearly_whole(run: Run, labels: Ints, bucket_entries: int, attempts: int) -> bool:
    """Re-solve all but a few variables, chosen anew each time. True if none had to be left out."""
    count = run.graph.num_variables
    solver = region_solver(
        run.graph,
        run.incidence,
        run.adjacency,
        max_nodes=min(count, tuning.REGION_PIECE),
        bucket_entries=bucket_entries,
        memory_entries=int(affordable(8 * tuning.REGION_ENTRIES, share=0.25)) // 8,
        shrink=True,
        integer_costs=False,
    )
    order = swept(run.adjacency)[0] if count > tuning.REGION_PIECE else np.arange(count, dtype=np.int32)
    for _ in range(attempts):
        left_out, gain = 0, 0.0
        for first in range(
            0, count, tuning.REGION_PIECE if count <= tuning.REGION_PIECE else tuning.REGION_PIECE * 3 // 4
        ):
            if run.out_of_time:
                return False
            piece = order[first : first + tuning.REGION_PIECE]
            outcome = solve_region(solver, run.rng.permutation(piece), labels)
            left_out, gain = left_out + len(piece) - outcome.solved, gain + outcome.gain
            run.pause()
        if left_out == 0 or gain == 0:
            break
    return left_out == 0
