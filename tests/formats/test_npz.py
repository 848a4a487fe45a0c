"""Our own format keeps everything, and trusts nothing."""

import dataclasses
import io
import math
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from tests import strategies
from tests.formats.samples import EVERYTHING, STORED, all_energies, load


def assert_same(first, second):
    for name, value in vars(first).items():
        other = getattr(second, name)
        if isinstance(value, np.ndarray):
            assert (value.dtype, value.tobytes(), other.flags.writeable) == (
                other.dtype,
                other.tobytes(),
                False,
            )
        else:
            assert repr(value) == repr(other)


def changed(folder, **changes):
    with np.load(STORED) as stored:
        np.savez(
            folder / "changed.npz", **{k: v for k, v in (dict(stored) | changes).items() if v is not None}
        )
    return folder / "changed.npz"


def text(json):
    return np.frombuffer(json.encode(), np.uint8)


def test_a_stored_version_1_file_still_opens():
    model = mb.read(STORED)
    assert_same(EVERYTHING, model)
    assert all_energies(model).tolist() == [math.inf] * 4 + [-8.75, -5.75, math.inf, 4.75]


@given(model=strategies.any_models())
def test_any_model_comes_back_bit_for_bit(tmp_path_factory, model):
    mb.write(model, path := tmp_path_factory.getbasetemp() / "model.npz")
    assert_same(model, mb.read(path))


NAMES = st.recursive(
    st.text(st.characters(), max_size=3)
    | st.integers()
    | st.floats(allow_nan=False)
    | st.booleans()
    | st.none(),
    lambda inner: st.lists(inner, max_size=3).map(tuple),
    max_leaves=5,
)


@given(named=st.dictionaries(NAMES, st.lists(NAMES, min_size=1, max_size=3, unique=True), max_size=4))
def test_names_keep_their_types(tmp_path_factory, named):
    sizes = [len(states) for states in named.values()]
    model = mb.Model.from_factors(sizes, [], variable_names=list(named), state_names=list(named.values()))
    mb.write(model, path := tmp_path_factory.getbasetemp() / "model.npz")
    assert_same(model, mb.read(path))


def test_equal_lists_of_states_are_stored_once_unless_their_types_differ(tmp_path):
    model = mb.Model.from_factors([2] * 4, [], state_names=[[0, 1], [False, True]] * 2)
    mb.write(model, tmp_path / "a.npz")
    assert_same(model, copy := mb.read(tmp_path / "a.npz"))
    assert copy.state_names[0] is copy.state_names[2]


def test_numpy_names_become_plain_and_other_objects_are_left_out(tmp_path, caplog):
    mb.write(dataclasses.replace(EVERYTHING, variable_names=np.arange(3) + 5), tmp_path / "a.npz")
    assert (mb.read(tmp_path / "a.npz").variable_names, caplog.text) == ((5, 6, 7), "")
    mb.write(dataclasses.replace(EVERYTHING, variable_names=[1, 2, frozenset()]), tmp_path / "a.npz")
    assert mb.read(tmp_path / "a.npz").variable_names is None
    assert "the type frozenset" in caplog.text


@pytest.mark.parametrize("suffix", ["NPZ", "npz.gz", "npz.bz2", "npz.xz", "npz.zip"])
def test_compressed_files_are_the_same_each_time(tmp_path, suffix):
    mb.write(EVERYTHING, path := tmp_path / f"a.{suffix}")
    first = path.read_bytes()
    assert_same(EVERYTHING, mb.read(path))
    mb.write(mb.read(path), path)
    assert path.read_bytes() == first


def test_numpys_own_compression(tmp_path):
    with np.load(STORED) as stored:
        np.savez_compressed(tmp_path / "a.npz", **stored)
    assert_same(EVERYTHING, mb.read(tmp_path / "a.npz"))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (
            {"format_version": 3, "weights": None, "novelty": 1},
            "is 3, and this mapbench reads 1 to 2; it needs a newer",
        ),
        ({"format_version": None}, "not a model that mapbench saved"),
        ({"weights": None}, "'weights' is missing"),
        ({"colour": 1}, "'colour' is no part"),
        ({"weights": np.ones(4)}, "'weights' needs 3 values, not 4"),
        ({"weights": np.array([print] * 3)}, r"of the type <f8, not \|O"),
        ({"cutoff": np.ones(2)}, "must be one value"),
        ({"scope_variables": np.int32([0, 0, 1, 3, 1])}, "names variable 3"),
        ({"variable_values": text("[1, 1, 2, 3]")}, "3 distinct names"),
        ({"variable_values": text("[" * 10**5)}, "not hold a list of 3 names"),
        ({"variable_values": text("[[], 1, 2, 3]")}, "not hold a list of 3 names"),
        ({"variable_codes": np.int32([0, 1, -(2**31)])}, "not hold a list of 3 names"),
        ({"variable_codes": np.int32([0, 1, *[-2] * 10**5, 2])}, "not hold a list of 3 names"),
        ({"state_list_index": np.int32([0, -1, 2])}, "a tuple of names"),
        ({"state_values": text("[0, 0, 0, 0, 0, 0, 0]")}, "a distinct name"),
        ({"state_codes": None}, "come together"),
    ],
)
def test_bad_arrays(tmp_path, changes, cause):
    with pytest.raises(mb.FormatError, match=rf"changed\.npz: .*{cause}"):
        mb.read(changed(tmp_path, **changes))


@pytest.mark.parametrize(("length", "cause"), [(10**12, "more than the limit"), (10**8, "but holds 0 bytes")])
def test_a_header_that_promises_too_much(tmp_path, length, cause):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (length,)})
    with zipfile.ZipFile(path := changed(tmp_path, table_entries=None), "a") as archive:
        archive.writestr("table_entries.npy", header.getvalue())
    with pytest.raises(mb.FormatError, match=cause):
        mb.read(path)


def test_other_files_and_truncations(tmp_path):
    whole = STORED.read_bytes()
    for contents in [b"MARKOV 0 0", *(whole[:end] for end in range(0, len(whole), 97))]:
        with pytest.raises(mb.FormatError, match=r"not a whole \.npz file"):
            load(tmp_path, "npz", contents)


def test_evidence_that_contradicts_the_files_own(tmp_path):
    (tmp_path / "seen").write_text("rain=no")
    with pytest.raises(mb.FormatError, match=r"seen: with the evidence that .* holds, .* both 1 and 0"):
        mb.read(STORED, evidence=tmp_path / "seen")
