"""A cut that keeps its flow and its trees as costs change.

After Kohli and Torr, "Dynamic Graph Cuts for Efficient Inference in Markov Random Fields", 2007. The labels
of a maximal flow minimise the network's function exactly. `drift` adds up all by which that function can
differ from the model's, apart from a constant, so they are within twice as much of the model's optimum.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mapbench.kernels.cases.scoring import EPSILON, Answers, Cases, Ledger, judge, score, take_case
from mapbench.kernels.cuts.loading import edge_terms
from mapbench.kernels.cuts.max_flow import plant, search
from mapbench.kernels.cuts.network import (
    FREE,
    ORPHAN,
    ORPHANS,
    ROOT,
    SINK,
    SOURCE,
    Index,
    Network,
    activate,
    connect,
    dequeue,
    is_waiting,
)
from mapbench.kernels.cuts.trees import adopt, forget_depths, orphan
from mapbench.kernels.source import Source
from mapbench.kernels.structure.adjacency import Incidence
from mapbench.kernels.support.jit import inlined, kernel
from mapbench.kernels.support.scalars import signed, unsigned
from mapbench.model.arrays import Floats, Ints

ACCOUNT = np.dtype(
    [
        ("drift", np.float64),  # from loading; pushes are counted in the network's `steps`
        ("largest", np.float64),  # no finite excess or residual is larger, but for flow through endless arcs
        ("margin", np.float64),  # by which an excess that is cut short still outweighs its node's arcs
        ("is_endless", np.bool_),  # whether any arc is
    ],
    align=True,
)


class KeptCut(NamedTuple):
    """For a source with binary variables, and factors over at most two."""

    network: Network
    incidence: Incidence
    flips: Ints
    members: Ints
    """uint32: every node."""
    arc_of_factor: Ints
    terms: Floats
    """(m, 4), as loaded: each factor's two capacities, and what it adds to the excess of each end."""
    terminals: Floats
    """Each node's excess as loaded."""
    account: NDArray[Any]


@kernel
def wire(cut: KeptCut, source: Source) -> None:
    for factor in range(len(source.weights)):
        first = source.scope_start[factor]
        if source.scope_start[factor + 1] - first == 2:
            tail, head = np.uint32(source.scope[first]), np.uint32(source.scope[first + 1])
            cut.arc_of_factor[factor] = connect(cut.network, tail, head, 0.0, 0.0)


@inlined
def _finite(size: float) -> float:
    return size if size < np.inf else 0.0


@inlined
def _read_factor(cut: KeptCut, source: Source, factor: int) -> bool:
    """Fill in its terms, and say whether it is an edge."""
    slot, weight, entries = unsigned(source.scope_start[factor]), source.weights[factor], source.entries
    arity = source.scope_start[factor + unsigned(1)] - source.scope_start[factor]
    first, terms = source.table_start[unsigned(source.table_index[factor])], cut.terms
    if arity == 1:
        lean = weight * entries[unsigned(first)] - weight * entries[unsigned(first + 1)]
        terms[factor, 0] = terms[factor, 1] = 0.0
        terms[factor, 2] = -lean if cut.flips[unsigned(source.scope[slot])] else lean
    elif arity == 2:
        flip = (
            2 * cut.flips[unsigned(source.scope[slot])]
            + cut.flips[unsigned(source.scope[slot + unsigned(1)])]
        )
        a, b = weight * entries[unsigned(first + flip)], weight * entries[unsigned(first + (flip ^ 1))]
        c, d = weight * entries[unsigned(first + (flip ^ 2))], weight * entries[unsigned(first + (flip ^ 3))]
        if a == d == 0 and b >= 0 and c >= 0:
            terms[factor, 0], terms[factor, 1], terms[factor, 2], terms[factor, 3] = c, b, 0.0, 0.0
            return True
        low = min(a, b, c, d)
        a, b, c, d = a - low, b - low, c - low, d - low
        (top, bottom, left, right), forward, backward, changed = edge_terms((a, b, c, d), np.inf)
        terms[factor, 0], terms[factor, 1] = forward, backward
        terms[factor, 2], terms[factor, 3] = top - bottom, left - right
        # A table that is not submodular is changed by much, and so its case is left open.
        size = max(_finite(a), _finite(b), _finite(c), _finite(d))
        cut.account[0].drift += (4 * EPSILON + changed) * size if low < np.inf else np.inf
    return arity == 2


@inlined
def _load_node(cut: KeptCut, source: Source, node: int) -> None:
    """An excess beyond all that the node's arcs can carry is cut short, which changes no minimum.

    So a huge or endless cost, or evidence, can come and go without a trace.
    """
    account, seen = cut.account[0], source.observed[node]
    first, end = unsigned(cut.incidence.start[node]), unsigned(cut.incidence.start[node + unsigned(1)])
    wanted = 0.0 if seen < 0 else np.inf if seen != cut.flips[node] else -np.inf
    size = reach = finite_reach = 0.0
    for index in range(first, end):
        factor = unsigned(cut.incidence.factors[index])
        is_tail = unsigned(source.scope[unsigned(source.scope_start[factor])]) == node
        lean = cut.terms[factor, 2] if is_tail else cut.terms[factor, 3]
        forward, backward = cut.terms[factor, 0], cut.terms[factor, 1]
        wanted, size, reach = wanted + lean, size + abs(lean), reach + (forward + backward)
        finite_reach += _finite(forward) + _finite(backward)
    error, limit = EPSILON * (end - first) * size, reach * (1 + 1e-6) + account.margin
    if abs(wanted) == np.inf or abs(wanted) - error > limit:
        wanted = limit if wanted > 0 else -limit
    else:
        account.drift += error if wanted == wanted else np.inf
    account.largest = max(account.largest, _finite(abs(wanted)) + finite_reach)
    account.is_endless |= reach == np.inf
    if wanted != cut.terminals[node]:
        account.drift += 0.0 if abs(cut.terminals[node]) < np.inf else np.inf
        cut.network.nodes[node].excess += wanted - cut.terminals[node]
        cut.terminals[node] = wanted


@kernel
def load(cut: KeptCut, source: Source) -> bool:
    """Start afresh. False, here and in `edit`, if the network cannot stand for the source."""
    network, account, state = cut.network, cut.account[0], cut.network.state[0]
    account.drift, account.largest, account.is_endless = 0.0, 0.0, False
    state.flow, state.lost, state.steps, margin = 0.0, 0.0, 0, 0.0
    for factor in range(unsigned(len(source.weights))):
        if _read_factor(cut, source, factor):
            arc, forward, backward = cut.arc_of_factor[factor], cut.terms[factor, 0], cut.terms[factor, 1]
            network.arcs[arc].residual, network.arcs[network.arcs[arc].sister].residual = forward, backward
            margin = max(margin, _finite(forward), _finite(backward))
    account.margin = margin if margin > 0 else 1.0
    for node in range(unsigned(len(cut.members))):
        network.nodes[node].excess = cut.terminals[node] = 0.0
        _load_node(cut, source, node)
    if account.drift < np.inf:
        plant(network, cut.members)
    return account.drift < np.inf


@inlined
def _edit_edge(cut: KeptCut, source: Source, factor: int) -> None:
    """Flow that no longer fits goes back to the edge's ends."""
    arcs, nodes = cut.network.arcs, cut.network.nodes
    old_forward, old_backward = cut.terms[factor, 0], cut.terms[factor, 1]
    _read_factor(cut, source, factor)
    arc = cut.arc_of_factor[factor]
    sister = arcs[arc].sister
    forward = arcs[arc].residual + (cut.terms[factor, 0] - old_forward)
    backward = arcs[sister].residual + (cut.terms[factor, 1] - old_backward)
    amount = forward if forward < 0 else -backward if backward < 0 else 0.0
    arcs[arc].residual, arcs[sister].residual = max(0.0, forward - amount), max(0.0, backward + amount)
    nodes[arcs[sister].head].excess -= amount
    nodes[arcs[arc].head].excess += amount
    cut.account[0].drift += 0.0 if old_forward + old_backward < np.inf else np.inf


@inlined
def _mend(network: Network, node: Index) -> None:
    """Make a node a root, or no longer one, as its excess says."""
    nodes, arcs, tree = network.nodes, network.arcs, network.tree
    side, parent = signed(tree[node]), nodes[node].parent
    if nodes[node].excess != 0:
        old_side, side = side, SOURCE if nodes[node].excess > 0 else SINK
        tree[node] = side
        nodes[node].parent, nodes[node].stamp, nodes[node].depth = ROOT, network.state[0].stamp, 1
        for arc in range(nodes[node].first, nodes[node + 1].first):
            other = arcs[arc].head
            if old_side != side and old_side != FREE and tree[other] == old_side:
                activate(network, old_side, other)
                if nodes[other].parent == node:
                    orphan(network, other)
    elif side != FREE and parent != ORPHAN and (parent == ROOT or arcs[nodes[node].link].residual == 0):
        orphan(network, node)
    if side != FREE:
        activate(network, side, node)


@kernel
def edit(cut: KeptCut, source: Source, edges: Ints, nodes: Ints) -> bool:
    """Take in new weights of `edges`, and new costs or evidence of `nodes`, which include their ends."""
    network, state = cut.network, cut.network.state[0]
    for factor in edges:
        _edit_edge(cut, source, unsigned(factor))
    for node in nodes:
        for index in range(cut.incidence.start[node], cut.incidence.start[node + 1]):
            factor = unsigned(cut.incidence.factors[index])
            if source.scope_start[factor + unsigned(1)] - source.scope_start[factor] == 1:
                _read_factor(cut, source, factor)
        _load_node(cut, source, unsigned(node))
    state.steps += 4 * len(edges) + 2 * len(nodes)
    if not (cut.account[0].drift < np.inf and state.flow < np.inf):
        return False
    if state.arc != state.end:  # A scan was under way, and starts again.
        activate(network, signed(state.side), state.node)
        state.arc = state.end
    forget_depths(network)
    for node in nodes:
        _mend(network, np.uint32(node))
    while is_waiting(network, ORPHANS):
        node = dequeue(network, ORPHANS)
        if network.nodes[node].parent == ORPHAN:
            adopt(network, signed(network.tree[node]), node)
    return True


@kernel
def judge_cut(cut: KeptCut, ledger: Ledger, answers: Answers, case: int) -> bool:
    """The scored labels of a maximal flow. Only within the margin are they sure to obey the evidence."""
    account, state = cut.account[0], cut.network.state[0]
    largest = account.largest + (state.flow if account.is_endless else 0.0)
    drift = account.drift + 2 * EPSILON * largest * state.steps
    return drift < account.margin / 2 and state.flow < np.inf and judge(ledger, 2 * drift, answers, case)


@kernel
def cut_cases(
    cut: KeptCut,
    work: int,
    source: Source,
    ledger: Ledger,
    varies: Ints,
    cases: Cases,
    answers: Answers,
    rows: Ints,
) -> None:
    """A case that takes more than `work` stays open."""
    for case in rows:
        take_case(source, cases, case)
        if load(cut, source) and search(cut.network, work):
            labels = answers.assignments[case]
            for node in range(len(labels)):
                labels[node] = (cut.network.tree[node] == SOURCE) ^ cut.flips[node]
            score(source, ledger, labels, varies)
            judge_cut(cut, ledger, answers, case)
