"""Fixing the labels that roof duality decides in a binary pairwise graph."""

import sys

import numpy as np

from mapbench.kernels.factor_graph import FactorGraph
from mapbench.kernels.messages.beliefs import beliefs_of
from mapbench.model.arrays import Floats, Ints
from mapbench.solvers.auto import tuning
from mapbench.solvers.auto.prove.proof_tree import ProofNode
from mapbench.solvers.auto.reduce.subproblem import Subproblem
from mapbench.solvers.cuts.binary import edge_tables, has_repeated_edges, merged_edges
from mapbench.solvers.cuts.cut import Cut
from mapbench.solvers.cuts.qpbo import UNDECIDED, decided_labels, double_cover
from mapbench.solvers.run import Run
from mapbench.status import tolerance


def with_persistent_labels(run: Run, problem: Subproblem, node: ProofNode) -> Subproblem:
    """The problem must have no forbidden label."""
    run.pause()
    graph = merged_edges(problem.graph)[0] if has_repeated_edges(problem.graph) else problem.graph
    labels = decided_labels(cut := Cut(double_cover(graph)), run.slices())
    if labels is None or len(decided := np.flatnonzero(labels != UNDECIDED)) <= tuning.WORTHWHILE * len(
        labels
    ):
        return problem
    if node.keeps_steps:
        messages = cut.messages(run.slices()).reshape(2, -1).mean(axis=0)
        if _most_lost(graph, messages, labels) > tolerance(problem.constant + cut.network.flow / 2) / 100:
            return problem
    if graph is not problem.graph:
        node.record(lambda: {"step": "merge"})
        problem = problem.reduced_to(
            graph, 0.0, np.arange(len(labels)), np.ones(len(graph.unary), bool), np.copy, None
        )
    node.record(
        lambda: {"step": "fix", "labels": problem.pairs(2 * decided + labels[decided]), "messages": messages}
    )
    return problem.keeping(np.stack([labels != 1, labels != 0], axis=1).ravel())


def _most_lost(graph: FactorGraph, messages: Floats, labels: Ints) -> float:
    """By the checker, which takes each table's worst case for writing `labels` over an assignment."""
    image, ends = np.where(labels[:, None] == UNDECIDED, np.arange(2), labels[:, None]), graph.scope
    sent = messages.reshape(-1, 2, 2)
    tables = edge_tables(graph).reshape(-1, 2, 2) - sent[:, 0, :, None] - sent[:, 1, None, :]
    beliefs = beliefs_of(graph, np.arange(0, len(messages) + 1, 2), messages).reshape(-1, 2)
    rows, columns = image[ends[0::2], :, None], image[ends[1::2], None, :]
    replaced = tables[np.arange(len(tables))[:, None, None], rows, columns]
    is_allowed = tables < np.inf
    extras = np.subtract(replaced, tables, out=np.zeros_like(tables), where=is_allowed)
    lost = extras.max(axis=(1, 2)).sum() + (np.take_along_axis(beliefs, image, 1) - beliefs).max(axis=1).sum()
    size = np.abs(messages).sum() + graph.unary.sum() + np.abs(tables[is_allowed]).sum()
    return float(lost + 8 * sys.float_info.epsilon * size)
