"""A bad file gets one line with its name, the place and the cause."""

import gzip
import re
import tracemalloc
import zipfile

import pytest

import mapbench as mb
from mapbench.formats import limits
from mapbench.formats.text import source
from tests.formats.samples import SAMPLES, UAI, load, save

FAULTS = [
    ("uai", "MARKOV", "MARKOF", 1, "expected MARKOV or BAYES, not 'MARKOF'"),
    ("uai", "2 3 1", "2 0 1", 3, "a number of labels from 1"),
    ("uai", "2 3 1", "2 2.5 1", 3, "not '2.5'"),
    ("uai", "2 1 0", "2 1 3", 6, "a variable from 0 to 2, not '3'"),
    ("uai", "2 1 0", "2 1 1", 6, "factor 1 repeats a variable"),
    ("uai", "2 1 0", "-2 1 0", 6, "the scope of factor 1"),
    ("uai", "\n6\n", "\n5\n", 11, "expected 6, the size of table 1"),
    ("uai", "2.5", "2,5", 12, "'2,5' has a comma"),
    ("uai", "2.5", "-2.5", 12, "not negative"),
    ("uai", "2.5", "-1e-400", 12, "not negative"),
    ("uai", "2.5", "inf", 12, "finite"),
    ("uai", "2.5", "nan", 12, "table 1 of 3, not 'nan'"),
    ("uai", "\n1 3\n", "\n1\n\n", 16, "table 2 of 3, but the file ends"),
    ("uai", "\n1 3\n", "\n1 3\n7", 17, "the end of the file after 3 tables"),
    ("uai", "MARKOV\n3", "MARKOV\n99999999999", 2, "from 0 to 200,000,000"),
    ("uai", "2 3 1", "90000 90000 1", 6, "more than the limit"),
    ("lg", "-800", "-1e400", 8, "within float64's range"),
    ("lg", "-inf", "inf", 10, "a log-potential"),
    ("mc", "2 3 -2", "2 0 -2", 3, "a node from 1 to 3, not '0'"),
    ("mc", "1.5", "1,5", 2, "has a comma"),
    ("mc", "1.5", "1e999", 2, "a finite weight"),
    ("mc", "3 3", "3 4", 4, "4 edges"),
    ("mc", "3 3", "3 2", 4, "the end of the file after 2 edges"),
    ("wcsp", "\n1 5", "\n1 -5", 9, "a cost from 0"),
    ("wcsp", "\n1 5", "\n1 0.5", 9, "a cost from 0"),
    ("wcsp", "\n1 5", "\n2 5", 9, "a label from 0 to 1"),
    ("wcsp", "\n1 5", "\n1", 9, "but the file ends"),
    ("wcsp", "1 1 20", "0 1 20", 5, "listed again"),
    ("wcsp", "2 2 -1", "2 2 -2", 7, "an earlier shared table"),
    ("wcsp", "2 1 2 2 -1", "1 1 2 -1", 7, "does not fit this scope"),
    ("wcsp", "\n1 5", "\n1 1e-400", 9, "a whole number"),
    ("mc", "1.5", "1e-400", 2, "within float64's range"),
    ("lg", "-800", "1e-400", 8, "within float64's range"),
    ("cfn", "[1.5, 3]", "[1.5, 1e-400]", 7, "within float64's range"),
    ("cfn", '"lo", "hi"]', '"lo", /* or */ "hi"]', 3, "no /* comments"),
    ("bif", "0.9, 0.1", "7, 0.3", 14, "row (no) of the table of 'grass' sums to 7.3, not 1"),
    ("bif", "0.9, 0.1", "0, 0", 14, "sums to 0, not 1"),
    ("bif", "0.75, 0.25", "0.5, 0.4", 10, "the table of 'rain' sums to 0.9"),
    ("bif", "( rain ) {\n  table", "( rain | grass ) {\n  default", 3, "cycle 'rain' -> 'grass' -> 'rain'"),
    ("bif", "| rain", "| grass", 12, "repeats a variable"),
    ("bif", "(yes)", "default 1 0; property a = b\n (yes)", 14, "';' after the property"),
    ("wcsp", "2 2 -1", "2 -1 salldiff var 1", 7, "of the kind 'salldiff'"),
    ("wcsp", "\n2 2 2", "\n90000 90000 2", 4, "more than the limit"),
    ("cfn", "<10.00", "10.00", 2, "a bound such as"),
    ("cfn", '"y": 2', '"x": 2', 3, "declared twice"),
    ("cfn", '"y": 2', '"y": 900000000', 6, "more than the limit"),
    ("cfn", '"y": 2', '"y": 3', 5, "does not fit this scope"),
    ("cfn", '["y", "x"]', '["y", "z"]', 5, "a variable, not '\"z\"'"),
    ("cfn", '"costs": "g"', '"costs": "k"', 5, "'k' must name one function"),
    ("cfn", '"costs": "g"', '"type": "sgcc", "params": {}', 5, "of the type 'sgcc'"),
    ("cfn", "[1.5, 3]", "[1,5, 3]", 7, "needs 2 numbers, not 3; write decimals with a point"),
    ("cfn", "[1.5, 3]", "[1.5,\n-inf]", 8, "or inf to forbid"),
    ("cfn", "[1.5, 3]", "[1.5, 1e400]", 7, "within float64's range"),
    ("cfn", "}\n}\n}", "}\n}", 8, "but the file ends"),
    ("bif", "[ 2 ] { no", "[ 3 ] { no", 4, "'3' states are declared, and 2 are listed"),
    ("bif", "no, yes", "no, no", 4, "'no' is listed twice"),
    ("bif", "0.75, 0.25", "0,75, 0,25", 10, "write decimals with a point"),
    ("bif", "0.9, 0.1", "0.9, -0.1", 14, "not negative, not '-0.1'"),
    ("bif", "(no)", "(yes)", 14, "this row twice"),
    ("bif", "(no)", "(0)", 14, "a state of 'rain'"),
    ("bif", "(no) 0.9, 0.1;", "", 12, "has no row (no)"),
    ("bif", "| rain", "| snow", 12, "a declared variable"),
    ("bif", "probability ( rain ) {\n  table 0.75, 0.25;\n}", "", 3, "'rain' has no probability table"),
]


@pytest.mark.parametrize(("suffix", "old", "new", "line", "cause"), FAULTS)
def test_faults_name_the_file_the_line_and_the_cause(tmp_path, monkeypatch, suffix, old, new, line, cause):
    text = SAMPLES[suffix][0].replace(old, new, 1)
    for line_end, chunk_bytes in (("\n", source.CHUNK_BYTES), ("\r\n", 5)):
        monkeypatch.setattr(source, "CHUNK_BYTES", chunk_bytes)
        with pytest.raises(mb.FormatError, match=rf"model\.{suffix}, line {line}: .*{re.escape(cause)}"):
            load(tmp_path, suffix, text.replace("\n", line_end))


@pytest.mark.parametrize("suffix", SAMPLES)
def test_every_truncation_between_tokens_is_refused(tmp_path, suffix):
    text = SAMPLES[suffix][0].rstrip()
    for gap in re.finditer(r"^|\s+", text):
        with pytest.raises(mb.FormatError, match=r", line \d+: "):
            load(tmp_path, suffix, text[: gap.start()])


@pytest.mark.parametrize(
    ("suffix", "contents", "cause"),
    [
        ("uai", UAI.encode("utf-16"), "not UTF-8"),
        ("uai", gzip.compress(UAI.encode()), "give a compressed file its suffix"),
        ("bif", "variable é".encode("latin-1"), "line 1: this is not UTF-8"),
        ("uai.gz", gzip.compress(UAI.encode())[:-9], "cannot unpack"),
        *[(f"uai.{packed}", UAI.encode(), "cannot unpack") for packed in ("gz", "bz2", "xz", "zip")],
    ],
    ids=range(8),
)
def test_files_that_are_not_text(tmp_path, suffix, contents, cause):
    with pytest.raises(mb.FormatError, match=cause):
        load(tmp_path, suffix, contents)


def test_missing_files_folders_and_crowded_archives(tmp_path):
    (tmp_path / "folder.uai").mkdir()
    with zipfile.ZipFile(tmp_path / "two.uai.zip", "w") as archive:
        archive.writestr("a", UAI)
        archive.writestr("b", UAI)
    for name, cause in (("no.uai", "No such file"), ("folder.uai", "directory"), ("two.uai.zip", "not 2")):
        with pytest.raises(mb.FormatError, match=f"{name}: .*{cause}"):
            mb.read(tmp_path / name)


def peak_bytes_of_refusal(path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(mb.FormatError, match=cause):
            mb.read(path)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_promises_allocate_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 1 << 16)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1 << 23)
    with zipfile.ZipFile(tmp_path / "big.uai.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a", b" " * (1 << 24))
    load(tmp_path, "uai", UAI)
    for path, cause in [
        (tmp_path / "big.uai.zip", "more than the limit"),
        (save(tmp_path, "a.uai.gz", gzip.compress(b" " * (1 << 24))), "more than the limit"),
        (save(tmp_path, "b.uai.gz", gzip.compress(UAI.encode() + b"0 " * (1 << 21))), "the end of the file"),
        (save(tmp_path, "c.uai", "MARKOV 150000000 2 2"), "the file ends"),
        (save(tmp_path, "d.uai", "MARKOV 1 2 900000000 1 0"), "the file ends"),
        (save(tmp_path, "e.uai", "MARKOV 2 30000 30000 1 2 0 1 900000000 1"), "the file ends"),
        (save(tmp_path, "f.mc", "150000000 900000000 1 2 1"), "the file ends"),
        (save(tmp_path, "g.wcsp", "g 1 2 900000000 9 2 1 0 0 900000000"), "limit of 260"),
    ]:
        assert peak_bytes_of_refusal(path, cause) < 4e6


@pytest.mark.parametrize("packed", ["gz", "bz2", "xz", "zip"])
def test_damaged_archives_give_the_model_or_an_error(tmp_path, packed):
    path = tmp_path / f"model.mc.{packed}"
    mb.write(load(tmp_path, "mc", SAMPLES["mc"][0]), path)
    sound = path.read_bytes()
    for index in range(len(sound)):
        path.write_bytes(sound[:index] + bytes([sound[index] ^ 0x81]) + sound[index + 1 :])
        try:
            weights = mb.read(path).weights.tolist()
        except mb.FormatError:
            continue
        assert weights == [1.5, -2, 4]
