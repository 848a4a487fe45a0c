import dataclasses
import math
import re

import numpy as np
import pandas as pd
import pytest

from mapbench import cli
from mapbench.errors import OptionError
from mapbench.solvers.exact.elimination import Elimination
from mapbench.studies import reproduce
from mapbench.studies.reproduce import figure3, fit, readings, table
from mapbench.studies.reproduce.readings import READINGS, Reading

TINY = reproduce.Plan(trials=2, table_grids=((10, 10),), figure_grids=((10, 10),), alphas=(4,))


@pytest.fixture
def command(monkeypatch, tmp_path):
    monkeypatch.setattr(reproduce, "QUICK", TINY)
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: cli.run(["reproduce", "--quick", *arguments])


def test_the_report_is_whole_and_repeatable_and_a_misfit_is_no_failure(
    command, monkeypatch, tmp_path, capsys
):
    monkeypatch.setitem(fit.PRINTED, "10×10", (1e6, 1e6, 1e6))
    assert (command(), command("--out", "again")) == (0, 0)
    assert "under any reading: not reproduced" in capsys.readouterr().out
    folder = tmp_path / "mapbench-results" / "reproduce-quick"
    linked = set(re.findall(r"\]\((.+?)\)", (folder / "README.md").read_text("utf-8")))
    assert linked < {path.name for path in folder.glob("[!.]*")} == set(reproduce.FILES)
    for path in folder.iterdir():
        assert path.read_bytes() == (tmp_path / "again" / path.name).read_bytes()


def test_a_wrong_optimum_fails_the_command(command, monkeypatch, capsys):
    def pretend(self, run, calibrated=False):
        run.offer(np.arange(run.graph.num_variables) == 0)
        run.prove_best()

    monkeypatch.setattr(Elimination, "solve_tree", pretend)
    assert command() == 1
    assert "elimination (optimal) gives the bound" in capsys.readouterr().err


@pytest.mark.parametrize("arguments", [("--jobs", "0"), ("--out", "file")])
def test_bad_input_is_one_line_before_any_work(command, monkeypatch, tmp_path, capsys, arguments):
    (tmp_path / "file").touch()
    monkeypatch.delattr(reproduce, "study")
    assert command(*arguments) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_the_full_plan_is_the_papers():
    jobs = [job for job in figure3.jobs(dataclasses.replace(reproduce.FULL, trials=2)) if job.start]
    assert reproduce.FULL.trials == 100
    assert {job.tags["alpha"] for job in jobs} == {2.0**power for power in range(-3, 7)}
    assert {(job.tags["grid"], job.solver.iterations) for job in jobs} == {("10×10", 1843), ("100×10", 27632)}


def test_figure_3_is_also_run_on_spins_with_the_same_draws():
    bits, spins = (
        job.instance.load()
        for job in figure3.jobs(TINY)
        if job.solver == "elimination" and job.instance.seed % 2
    )
    assert np.array_equal(bits.weights, spins.weights)
    assert spins.table(0).tolist() == [-bits.table(0)[1], bits.table(0)[1]]


@pytest.mark.parametrize("change", [{"trials": 1}, {"alphas": ()}, {"figure_grids": ((7, 7),)}])
def test_a_bad_plan_is_refused(change):
    with pytest.raises(OptionError, match=next(iter(change))):
        dataclasses.replace(TINY, **change)


def test_readings_set_the_solver():
    def solver(r, **choices):
        return readings.solver(Reading(**choices).procedure(r), 100)

    assert [solver(r, region="side 2r−1").square for r in (1, 2, 3)] == [1, 3, 5]
    assert solver(3, region="ball d < r").radius == (3,)
    assert solver(2, border="wrapped").border == "wrapped"
    assert solver(2, log_base="10").iterations == 800
    assert len({(reading.region, reading.variation) for reading in READINGS}) == len(READINGS)


def made_up_cells(offsets, trials=100):
    """Means that lie `offsets[r - 1]` from the printed ones, with a deviation of about 0.01."""
    row_of = {reading.procedure(r).name: r - 1 for r in (1, 2, 3) for reading in READINGS}
    rows = [
        (name, "10×10", fit.PRINTED["10×10"][row] + offsets[row] + 0.01 * (-1) ** trial, 0.1)
        for name, row in row_of.items()
        for trial in range(trials)
    ]
    return fit.cells(pd.DataFrame(rows, columns=["procedure", "grid", "error", "largest_share"]))


def test_z_allows_for_the_papers_sampling_error():
    assert made_up_cells((0.01, 0, 0))["z"][0] == pytest.approx(math.sqrt(0.99 * 50))


@pytest.mark.parametrize(
    ("offsets", "trials", "verdicts"),
    [
        ((0, 0, 0), 100, ["reproduced", "reproduced"]),
        ((0, 0, 0), 4, ["not ruled out", "not ruled out"]),
        ((0.1, 0, 0), 100, ["not reproduced", "partly reproduced"]),
        ((0.1, 0.1, 0.1), 100, ["not reproduced", "not reproduced"]),
    ],
)
def test_the_verdicts_on_the_table_follow_the_data(offsets, trials, verdicts):
    cells = made_up_cells(offsets, trials)
    assert [finding.verdict for finding in table.findings(cells, fit.by_reading(cells))] == verdicts


@pytest.mark.parametrize(
    ("errors", "verdicts"),
    [
        ((0.2, 0.02, 0.002, 0), ["reproduced", "consistent", "reproduced"]),
        ((0.05, 0.02, 0.02, 0), ["partly shown", "ours are smaller", "not reproduced"]),
        ((0.1, 0.3, 0.002, 0), ["contradicted", "ours are larger", "reproduced"]),
    ],
)
def test_the_verdicts_on_figure_3_follow_the_data(errors, verdicts):
    runs = pd.DataFrame({"procedure": [one.name for one in figure3.PROCEDURES] * 2, "error": errors * 2})
    runs = runs.assign(grid="10×10", alpha=1, shifted_error=0, random_error=0.9, largest_share=0.1)
    assert [finding.verdict for finding in figure3.findings(figure3.summary(runs))] == verdicts
