import base64
import json
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import pytest

import mapbench as mb
from mapbench.result import StopReason
from mapbench.solvers.base import Solver
from tests.bench.helpers import (
    NETWORK,
    OUT,
    SLOW_SUITE,
    assert_each_run_recorded_once,
    is_gone,
    results,
    saved_lines,
    started,
    wait_for,
)


def poor_solver(called, claims_proof):
    @dataclass(frozen=True, kw_only=True)
    class Poor(Solver):
        name = called

        def search(self, run):
            run.offer([0, 0])
            if claims_proof:
                run.prove_best()
            return StopReason.COMPLETED

    return Poor


def test_the_main_job(run):
    assert "All checks passed" in run("bench").out
    records = results()
    assert list(records)[:7] == ["instance", "solver", "seed", "energy", "lower_bound", "status", "seconds"]
    assert records.instance.nunique() >= 9
    assert (records[records.solver.isin(["milp", "cpsat"])].status == "optimal").all()


@pytest.mark.parametrize(("claims", "fault"), [(True, "gives the bound"), (False, "exact solvers disagree")])
def test_the_main_job_fails_when_an_exact_solver_is_wrong(run, register, claims, fault):
    register(poor_solver("cpsat", claims))
    out, err = run("bench net.uai", status=1)
    assert fault in err
    assert "1.02165125" in out


def test_a_false_proof_is_flagged_and_fails_the_command(run, register):
    register(poor_solver("liar", claims_proof=True))
    for command in ("bench net.uai --solver liar --solver elimination", "report mapbench-results"):
        assert "liar (optimal) gives the bound 3.21887582487, but elimination" in run(command, status=1).err
        assert results().refuted.notna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("reference", "fault"),
    [
        ("energy = 1.0217, tolerance = 0.001, proved = true", None),
        ("energy = 2", None),
        ("energy = 2, proved = true", "the suite calls 2 optimal"),
        ("energy = 1", "the suite's reference is 1"),
    ],
)
def test_references_are_checked_too(run, reference, fault):
    Path("s.toml").write_text(f'[[instance]]\nfile = "net.uai"\nreference = {{ {reference} }}')
    printed = run("bench s.toml --solver brute-force", status=int(bool(fault)))
    assert fault in printed.err if fault else "All checks passed" in printed.out


def test_names_of_files_stay_text(run):
    Path("=A1|*.uai").write_text(NETWORK)
    run("bench =A1|*.uai net.uai --solver loc --solver mincut --jobs 2 --out here")
    records = results(Path("here"))
    assert records.instance.tolist() == ["'=A1|*"] * 2 + ["net"] * 2
    assert records.status.tolist() == ["optimal", "unsupported"] * 2
    assert r"=A1\|\*" in Path("here/report.md").read_text()


def test_a_record_lets_a_reader_check_it(run):
    run("bench net.uai --solver elimination --seed 7 --threads 1")
    (record,) = map(json.loads, saved_lines())
    labels = np.frombuffer(zlib.decompress(base64.b64decode(record["assignment"])), np.uint8)
    assert mb.read("net.uai").energy(labels) == record["energy"] == record["trace"][-1][1]
    assert (record["seed"], record["threads"], record["format_version"]) == (7, 1, 1)
    assert len(record["instance_hash"]) == 64
    assert record["versions"]["numpy"] == np.__version__
    assert record["hardware"]["cores"] == psutil.cpu_count()


def test_only_what_changed_is_run_again(run):
    def new_runs(options="", arguments=""):
        Path("s.toml").write_text(
            'instance = [{ file = "net.uai" }, { family = "path", parameters = { n = 4 } }]\n'
            f'solver = [{{ name = "icm" }}, {{ name = "annealing", options = {{ {options} }} }}]'
        )
        before = saved_lines()
        run(f"bench s.toml {arguments}")
        assert saved_lines()[: len(before)] == before
        assert len(results()) == 4
        return [(r["instance"], r["solver"]) for r in map(json.loads, saved_lines()[len(before) :])]

    assert len(new_runs()) == 4
    assert new_runs() == []
    assert new_runs("sweeps = 7") == [("net", "annealing"), ("path-ising-0", "annealing")]
    Path("net.uai").write_text(NETWORK.replace(" ", "\r\n"))
    assert new_runs() == []
    Path("net.uai").write_text(NETWORK.replace("0.7", "0.75"))
    assert new_runs() == [("net", "icm"), ("net", "annealing")]
    assert len(new_runs(arguments="--time-limit 5")) == 4


def test_rerun_replaces_the_records(run):
    run("bench net.uai --solver icm")
    (first,) = saved_lines()
    run("bench net.uai --solver icm --rerun")
    (second,) = saved_lines()
    assert first != second


def test_a_killed_campaign_resumes_and_records_each_run_once(run):
    run("generate grid --potential gaussian --seed 1 --output glass.uai")
    Path("slow.toml").write_text(SLOW_SUITE)
    with started("mapbench", "bench", "slow.toml", "--jobs", "2") as campaign:
        wait_for(lambda: len(saved_lines()) >= 2, campaign)
        assert "another campaign" in run("bench slow.toml", status=2).err
        workers = psutil.Process(campaign.pid).children()
    assert len(workers) == 2
    wait_for(lambda: all(map(is_gone, workers)))
    kept = saved_lines()[:5]
    # As if the kill had come in the middle of a write.
    (OUT / "runs.jsonl").write_text("\n".join(kept) + '\n{"format_version":1,"instance":"gl')
    assert f"only {len(kept)} of 8 runs" in run("report mapbench-results", status=1).err
    run("bench slow.toml")
    assert saved_lines()[: len(kept)] == kept
    assert_each_run_recorded_once(8)


def test_a_folder_of_format_version_1_still_gives_its_report(run):
    shutil.copytree(Path(__file__).parent / "data/campaign.v1", OUT)
    run("report mapbench-results")
    assert results().status.tolist() == ["optimal", "unsupported", "infeasible", "infeasible"]
    assert results().lower_bound.tolist()[1:] == [-np.inf, np.inf, np.inf]
