"""Evidence, query and result files."""

import pytest

import mapbench as mb
from mapbench import formats
from mapbench.formats.text import source
from tests.formats.samples import UAI, save

MODEL = mb.Model.from_factors([2, 3, 2], [])


@pytest.mark.parametrize(
    ("text", "evidence"),
    [
        ("1 2 0", {2: 0}),
        ("1 1 2 0", {2: 0}),
        ("\ufeff1\r\n2\t1 2 0 1 # seen\r\n", {1: 2, 0: 1}),
        ("2 1 2 1 2", {1: 2}),
        ("0", {}),
        ("1\n0\n", {}),
        ("", {}),
    ],
)
def test_both_evidence_dialects(tmp_path, caplog, text, evidence):
    assert formats.read_evidence(save(tmp_path, "a.evid", text), MODEL) == evidence
    assert not caplog.text


@pytest.mark.parametrize("text", ["0 1", "0\n2 0\n", "0 1 2 0", "1 0", "1 1\n2 0\n", "0 x"])
def test_pairs_without_a_count_are_refused_with_the_right_form(tmp_path, text):
    with pytest.raises(mb.FormatError, match="a count and then variable-label pairs, as in '1 "):
        formats.read_evidence(save(tmp_path, "a.evid", text), MODEL)


@pytest.mark.parametrize(
    ("text", "labels", "query"),
    [
        ("MPE\n3 0 1 0\n-BEGIN-\n3 1 1 0\n", [1, 1, 0], None),
        ("MPE\n1\n3 0 1 0", [0, 1, 0], None),
        ("MPE\r\n1\r\n2 0 0\r\n-BEGIN-\r\n1\r\n2 0 1\r\n-BEGIN-\r\n1\r\n2 1 1 # -BEGIN-", [1, 1], None),
        ("MPE 1 1", [1], None),
        ("MPE 1 1 0", [0], None),
        ("MPE\n1 0\nMPE\n1 2\n", [2], None),
        ("MMAP 1 1 0", [0], [1]),
        ("MMAP\n1\n1 4 0\n-BEGIN-\n1\n1 4 1\n", [1], [4]),
    ],
)
def test_results_of_anytime_solvers(tmp_path, monkeypatch, text, labels, query):
    for chunk_bytes in (3, 1000):
        monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
        saved = formats.read_result(save(tmp_path, "out", text))
        assert (saved.assignment.tolist(), saved.query) == (labels, query)


def test_a_last_answer_that_is_cut_short_is_refused(tmp_path):
    with pytest.raises(mb.FormatError, match=r"line 4: expected a label, but the file ends"):
        formats.read_result(save(tmp_path, "out", "MPE\n3 0 1 0\n-BEGIN-\n3 1 1"))


@pytest.mark.parametrize(
    ("reader", "text", "cause"),
    [
        (formats.read_evidence, "2\n0 1", "line 2: expected 2 variable-label pairs, but the file ends"),
        (formats.read_evidence, "1\n0 1\n2 1", "line 3: expected the end of the file"),
        (formats.read_evidence, "2\n1 0 1\n1 2 1", "line 3: expected the end of the file"),
        (formats.read_evidence, "1 3 0", "a variable from 0 to 2, not '3'"),
        (formats.read_evidence, "1 0 2", "a label from 0 to 1, not '2'"),
        (formats.read_evidence, "1 0 -1", "not '-1'"),
        (formats.read_evidence, "2\n0 0\n0 1", "line 3: variable 0 is both 0 and 1"),
        (formats.read_evidence, "rain=yes", "no variable is named 'rain'; the variables are 0 to 2"),
        (formats.read_query, "2 0", "but the file ends"),
        (formats.read_query, "1 0 1", "the end of the file"),
        (formats.read_query, "2 1 1", "in the query twice"),
        (formats.read_query, "1 3", "from 0 to 2"),
    ],
)
def test_bad_evidence_and_queries(tmp_path, reader, text, cause):
    with pytest.raises(mb.FormatError, match=cause):
        reader(save(tmp_path, "file", text), MODEL)


def test_read_takes_evidence_from_a_file_or_a_mapping(tmp_path):
    path = save(tmp_path, "a.uai", UAI)
    formats.write_evidence(tmp_path / "a.evid", {1: 2, 0: 1})
    assert (tmp_path / "a.evid").read_text() == "2 1 2 0 1\n"
    for evidence in (tmp_path / "a.evid", {1: 2, 0: 1}):
        assert mb.read(path, evidence=evidence).observed.tolist() == [1, 2, -1]
    with pytest.raises(mb.InputError, match="path"):
        mb.read(path, evidence=[1, 2])


def test_a_query_keeps_its_order(tmp_path):
    assert formats.read_query(save(tmp_path, "a.query", "2 2 0\r\n"), MODEL) == [2, 0]


@pytest.mark.parametrize(
    ("labels", "query", "text"),
    [([1, 0, 2], None, "MPE\n3 1 0 2\n"), ([1, 0], [4, 2], "MMAP\n2 4 1 2 0\n"), ([], None, "MPE\n0\n")],
)
def test_results(tmp_path, labels, query, text):
    formats.write_result(tmp_path / "out", labels, query)
    assert (tmp_path / "out").read_text() == text
    saved = formats.read_result(tmp_path / "out")
    assert (saved.assignment.tolist(), saved.query) == (labels, query)


@pytest.mark.parametrize(("labels", "query"), [(None, None), ([-1], None), ([0], [1, 2]), ([0, 0], [1, 1])])
def test_bad_results_are_not_written(tmp_path, labels, query):
    with pytest.raises(mb.InputError):
        formats.write_result(tmp_path / "out", labels, query)
    assert not list(tmp_path.iterdir())
