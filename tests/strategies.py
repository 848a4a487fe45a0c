"""Small models of every awkward kind, for hypothesis."""

import contextlib
import dataclasses
import math
from unittest import mock

import numpy as np
from hypothesis import strategies as st

import mapbench as mb
from mapbench.model import rewriting
from tests import oracle

SCALES = [1.0, 1e-9, 1e-3, 1e6, 1e12]


@st.composite
def models(draw, *, max_variables=6, max_labels=3, max_arity=3, forbidden=True, extras=True):
    """Mixed label counts and arities, ties, forbidden entries, scales, offsets; maybe empty or in parts.

    `extras` adds evidence and a cutoff.
    """
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    count = draw(st.sampled_from([*range(max_variables, -1, -1), *[max_variables] * 3]))
    cardinalities = rng.choice([1, *[*range(2, max_labels + 1)] * 4], count)
    scales = draw(st.sampled_from([*([scale] for scale in SCALES), SCALES]))
    whole = draw(st.booleans())
    offset = draw(st.sampled_from([0, 0, 0, 1e6]))
    forbidden_share = draw(st.sampled_from([0, 0, 0.1, 0.4])) if forbidden else 0

    def table(shape):
        costs = rng.integers(-2, 3, shape) if whole else rng.normal(size=shape)
        return np.where(rng.random(shape) < forbidden_share, np.inf, (costs + offset) * rng.choice(scales))

    if count >= 2 and max_arity >= 2 and draw(st.integers(0, 3)) == 3:
        labels = int(cardinalities.max())
        edges = [rng.permutation(count)[:2] for _ in range(rng.integers(3 * count))]
        shared = table((labels, labels))
        weights = rng.choice([0.5, 1, 3] if np.isinf(shared).any() else [-2, -0.3, 0, 1, 3], len(edges))
        model = mb.Model.from_costs(table((count, labels)), edges, shared, weights)
    else:
        arities = [arity for arity in (0, 1, 1, 2, 2, 2, 2, 2, 2, 3, 3, 4) if arity <= min(max_arity, count)]
        scopes = [rng.permutation(count)[: rng.choice(arities)] for _ in range(rng.integers(3 * count + 2))]
        model = mb.Model.from_factors(cardinalities, [(s, table(tuple(cardinalities[s]))) for s in scopes])
    model = dataclasses.replace(model, constant=draw(st.sampled_from([0, 0, -7, 0.1, 1e9])))
    if extras and draw(st.integers(0, 4)) == 4:
        cutoff = min(model.energy(rng.integers(model.cardinalities)) for _ in range(rng.choice([1, 50])))
        model = dataclasses.replace(model, cutoff=cutoff if math.isfinite(cutoff) else 0.0)
    if extras and draw(st.integers(0, 3)) == 3:
        seen = rng.permutation(count)[: rng.integers(count + 1)]
        model = model.given({v: rng.integers(model.cardinalities[v]) for v in seen})
    return model


@st.composite
def submodular_models(draw, max_variables=7, max_labels=2):
    """Truncated linear tables with non-negative weights: metric, and submodular when binary."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    count, labels = draw(st.integers(2, max_variables)), draw(st.integers(2, max_labels))
    scale = draw(st.sampled_from(SCALES))
    edges = [rng.permutation(count)[:2] for _ in range(rng.integers(3 * count))]
    distance = np.minimum(abs(np.subtract.outer(range(labels), range(labels))), 2)
    unary = scale * rng.normal(size=(count, labels))
    return mb.Model.from_costs(unary, edges, distance, scale * rng.random(len(edges)))


@st.composite
def constrained(draw, base):
    """A model of `base`, subject to clauses, counts, knapsacks and all-different, hard and soft."""
    model, rng = draw(base), np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    sizes, entries = model.cardinalities, model.table_entries
    is_whole, witness = (entries == np.floor(entries)).all(), rng.integers(sizes)

    def constraint(kind):
        scope = rng.permutation(len(sizes))[: rng.choice([1, 2, 2, 3, 5, 9, 9])].tolist()
        penalty = rng.choice([None, None, None, 0, 1, 3, 1e9, 2 if is_whole else 0.3])
        if kind == "different":
            return mb.AllDifferent(scope[: sizes.max(initial=0)], penalty)
        if kind == "clause":
            return mb.Linear({(v, int(rng.integers(sizes[v]))): 1 for v in scope}, lower=1, penalty=penalty)
        keys = [(v, label) for v in scope for label in range(sizes[v]) if rng.random() < 0.6]
        values = {
            "count": [1],
            "signed": range(-3, 5),
            "decimal": [0.1, 0.2, 0.3, 2.5],
            "real": rng.normal(size=3),
        }
        terms = {key: rng.choice(values[kind]) for key in keys}
        level = sum(value for (v, label), value in terms.items() if witness[v] == label)
        level += rng.choice([0, 0, 0, 0, 1, -1])
        return mb.Linear(
            terms,
            *[(level, None), (None, level), (level, level), (level - 1, level)][rng.integers(4)],
            penalty,
        )

    kinds = ["different", "clause", "clause", "count", "count", "signed", "decimal", "real"]
    return model.subject_to([constraint(kind) for kind in rng.choice(kinds, rng.integers(1, 6))])


def constrained_models():
    return constrained(
        st.one_of(models(), models(max_arity=2, max_labels=2, max_variables=8), models(max_arity=1))
    )


def constrained_penalised_models():
    return constrained(any_penalised_models())


@contextlib.contextmanager
def short_chains():
    """Within it, small models need chains of sums as large ones do."""
    with mock.patch.multiple(rewriting, SHORT=8, SHORT_PAIR=9):
        yield


def any_models():
    """A mix in which every solver finds models that it takes."""
    return st.one_of(
        models(),
        models(max_arity=4, max_variables=5, max_labels=4),
        models(max_arity=2),
        models(max_arity=2, max_labels=2, max_variables=8),
        submodular_models(),
        submodular_models(max_variables=5, max_labels=4),
    )


@st.composite
def penalised_models(draw, max_labels=3, max_arity=3):
    """Costs near 1 beside penalties of 1e3 to 1e15, which are paid, avoided, cancelled or observed away."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    count, whole, metric = draw(st.integers(2, 6)), draw(st.booleans()), draw(st.booleans())
    sizes = np.full(count, max_labels) if metric else rng.integers(2, max_labels + 1, count)
    penalty = 10.0 ** draw(st.integers(3, 15)) * (1 if whole else rng.choice([1, rng.uniform(0.5, 1)]))
    merges, scale = draw(st.booleans()), 1.0 if whole else draw(st.sampled_from([1.0, 1.0, 1e-13, 1e-6, 1e6]))

    def small(scope):
        shape = sizes[list(scope)]
        costs = rng.integers(-9, 10, shape).astype(float) if whole else rng.normal(size=shape)
        return abs(costs.flat[0]) * (1 - np.eye(max_labels)) if metric and len(scope) == 2 else costs

    def scope_of(arity):
        return tuple(rng.permutation(count)[:arity].tolist())

    largest = 2 if metric else max_arity
    scopes = [*((v,) for v in range(count)), *(scope_of(rng.integers(2, largest + 1)) for _ in range(count))]
    factors, constant = [(scope, small(scope)) for scope in scopes], 0.0
    for kind in rng.choice(["tie", "tie", "avoided", "reward", "paid", "offset"], rng.integers(1, 5)):
        u, v = scope_of(2)
        x, y = np.arange(sizes[u]), np.arange(sizes[v])
        sparse = rng.random((len(x), len(y))) < 0.3
        added = {
            "tie": [((u,), x**2), ((v,), y**2), ((u, v), -2 * np.outer(x, y))],
            "avoided": [((u, v), 1 - np.eye(max_labels) if metric else sparse)],
            "reward": [((u,), -1 * (x == 1)) if metric else ((u, v), -1 * sparse)],
            "paid": [((u,), x == 0), ((u,), x != 0)],
            "offset": [((u,), np.ones(len(x))) if rng.random() < 0.5 else ((u, v), np.ones(sparse.shape))],
        }[kind]
        constant -= penalty * (kind in ("paid", "offset")) * rng.integers(2)
        factors += [(scope, penalty * table + merges * small(scope)) for scope, table in added]
    model = mb.Model.from_factors(sizes, factors, constant=constant * scale)
    weights = np.full(model.num_factors, scale)
    model = dataclasses.replace(model, weights=weights * (1 if whole else rng.choice([1, 1, 0.3])))
    if draw(st.booleans()):
        model = model.given({v: rng.integers(sizes[v]) for v in scope_of(rng.integers(1, 3))})
    if draw(st.integers(0, 2)) == 2:
        best = oracle.optimum(model)
        margins = [-scale, 0, math.ulp(best), 0.01 * scale, scale, 10 * scale]
        model = dataclasses.replace(model, cutoff=best + draw(st.sampled_from(margins)))
    return model


def any_penalised_models():
    return st.one_of(penalised_models(), penalised_models(max_labels=2, max_arity=2))
