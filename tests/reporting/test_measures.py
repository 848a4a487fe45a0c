"""Each measure against values worked out on paper."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mapbench.records.record import NoResult
from mapbench.reporting.comparison.content import curves, league_tables, per_instance
from mapbench.reporting.comparison.content.outline import outline
from mapbench.reporting.comparison.measures import duels
from mapbench.reporting.comparison.measures.ranking import mean_and_margin
from mapbench.reporting.comparison.measures.reference import score
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from tests.reporting.campaigns import INF, campaign, published, random_records, run


def judged(*records):
    return Comparison(campaign(*records))


def standings(*records):
    return {standing.solver: standing for _, standing in judged(*records).overall}


def test_the_score_falls_by_a_quarter_for_each_decade_of_gap():
    gaps = np.array([0, 1e-4, 1e-3, 1e-2, 0.1, 1])
    assert score(gaps) == pytest.approx([100, 92.474, 73.965, 49.892, 24.990, 0], abs=1e-3)


def test_the_measures_of_one_run():
    # The reference is 100 above the floor, so 200 has a gap of 1/2, and 125 of 1/5.
    trace = [(0.05, 200, 0), (1, 125, 50), (4, 100, 90), (6, 100, 100), (7, 100, 100)]
    found = standings(run("x", trace), run("y", [(2, 125, 75)]))
    x, y = found["x"], found["y"]
    assert [
        x["score_at_thousandth"],
        x["score_at_hundredth"],
        x["score_at_tenth"],
        x["score"],
    ] == pytest.approx([0, 7.5246, 17.4688, 100], abs=1e-3)
    assert (x["best"], x["reached"], x["proved"], x["gap"], x["bound_gap"]) == (1, 1, 1, 0, 0)
    assert [x["time_to_target"], x["time_to_proof"]] == pytest.approx([4, 6])
    assert x["primal_integral"] == pytest.approx((0.05 + 0.95 / 2 + 3 / 5) / 10)
    assert (y["best"], y["reached"], y["proved"], y["gap"], y["bound_gap"]) == (0, 0, 0, 0.2, 0.25)
    assert y["time_to_target"] == pytest.approx(20)
    assert y["primal_integral"] == pytest.approx((2 + 8 / 5) / 10)


def test_times_have_a_geometric_mean_and_counts_are_averaged_over_seeds():
    x = standings(
        run("x", [(5, 100, 0)]),
        run("x", [(1, 101, 0)], seed=1),
        run("x", [(1e-6, 7, 0)], instance="b"),
        run("x", [(0.1, 7, 0)], instance="b", seed=1),
    )["x"]
    assert x["best"] == 1.5
    assert x["time_to_target"] == pytest.approx((5 * 20 * 0.001 * 0.1) ** 0.25)


@pytest.mark.parametrize(
    ("limit", "seconds", "counts"), [(10, 10.5, True), (10, 10.6, False), (1, 1.2, True), (1, 1.21, False)]
)
def test_only_what_comes_within_the_limit_and_its_slack_counts(limit, seconds, counts):
    x = standings(run("x", [(0.5, 125, 0), (seconds, 100, 100)], time_limit=limit))["x"]
    assert (x["reached"], x["proved"], x["gap"]) == ((1, 1, 0) if counts else (0, 0, 0.2))
    assert x["primal_integral"] == pytest.approx((0.5 + (limit - 0.5) / 5) / limit)


def test_without_a_limit_the_longest_run_is_the_horizon():
    found = standings(run("x", [(8, 100, 0)], time_limit=INF), run("y", [(2, 200, 0)], time_limit=INF))
    assert found["y"]["primal_integral"] == (2 + 6 / 2) / 8
    assert found["y"]["time_to_target"] == pytest.approx(16)


def test_a_refuted_proof_never_counts_but_its_energy_does():
    comparison = judged(run("liar", [(1, 125, 125)]), run("x", [(2, 100, 0)]))
    liar = comparison.overall[1][1]
    assert (liar.solver, liar["proved"], liar.failed, liar["gap"], liar["bound_gap"]) == (
        "liar",
        0,
        1,
        0.2,
        1,
    )
    assert comparison.contests[0].reference.standing == "best known"


def test_a_trace_cannot_claim_more_than_the_result():
    found = standings(run("x", [(1, 100, 100), (2, 125, 0)]), run("y", [(3, 100, 0)]))
    assert (found["x"]["reached"], found["x"]["primal_integral"]) == (0, pytest.approx((1 + 9 / 5) / 10))


def test_a_specialist_is_judged_where_it_applies_and_cannot_win_by_skipping():
    records = [
        *(run("cut", [(0.01, 100, 100)]), run("any", [(1, 101, 0)]), run("frail", [(1, 100, 0)])),
        run("absent", NoResult.NOT_INSTALLED),
        run("cut", NoResult.UNSUPPORTED, instance="b"),
        run("any", [(1, 5, 0)], instance="b"),
        run("frail", NoResult.CRASHED, instance="b"),
    ]
    comparison, found = judged(*records), standings(*records)
    assert comparison.ranked == ["any", "cut", "frail"]
    summary = {s.solver: (s.taken, s.failed, s["score"], s["score_where_taken"]) for s in found.values()}
    assert (summary["cut"], summary["frail"]) == ((1, 0, 50, 100), (2, 1, 50, 50))
    met, wins, _ = comparison.duels
    assert (met["cut", "any"], wins["cut", "any"], wins["any", "cut"]) == (1, 1, 0)
    assert (met["frail", "any"], wins["frail", "any"], wins["any", "frail"]) == (2, 1, 1)
    assert [[c.name for c in duels.losses(comparison.contests, s)] for s in comparison.ranked] == [
        ["a"],
        [],
        ["b"],
    ]
    table = league_tables.standings("", comparison.overall, 2)
    gaps = [row[table.header.index("Gap")] for row in table.cells]
    assert [(cell.text, cell.strong) for cell in gaps] == [("0.5%", True), ("0%", False), ("50%", False)]


def test_ties_go_to_proofs_then_speed_and_equals_share_a_place():
    traces = {"slow": (3, 9, 0), "twin": (3, 9, 0), "quick": (1, 9, 0), "prover": (5, 9, 9)}
    comparison = judged(*(run(solver, [row]) for solver, row in traces.items()))
    places = [(place, standing.solver) for place, standing in comparison.overall]
    assert places == [(1, "prover"), (2, "quick"), (3, "slow"), (3, "twin")]
    assert not comparison.duels.on_energy
    assert set(comparison.duels.on_speed) == {("quick", "slow"), ("quick", "twin"), ("quick", "prover")}


def test_a_hopeless_solver_changes_no_other_score():
    good = [run("x", [(1, 100, 0)]), run("y", [(1, 101, 0)])]
    alone, crowded = standings(*good), standings(*good, run("z", [(1, 1e9, 0)]))
    assert [crowded[s][m] for s in "xy" for m in ("score", "gap")] == [
        alone[s][m] for s in "xy" for m in ("score", "gap")
    ]


def test_on_the_floor_a_miss_still_beats_no_answer():
    found = standings(run("x", [(1, 2, 0), (2, 0, 0)]), run("y", [(1, 6, 0)]), run("z", [(1, INF, 0)]))
    assert [found[solver]["gap"] for solver in "xyz"] == [0, 0.75, 1]


def test_where_nothing_is_feasible_the_proof_is_the_answer():
    records = [run("x", [(2, INF, INF)]), run("y", [(1, INF, 5)])]
    found = standings(*records)
    assert [(s["score"], s["best"], s["proved"]) for s in found.values()] == [(100, 1, 1), (0, 0, 0)]
    assert judged(*records).contests[0].reference.standing == "proved infeasible"
    assert judged(records[1]).contests[0].reference.standing == "no answer"


@pytest.mark.parametrize(
    ("known", "bound", "expected"),
    [
        (None, 0, (100, "best known", "found here: x", "")),
        (None, 100, (100, "proved optimal", "x", "")),
        (published(90), 0, (90, "best known", "published: Smith 2020", "not reached")),
        (published(90, proved=True), 0, (90, "proved optimal", "Smith 2020", "not reached")),
        (published(99.9, 0.12), 0, (100, "best known", "published: Smith 2020", "matched")),
        (published(100.1, 0.12, True), 100, (100, "proved optimal", "x, Smith 2020", "matched")),
        (published(101, 0.12), 0, (100, "best known", "found here: x", "beaten")),
        (published(101, proved=True), 0, (100, "best known", "found here: x", "beaten")),
        (published(90), 100, (90, "best known", "published: Smith 2020", "not reached")),
    ],
)
def test_references(known, bound, expected):
    comparison = judged(
        run("x", [(1, 100, bound)], reference=known), run("y", [(1, 100.01, 0)], reference=known)
    )
    (contest,), (x, y) = comparison.contests, (standing for _, standing in comparison.overall)
    reference = contest.reference
    assert (
        reference.energy,
        reference.standing,
        per_instance.authority(contest),
        reference.against_published,
    ) == expected
    assert (x["best"], x["reached"], y["best"], y["reached"]) == (1, reference.energy == 100, 0, 0)


def test_intervals_are_over_seeds_and_not_over_instances():
    one, other = np.array([[1.0], [2], [3]]), np.array([[101.0], [102], [103]])
    # Student's quantiles are 4.3027 with 2 degrees of freedom and 2.7764 with 4.
    assert np.ravel(mean_and_margin([one])) == pytest.approx([2, 4.3027 / math.sqrt(3)], rel=1e-4)
    assert np.ravel(mean_and_margin([one, other])) == pytest.approx([52, 2.7764 / math.sqrt(6)], rel=1e-4)
    assert np.ravel(mean_and_margin([np.ones((3, 1))])).tolist() == [1, 0]
    assert math.isnan(mean_and_margin([one, other[:1]])[1][0])


def test_profiles_and_scaling():
    times = {"a": (1, 4), "b": (6, 2), "c": (3, None)}
    comparison = judged(
        *(
            run(solver, [(seconds or 1, 100 if seconds else 125, 0)], instance=name, variables=10 ** (k + 1))
            for k, (name, pair) in enumerate(times.items())
            for solver, seconds in zip("xy", pair, strict=True)
        )
    )
    contests, styles = comparison.contests, outline(comparison).styles
    target, proof, energy, _ = curves.profiles(contests, styles)
    steps = [list(zip(line.x[:2], 3 * line.y[:2], strict=True)) for line in (*target.lines, energy.lines[1])]
    assert steps == [[(1, 2), (3, 3)], [(1, 1), (4, 2)], [(0, 2), (0.2, 3)]]
    assert not proof.lines
    lines = curves.scaling("grid", contests, styles)[0].lines
    assert [line.y.tolist() for line in lines] == [[1, 6, 3], [4, 2, INF]]
    assert [line.y[-1] for line in curves.progress(contests, styles)[0].lines] == pytest.approx(
        [100, 72.49], abs=0.01
    )


def transformed(record, scale, offset):
    def moved(energy):
        return scale * energy + offset

    changed = {field: moved(record[field]) for field in ("energy", "lower_bound", "floor")}
    changed["trace"] = [[t, moved(energy), moved(bound)] for t, energy, bound in record.get("trace", [])]
    if known := record["reference"]:
        changed["reference"] = known | {
            "energy": moved(known["energy"]),
            "tolerance": scale * known["tolerance"],
        }
    return record | changed


_CHANGES = st.tuples(st.sampled_from([2.0**-10, 1, 3, 1e4]), st.sampled_from([0, -1000, -(10**6), 10**9]))


@given(st.integers(0, 10**6), st.fixed_dictionaries(dict.fromkeys("abc", _CHANGES)))
def test_no_offset_or_scale_of_an_instance_changes_a_measure(seed, changes):
    records = random_records(seed, "wxyz", "abc", 2)
    before, after = judged(*records), judged(*(transformed(r, *changes[r["instance"]]) for r in records))
    assert before.duels == after.duels
    for (place, one), (same_place, other) in zip(before.overall, after.overall, strict=True):
        assert (place, one.solver) == (same_place, other.solver)
        np.testing.assert_allclose([*one.estimates.values()], [*other.estimates.values()], 1e-7, 1e-9)
