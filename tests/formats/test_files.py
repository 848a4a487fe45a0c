"""An output is complete or untouched."""

import gzip
import io
import os

import pytest

import mapbench as mb
from mapbench.formats.text.paths import atomic_write, check_writable
from tests.formats.samples import save


def write(path, contents, interrupt=False):
    with atomic_write(path) as file:
        file.write(contents)
        if interrupt:
            raise KeyboardInterrupt


@pytest.mark.parametrize("name", ["out", "out.gz", "out.zip"])
def test_an_interrupted_write_keeps_the_old_file(tmp_path, name):
    path = save(tmp_path, name, "old")
    with pytest.raises(KeyboardInterrupt):
        write(path, b"new", interrupt=True)
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]


def test_links_and_permissions_survive(tmp_path):
    target = save(tmp_path, "target", "old")
    target.chmod(0o600)
    (tmp_path / "link").symlink_to(target)
    write(tmp_path / "link", b"new")
    assert (tmp_path / "link").is_symlink()
    assert (target.read_text(), target.stat().st_mode & 0o777) == ("new", 0o600)


def test_a_pipe_is_written_in_place(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        write(tmp_path / "pipe", b"new")
        assert reader.read() == b"new"


@pytest.mark.parametrize(("name", "unpack"), [("out", bytes), ("out.gz", gzip.decompress)])
def test_a_text_wrapper_may_close_the_file(tmp_path, name, unpack):
    with atomic_write(tmp_path / name) as file, io.TextIOWrapper(file, "utf-8") as text:
        text.write("é")
    assert unpack((tmp_path / name).read_bytes()) == "é".encode()


def test_unwritable_paths_are_reported_early(tmp_path):
    check_writable(tmp_path / "out")
    assert not list(tmp_path.iterdir())
    for path, cause in [
        (tmp_path / "no" / "out", "no folder"),
        (tmp_path, "directory"),
        (f"{tmp_path}/a/", "directory"),
    ]:
        with pytest.raises(mb.FormatError, match=cause):
            check_writable(path)
        with pytest.raises(mb.FormatError, match=cause):
            write(path, b"new")


def test_standard_output_keeps_its_place_among_other_writers(capfd):
    os.write(1, b"a")
    write("/dev/stdout", b"bcd")
    os.write(1, b"e")
    assert capfd.readouterr().out == "abcde"
