"""The cache of compiled kernels, where files are damaged, folders refuse them and processes race."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import platformdirs
import pytest

from mapbench.kernels.factor_graph import cheapest_labels
from mapbench.kernels.support import cache
from mapbench.kernels.support.jit import kernel


def was_loaded(dtype=np.float64):
    """Call a kernel as a new process would, check its answer, and say whether it came from the cache."""
    fresh, labels = kernel(cheapest_labels.py_func), np.zeros(2, np.int32)
    fresh(np.array([0, 2, 5]), np.array([2, 1, 3, 4, -1], dtype), labels)
    assert labels.tolist() == [1, 2]
    return bool(fresh.stats.cache_hits)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folders", lambda: [tmp_path])
    assert not was_loaded()
    return tmp_path


def test_a_damaged_file_is_compiled_again_and_replaced(folder):
    (path,) = folder.iterdir()
    whole = path.read_bytes()
    flipped = whole[:-500] + bytes([whole[-500] ^ 1]) + whole[-499:]
    for damaged in (b"", whole[: len(whole) // 2], flipped):
        path.write_bytes(damaged)
        assert [was_loaded(), was_loaded()] == [False, True]


def test_code_for_other_types_or_sources_is_never_loaded(folder, monkeypatch):
    (first,) = folder.iterdir()
    assert not was_loaded(np.int8)
    (second,) = set(folder.iterdir()) - {first}
    first.write_bytes(second.read_bytes())
    assert not was_loaded()
    monkeypatch.setattr(cache, "source_digest", lambda _: "edited")
    assert not was_loaded()
    assert set(folder.iterdir()) == {first, second}


def test_a_full_disk_leaves_no_file(tmp_path, monkeypatch, caplog):
    def write_half(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "cache_folders", lambda: [tmp_path])
    monkeypatch.setattr(Path, "write_bytes", write_half)
    cache._warn_of_no_cache.cache_clear()
    assert not was_loaded()
    assert not list(tmp_path.iterdir())
    assert "NUMBA_CACHE_DIR" in caplog.text


@pytest.mark.parametrize(
    ("home", "is_cached"), [("home", True), ("package/__pycache__", False), (None, False)]
)
def test_a_read_only_installation(tmp_path, monkeypatch, home, is_cached):
    # A file in a folder's place refuses root too.
    (tmp_path / "package").mkdir()
    (tmp_path / "package/__pycache__").touch()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cache.config, "CACHE_DIR", "")
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "package/support/cache.py"))
    monkeypatch.setattr(cache, "source_digest", lambda _: "installed")
    monkeypatch.setattr(
        platformdirs, "user_cache_path", lambda _: tmp_path / home if home else Path("~/.cache")
    )
    assert [was_loaded(), was_loaded()] == [False, is_cached]
    assert len(list(tmp_path.rglob("*.kernel"))) == is_cached


def test_a_cache_that_came_with_the_installation_is_read(folder, monkeypatch):
    monkeypatch.setattr(cache, "_stored", lambda *_: pytest.fail("nothing needs saving"))
    assert was_loaded()


def test_processes_that_compile_at_once_each_leave_their_own_code(tmp_path, monkeypatch):
    code = "import sys; from tests.faults.test_cache import was_loaded; [*map(was_loaded, sys.argv[1:])]"
    types = ["f8", "f4", "i1", "i8"]
    settings = {"env": os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, "cwd": Path(__file__).parents[2]}
    racers = [subprocess.Popen([sys.executable, "-c", code, *types[::step]], **settings) for step in (1, -1)]
    assert [racer.wait() for racer in racers] == [0, 0]
    monkeypatch.setattr(cache, "cache_folders", lambda: [tmp_path / "mapbench"])
    assert all(map(was_loaded, types))
    assert len(list((tmp_path / "mapbench").iterdir())) == len(types)
