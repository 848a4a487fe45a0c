"""Exact samples from a summed bucket tree: each label is drawn given the later ones."""

import numpy as np

from mapbench.kernels.elimination.buckets import Buckets, entries_of, scope_of
from mapbench.kernels.elimination.contraction import entry_at
from mapbench.kernels.elimination.passes import score_labels
from mapbench.kernels.support.jit import kernel
from mapbench.kernels.support.random import uniform
from mapbench.kernels.support.scalars import boolean
from mapbench.model.arrays import Floats, Ints


@kernel
def draw_labels(
    buckets: Buckets,
    first_message: int,
    tallies: Floats,
    random: Ints,
    labels: Ints,
    position: int,
    work: int,
) -> int:
    """Fill `labels`, which has a row for each position, from `position` down. Returns where to resume.

    Where the later labels have no more settings than there are samples, and `tallies` has room, the
    running sums of each setting's weights are computed once.
    """
    samples = labels.shape[1]
    while position >= 0 and work > 0:
        message, size = first_message + position, buckets.cardinalities[position]
        settings = len(entries_of(buckets, message))
        is_kept = settings <= samples and settings * size <= len(tallies)
        for setting in range(settings if is_kept else 0):
            tallies[setting * size] = -1.0
        for sample in range(samples):
            setting = entry_at(buckets, message, labels[:, sample]) - buckets.entry_start[message]
            tally = tallies[setting * size * is_kept :][:size]
            if not is_kept or tally[0] < 0:
                score_labels(buckets, position, labels[:, sample], boolean(False), tally)
                lowest, total = np.inf, 0.0
                for score in tally:
                    lowest = min(lowest, score)
                for label in range(size):
                    tally[label] = total = total + np.exp(lowest - tally[label])
            # Below the total even when rounded, so a label of weight 0 is never drawn.
            drawn, label = uniform(random) * tally[size - 1], 0
            for passed in tally:
                label += passed <= drawn
            labels[position, sample] = label
        work -= samples * (size + len(scope_of(buckets, message)))
        position -= 1
    return position
