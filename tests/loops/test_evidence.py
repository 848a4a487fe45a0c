import csv
import io

import numpy as np
import pandas as pd
import pytest

import mapbench as mb
from mapbench import cli

STATES = [["true", "false"], ["0.5", "1", "02"], ["=low", "None", "sévère"]]
MODEL = mb.Model.from_factors(
    [2, 3, 3],
    [((0, 1), [[0, 1, np.inf], [3, 2, 1]]), ((1, 2), 1 - np.eye(3))],
    variable_names=["Smoker", "Dose", "@Pain"],
    state_names=STATES,
)
CLEAN = "id,Smoker,Dose,@Pain\nA,false,,\nB,true,02,\nC,,1,sévère\nD,,,None\n"
LABELS = [[1, 2, 2], [-1, -1, -1], [0, 1, 2], [0, 0, 1]]


def solved(tmp_path, text, **keywords):
    (tmp_path / "cases.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return mb.solve_batch(MODEL, evidence=tmp_path / "cases.csv", **keywords)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(";1;", ";1,0;"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , ").replace("Smoker", "smoker"),
        CLEAN.replace("false", "FALSE").replace("02", "2").replace(",1,", ",1.0,"),
        CLEAN.replace("A,false,,", "A,false").replace("D,,,", "D,NA,?,"),
        "Ward 3,,,\n,,,\n" + CLEAN.replace("\n", ",,\n").replace("C,", "\nC,") + ",,,\n\n",
        CLEAN.replace("id", "Patient"),
        CLEAN.replace("id", ""),
        'Dose,"@Pain",Smoker,Visit ID\n,,"false",A\n02,,true,B\n1,sévère,,C\n,None,,D',
    ],
)
def test_a_file_as_spreadsheets_save_it(tmp_path, text):
    batch = solved(tmp_path, text)
    assert batch.energies.tolist() == [1, np.inf, 2, 1]
    assert batch.assignments[:3].tolist() == LABELS[:3]
    assert batch.assignments[3, 2] == 1
    assert list(batch.ids.values) == list("ABCD")


@pytest.mark.parametrize("text", ["Smoker,Dose\nfalse,\n,\nfalse,\n", "Smoker\nfalse\n\nfalse\n\n"])
def test_without_ids_a_row_of_gaps_is_a_case(tmp_path, text):
    assert solved(tmp_path, text).energies.tolist() == [1, 0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("02", "3"), "line 3: variable 'Dose' has no state '3'"),
        (CLEAN.replace("Dose", "Dos"), "column 3: no variable is named 'Dos'"),
        ("Smokr,Dose\nx,1\n", "column 1: no variable is named 'Smokr'"),
        ("Tobacco,Dose\ntrue,1\n", "column 1: no variable is named 'Tobacco'"),
        ("true,1\nfalse,1\n", "no variable is named"),
        ("Tobacco,Dose\ntrue,1\nfalse,1\nNA,1\n", "column 1: no variable is named 'Tobacco'"),
        ("0,Dose\n1,1\n0,1\n", "column 1: no variable is named '0'"),
        ("Smoker = true\nDose = 1\n", "column 1: no variable is named"),
        ("Dose,Dose\n1,1\n", "two columns"),
        ("Smoker,Dose\ntrue,0,5\n", "line 2: it has more cells"),
        ('Smoker,Dose\n"true,1\nfalse,1\n', "quote"),
        (CLEAN.encode("cp1252"), "line 4: this is not UTF-8"),
        ("\n", "empty"),
    ],
)
def test_what_could_be_misread_is_an_error(tmp_path, text, message):
    with pytest.raises(mb.FormatError, match=message):
        solved(tmp_path, text)


def test_any_column_can_be_named_as_the_ids_or_skipped(tmp_path):
    batch = solved(
        tmp_path, "Dose,Bed,Notes,Smoker\n1,007,x,false\n", id_column="Bed", skip_columns=["Notes", "Smoker"]
    )
    assert (batch.ids, batch.assignments.tolist()) == (("Bed", ["007"]), [[0, 1, 1]])


def test_a_frame_as_pandas_reads_it_and_a_list_of_dicts():
    frame = pd.read_csv(io.StringIO(CLEAN), index_col="id").drop(columns="@Pain")
    answers = mb.solve_batch(MODEL, evidence=frame).to_frame()
    assert answers.index.equals(frame.index)
    assert answers["status"].tolist() == ["optimal", "infeasible", "optimal", "optimal"]
    assert answers["Dose"].fillna("").tolist() == ["02", "", "1", "0.5"]
    rows = [{"Smoker": "false"}, {"Smoker": True, "Dose": 2}, {"Dose": "1", "@Pain": "sévère"}]
    assert mb.solve_batch(MODEL, evidence=rows).assignments.tolist() == LABELS[:3]


def test_the_command_writes_text_as_text(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    mb.write(MODEL, "model.npz")
    (tmp_path / "cases.csv").write_text(
        'id,Smoker,Dose\n=1+1,true,\n"a\r,b",true,02\n-3,false,\n', newline=""
    )
    assert cli.run(["solve", "model.npz", "--cases", "cases.csv", "--output", "answers.csv"]) == 0
    assert capsys.readouterr().out == "3 cases, 2 optimal, 1 infeasible\n"
    with open("answers.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    assert [row[:3] + row[4:] for row in rows] == [
        ["id", "status", "energy", "Smoker", "Dose", "'@Pain"],
        ["'=1+1", "optimal", "0.0", "true", "0.5", "'=low"],
        ["a\r,b", "infeasible", "inf", "", "", ""],
        ["-3", "optimal", "1.0", "false", "02", "sévère"],
    ]
    assert cli.run(["solve", "model.npz", "--cases", "cases.csv", "--output", "cases.csv"]) == 2
    assert cli.run(["solve", "model.npz", "--cases", "cases.csv", "--json"]) == 2
