import json
from pathlib import Path

import pytest

import mapbench as mb
from mapbench import cli, formats

PRINTER = str(Path(__file__).parents[2] / "instances/examples/printer.bif")


def test_text_json_and_files_agree(tmp_path, capsys):
    wanted = mb.best_k(mb.read(PRINTER).given_names({"Page": "none"}), 3, min_distance=2)
    line = ["solve", PRINTER, "--observe", "Page=none", "--best", "3", "--min-distance", "2"]
    assert cli.run([*line, "--output", str(tmp_path / "best.mpe")]) == 0
    _, *rows, _ = [row.split() for row in capsys.readouterr().out.splitlines()]
    assert [float(row[2]) for row in rows] == pytest.approx([result.energy for result in wanted])
    assert set(rows[1][4:]) == {
        f"{v}={s}" for v, s in wanted[1].to_dict().items() - wanted[0].to_dict().items()
    }
    assert formats.read_result(tmp_path / "best.mpe").assignment.tolist() == wanted[0].assignment.tolist()
    assert (tmp_path / "best.mpe").read_text().count("-BEGIN-") == 2

    assert cli.run([*line, "--json", "--output", str(tmp_path / "best.json")]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed == json.loads((tmp_path / "best.json").read_text())
    assert [one["assignment"] for one in printed["results"]] == [one.assignment.tolist() for one in wanted]


@pytest.mark.parametrize(
    ("table", "count", "ending"), [("1 0 1", 2, "No further"), ("0 0 0", 0, "No assignment is")]
)
def test_all_optimal_ones(table, count, ending, tmp_path, capsys):
    (tmp_path / "m.uai").write_text(f"MARKOV 1 3 1 1 0 3 {table}")
    assert cli.run(["solve", str(tmp_path / "m.uai"), "--best", "all"]) == 0
    printed = capsys.readouterr().out
    assert printed.count("optimal") == count
    assert ending in printed


@pytest.mark.parametrize("options", ["--best 0", "--best x", "--min-distance 2", "--best 2 --solver loc"])
def test_bad_options(options, capsys):
    assert cli.run(["solve", PRINTER, *options.split()]) == 2
    assert "--best" in capsys.readouterr().err
