"""`validate MODEL...` and `sweep`."""

import itertools
import math
import re

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import mapbench as mb
from mapbench import cli, theory
from mapbench.solvers.local.loc_search import LocSearch
from mapbench.studies import sweep
from mapbench.studies.starts import uniformly_random
from mapbench.studies.validate import models
from tests import oracle
from tests.studies.faults import plant

PATH = mb.generate("path", "planted", n=2000)
GRID = mb.generate("grid", "potts", shape=(3, 3), labels=3)


def verdicts(report):
    return [finding.verdict for finding in report.findings]


def test_the_properties_hold_where_trivial_answers_miss_the_guarantee():
    report = sweep(PATH, phi=0.02, K=[2, 16])
    assert (verdicts(report), report.failures) == (["holds"] * 4, [])
    assert report.points["vacuous"].tolist() == ["yes: random, constant and single-site meet it", "no"]
    assert report.points["guarantee"][1] == theory.expected_gap(PATH, 0.02, 16).given_covered / 1999
    assert report.points["paper_guarantee"].isna().all()
    assert report.models[["rho", "proved"]].to_numpy().tolist() == [[1, True]]


def test_radii_of_1_fail_the_guarantee_and_the_boundary(monkeypatch):
    plant(monkeypatch, lambda centres, radii: (centres, np.ones_like(radii)))
    report = sweep(PATH, phi=0.005, K=64)
    assert (verdicts(report)[2:], len(report.failures)) == (["fails", "fails"], 2)


def test_a_step_that_loses_in_secret_is_caught(monkeypatch):
    advance = LocSearch.advance

    def careless(self, *arguments):
        gains = advance(self, *arguments)
        self.state.labels[::5] = 0
        return gains

    monkeypatch.setattr(LocSearch, "advance", careless)
    assert verdicts(sweep(PATH, phi=0.3, K=3, runs=1))[0] == "fails"


def test_errors_with_evidence_are_those_of_brute_force():
    model = GRID.given({4: 2})
    energies = [energy for energy in oracle.energies(model).values() if energy < math.inf]
    best = theory.shift(model) - min(energies)
    runs = [
        mb.solve(model, "loc", phi=0.9, K=2, seed=seed, start=uniformly_random(model, seed))
        for seed in range(4)
    ]
    constant = min(model.energy([label] * 4 + [2] + [label] * 4) for label in range(3))
    expected = np.array([np.mean([run.energy for run in runs]), np.mean(energies), constant]) - min(energies)
    point = sweep(model, phi=0.9, K=2, runs=4).points.iloc[0]
    assert point[["mean_error", "random_error", "constant_error"]].tolist() == pytest.approx(expected / best)


def test_the_command_takes_evidence(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    mb.write(GRID, "m.npz")
    (tmp_path / "seen.evid").write_text("1 4 2\n")
    assert cli.run(["validate", "m.npz", "--evidence", "seen.evid", "--quick", "--K", "2", "--out", "."]) == 0
    assert pd.read_csv("models.csv")["upper"][0] == pytest.approx(
        oracle.optimum(GRID.given({4: 2})), rel=1e-5
    )


def test_awkward_models_are_swept_and_say_why_no_guarantee_applies(tmp_path):
    triples = mb.Model.from_factors(
        [2] * 4, [((0, 1, 2), np.arange(8.0).reshape(2, 2, 2)), ((2, 3), np.eye(2))]
    )
    awkward = {
        "an edge has a forbidden entry": mb.generate("grid", "hardcore", shape=(4, 4)),
        "the model is infeasible": mb.generate("path", "random", n=3, forbidden=1, feasible=False),
        "a factor has more than two variables": triples,
        "balls too wide were shrunk": mb.generate(nx.complete_graph(22), "potts"),
        "one $node^$": mb.generate("path", n=1),
        "many labels": mb.generate("path", "potts", n=5, labels=300),
        "pieces": mb.generate(nx.disjoint_union_all([nx.path_graph(3)] * 30), "planted"),
    }
    report = sweep(awkward, phi=0.1, K=2, runs=2, time_limit=20)
    points = report.points.set_index("instance")
    assert report.failures == []
    assert points["note"].tolist() == [*list(awkward)[:4], "", "", ""]
    assert points["guarantee"].notna().tolist() == [False] * 4 + [True] * 3
    assert points["mean_error"].isna().tolist() == [name == "the model is infeasible" for name in awkward]
    assert points["vacuous"]["pieces"].startswith("yes: large ball")
    report.write(str(tmp_path))
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "README.md").read_text("utf-8"))


def test_without_a_proof_the_true_error_is_bracketed(monkeypatch):
    model = mb.generate("grid", "gaussian", shape=(8, 8))
    exact = sweep(model, phi=0.5, K=2, runs=3).points.iloc[0]
    job = models.sweeps.Job
    monkeypatch.setattr(models.sweeps, "Job", lambda instance, _: job(instance, "lp"))
    report = sweep(model, phi=0.5, K=2, runs=3)
    point = report.points.iloc[0]
    assert point["least_error"] <= exact["mean_error"] < point["mean_error"]
    assert point["guarantee"] >= exact["guarantee"]
    assert "not proved" in report.introduction


def test_a_setting_that_meets_the_time_limit_is_not_repeated_or_given_a_guarantee():
    point = sweep(PATH, phi=0.01, K=64, time_limit=1e-6).points.iloc[0]
    assert (point["runs"], math.isnan(point["guarantee"])) == (1, True)
    assert "time limit" in point["note"]


def test_the_command_sweeps_files_of_one_name_and_a_suite(tmp_path):
    for folder in "ab":
        (tmp_path / folder).mkdir()
        mb.write(GRID, tmp_path / folder / "model.npz")
    (tmp_path / "suite.toml").write_text('[[instance]]\nname = "ring"\nfamily = "cycle"\n')
    sources = [str(tmp_path / name) for name in ("a/model.npz", "b/model.npz", "suite.toml")]
    options = [
        "--phi",
        "0.3, 0.05",
        "--K",
        "2,3,2",
        "--runs",
        "2",
        "--jobs",
        "1",
        "--out",
        str(tmp_path / "out"),
    ]
    assert cli.run(["validate", *sources, *options]) == 0
    rows = pd.read_csv(tmp_path / "out" / "sweep.csv")
    assert rows["instance"].nunique() == 3
    assert list(zip(rows["phi"], rows["K"], strict=True)) == 3 * list(itertools.product([0.05, 0.3], [2, 3]))
    assert rows["mean_error"].between(0, 1).all()
    assert not any(str(tmp_path).encode() in path.read_bytes() for path in (tmp_path / "out").iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("m.npz --phi 0", "phi must be above 0"),
        ("m.npz --phi 0.1,1.5", "phi must be at most 1"),
        ("m.npz --phi nan", "phi must be"),
        ("m.npz --K 2.5", "K must be"),
        ("m.npz --K 0", "K must be at least 1"),
        ("m.npz --runs 0", "runs must be at least 1"),
        ("m.npz --runs 999999", "more than the limit"),
        ("m.npz --time-limit -1", "time_limit must be above 0"),
        ("m.npz --out mine", "mapbench did not write this file"),
        ("main --evidence m.evid", "one model file"),
        ("missing.uai", "missing.uai"),
        ("--K 3", "--K needs a model"),
    ],
)
def test_a_bad_request_is_one_line_before_any_run(monkeypatch, tmp_path, capsys, arguments, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delattr(models.sweeps, "experiment")
    mb.write(GRID, "m.npz")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "sweep.csv").write_text("my own")
    assert cli.run(["validate", "--jobs", "1", *arguments.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("given", "settings"), [("m.uai", {}), ([], {}), (GRID, {"phi": []}), (GRID, {"k": 2})]
)
def test_a_bad_call_is_refused(given, settings):
    with pytest.raises(mb.InputError):
        sweep(given, **settings)
