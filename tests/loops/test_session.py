import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench.kernels.cases import kept_cut
from mapbench.loops import resuming
from tests import oracle, strategies
from tests.cuts.models import flipped_submodular, noisy_grid, truncated
from tests.loops.fresh import KINDS, POTTS, assert_as_fresh, assert_proved, costs, rebuilt


class Twin:
    """Makes random edits to a session, and keeps its own account of them."""

    def __init__(self, model, rng, solver="auto"):
        self.session, self.base, self.rng = mb.Session(model, solver), model, rng
        self.unary, self.weights, self.observed = {}, model.weights.copy(), model.observed.copy()

    def edit(self, kind, most=3):
        rng, sizes = self.rng, self.base.cardinalities
        variables = (
            rng.integers(len(sizes), size=rng.integers(1, most + 1)) if len(sizes) else np.zeros(0, int)
        )
        edges = np.flatnonzero(np.diff(self.base.scope_start) > 1)
        match rng.integers(3):
            case 0:
                rows = costs(rng, kind, (len(variables), sizes.max(initial=0)))
                self.session.set_unary(variables, rows)
                self.unary |= dict(zip(variables.tolist(), rows, strict=True))
            case 1 if len(edges):
                chosen = rng.choice(edges, most)
                self.weights[chosen] = weights = abs(costs(rng, kind, most)).clip(1e-20, 1e14) + (
                    kind == "whole"
                )
                self.session.set_weights(chosen, weights)
            case _:
                labels = np.where(rng.random(len(variables)) < 0.6, -1, rng.integers(sizes[variables]))
                self.session.set_evidence(variables, labels)
                self.observed[variables] = labels

    def model(self):
        return rebuilt(
            dataclasses.replace(self.base, weights=self.weights), self.unary, observed=self.observed
        )


@given(
    model=st.one_of(strategies.any_models(), strategies.any_penalised_models()),
    seed=st.integers(0, 2**32 - 1),
    kinds=st.lists(st.sampled_from(KINDS), min_size=3, max_size=4),
)
def test_any_edits_of_any_model(model, seed, kinds):
    twin = Twin(model, np.random.default_rng(seed))
    for kind in kinds:
        result = twin.session.solve()
        assert_proved(twin.model(), result)
        twin.edit(kind)
    oracle.assert_honest(twin.model(), twin.session.solve())
    assert oracle.exact_totals(twin.session.model) == oracle.exact_totals(twin.model())


@given(
    seed=st.integers(0, 2**32 - 1),
    scales=st.sampled_from([[1.0], [1.0], [1e-9, 1e12]]),
    forbidden=st.sampled_from([0, 0, 0.1]),
    kinds=st.lists(st.sampled_from(KINDS), min_size=5, max_size=8),
)
def test_any_edits_of_a_cut(seed, scales, forbidden, kinds):
    rng = np.random.default_rng(seed)
    twin = Twin(flipped_submodular(rng, scales, forbidden), rng, "mincut")
    for kind in kinds:
        assert_proved(twin.model(), twin.session.solve())
        twin.edit(kind)


@pytest.mark.parametrize("kind", ["whole", "real"])
def test_thousands_of_edits_neither_drift_nor_load_again(kind, monkeypatch):
    rng = np.random.default_rng(0)
    twin = Twin(mb.Model.from_grid(costs(rng, kind, (9, 9, 2)), POTTS), rng)
    first = twin.session.solve()
    as_it_was = first.assignment.copy()
    monkeypatch.setattr(kept_cut, "load", lambda *_: pytest.fail("the flow was not kept"))
    for step in range(2000):
        twin.edit(kind, most=8)
        result = twin.session.solve()
        assert result.details == {"reused": "flow"}
        if step % 10 == 0:
            assert_as_fresh(twin.model() if step % 200 == 0 else twin.session.model, result, "mincut")
    assert np.array_equal(first.assignment, as_it_was)


@pytest.mark.parametrize("hard", [1e9, 1e15, np.inf])
def test_a_hard_stroke_leaves_no_trace(hard, monkeypatch):
    model = noisy_grid(np.random.default_rng(0), 20, POTTS)
    session, stroke = mb.Session(model), np.eye(20, dtype=bool)
    before = session.solve()
    monkeypatch.setattr(kept_cut, "load", lambda *_: pytest.fail("the flow was not kept"))
    session.set_unary(stroke, [hard, 0])
    assert session.solve().to_grid()[stroke].all()
    session.set_unary(stroke, model.table_entries[:800].reshape(20, 20, 2)[stroke])
    after = session.solve()
    assert (after.status, after.energy, after.to_dict()) == ("optimal", before.energy, before.to_dict())


def test_a_flow_that_ran_out_of_time_goes_on_after_edits(monkeypatch):
    monkeypatch.setattr(resuming, "_FLOW_SLICE", 30)
    rng = np.random.default_rng(0)
    twin = Twin(noisy_grid(rng, 16, POTTS), rng)
    for _ in range(10):
        for _ in range(3):
            twin.edit("real", most=60)
            hurried = twin.session.solve(time_limit=0)
        result = twin.session.solve()
        assert hurried.lower_bound <= result.energy <= hurried.energy
        assert_as_fresh(twin.session.model, result, "mincut")


@pytest.mark.parametrize("solver", ["trws", "auto"])
def test_messages_are_kept(solver):
    model = noisy_grid(np.random.default_rng(1), 16, truncated(5, 4), smoothness=0.4)
    session = mb.Session(model, solver)
    assert session.solve().status == "optimal"
    session.set_unary([3], [0.1, 0.2, 0.3, 0.4, 0.5])
    session.set_evidence([0], 2)
    result, cold = session.solve(), mb.solve(session.model, "trws")
    assert_as_fresh(session.model, result, "trws")
    assert result.details["iterations"] < cold.details["iterations"]
    session.set_unary(range(256), np.zeros(5))
    assert session.solve(time_limit=0).lower_bound <= session.solve().energy == 0


def test_names_constraints_and_certificates():
    names = {"variable_names": "abc", "state_names": [["x", "y", "z"]] * 3}
    model = mb.Model.from_grid(np.zeros((3, 3)), 1 - np.eye(3), **names).subject_to([mb.AllDifferent([0, 2])])
    session = mb.Session(model)
    session.set_evidence({"a": "z", "c": "z"})
    assert session.solve().status == "infeasible"
    session.set_evidence({"c": None})
    session.set_unary([1, 2], [0, 5, 5])
    result = session.solve(certificate=True)
    assert (result.to_dict(), result.energy) == ({"a": "z", "b": "x", "c": "x"}, 1)
    assert mb.verify(session.model, result.certificate).status == "optimal"


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        ("set_unary", ([0, -1], np.ones((2, 2))), "no variable -1"),
        ("set_unary", ([0, 1], np.ones((2, 3))), r"shape \(2, 2\)"),
        ("set_unary", ([0, 1], [[1, 2], [np.nan, 0]]), "nan"),
        ("set_unary", ([[0, 1]], [1, 2]), "ravel_multi_index"),
        ("set_unary", (np.ones(3, bool), [1, 2]), r"mask must have shape \(2, 2\)"),
        ("set_weights", ([0], 2), r"edge e is factor n \+ e"),
        ("set_weights", ([4, 5], [2, 0]), "must be positive"),
        ("set_evidence", ([0, 1], [1, 2]), "labels 0 to 1, not 2"),
    ],
)
def test_a_refused_edit_changes_nothing(edit, arguments, message):
    model = mb.Model.from_grid(np.arange(8).reshape(2, 2, 2) % 3, [[0, 1], [np.inf, 0]])
    session = mb.Session(model)
    with pytest.raises(mb.InputError, match=message):
        getattr(session, edit)(*arguments)
    session.set_evidence([], [])
    assert oracle.exact_totals(session.model) == oracle.exact_totals(model)
    assert_proved(model, session.solve())
