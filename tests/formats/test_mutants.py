"""A changed file gives an answer or one line that names it, never a crash."""

import json
import re
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from mapbench import formats
from tests.formats.samples import ALL_SAMPLES, EVERYTHING, NETWORKS, STORED, all_energies, save

SPLICES = [*'0123{}[]()|;:,."#-e= \n\r\0é', "", "-1", "64", "1e999", "1e-999", "inf", "-inf", "nan", "9" * 30]
NAMED_FILES = [
    (formats.read_evidence, 'rain = yes # seen\n"(0, 1)"=2, 7=0\n'),
    (formats.read_evidence, '{"rain": "yes", "(0, 1)": [1, "a"]}'),
    (formats.read_evidence, "1\n2 0 1 2 0\n"),
    (formats.read_query, 'rain "7"\n'),
    (formats.read_query, '["rain", [0, 1], 7]'),
    (formats.read_query, "2 2 0\n"),
]


@st.composite
def mutants(draw, text):
    tokens = re.findall(r"[\w.]+|\W", text)
    edit = st.tuples(st.integers(0, len(tokens) - 1), st.sampled_from(SPLICES) | st.sampled_from(tokens))
    for index, token in draw(st.lists(edit, min_size=1, max_size=3)):
        tokens[index] = token
    return "".join(tokens)


def outcome(reader, path, *arguments):
    """What is read, or None after a proper refusal."""
    try:
        return reader(path, *arguments)
    except mb.FormatError as error:
        refusal = str(error)
    assert re.fullmatch(rf"{re.escape(str(path))}[,:] [^\r\n]+", refusal)
    return None


@pytest.mark.parametrize("suffix", ALL_SAMPLES)
@given(data=st.data())
def test_text_formats(tmp_path_factory, suffix, data):
    path = save(tmp_path_factory.getbasetemp(), f"model.{suffix}", data.draw(mutants(ALL_SAMPLES[suffix][0])))
    assert isinstance(outcome(mb.read, path), mb.Model | None)


@pytest.mark.parametrize("suffix", NETWORKS)
@given(data=st.data())
def test_the_formats_that_pyagrum_parses(tmp_path_factory, suffix, data):
    pytest.importorskip("pyagrum")
    path = save(tmp_path_factory.getbasetemp(), f"model.{suffix}", data.draw(mutants(NETWORKS[suffix])))
    assert isinstance(outcome(mb.read, path), mb.Model | None)


@pytest.mark.parametrize(("reader", "text"), NAMED_FILES)
@given(data=st.data())
def test_evidence_and_queries(tmp_path_factory, reader, text, data):
    found = outcome(
        reader, save(tmp_path_factory.getbasetemp(), "file", data.draw(mutants(text))), EVERYTHING
    )
    assert len(set(found or [])) == len(found or [])
    for variable in found or []:
        label = found[variable] if isinstance(found, dict) else 0
        assert variable >= 0
        assert 0 <= label < EVERYTHING.cardinalities[variable]


@given(data=st.data())
def test_the_bytes_of_npz(tmp_path_factory, data):
    contents = bytearray(STORED.read_bytes())
    edits = st.lists(
        st.tuples(st.integers(0, len(contents) - 1), st.integers(0, 255)), min_size=1, max_size=3
    )
    for index, byte in data.draw(edits):
        contents[index] = byte
    if model := outcome(mb.read, save(tmp_path_factory.getbasetemp(), "model.npz", bytes(contents))):
        assert all_energies(model).tolist() == all_energies(EVERYTHING).tolist()


@given(data=st.data())
def test_the_headers_of_npz(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "model.npz"
    with zipfile.ZipFile(STORED) as stored, zipfile.ZipFile(path, "w") as archive:
        chosen = data.draw(st.sampled_from(stored.namelist()))
        for name in stored.namelist():
            contents = stored.read(name)
            if name == chosen:
                header = data.draw(mutants(contents[10:128].decode().strip())).encode() + b"\n"
                contents = contents[:8] + len(header).to_bytes(2, "little") + header + contents[128:]
            archive.writestr(name, contents)
    assert isinstance(outcome(mb.read, path), mb.Model | None)


@given(data=st.data())
def test_the_arrays_of_npz(tmp_path_factory, data):
    with np.load(STORED) as stored:
        arrays = dict(stored)
    name = data.draw(st.sampled_from(sorted(arrays)))
    array = arrays.pop(name)
    if array.dtype == np.uint8:
        text = json.dumps(json.loads(array.tobytes()))
        arrays[name] = np.frombuffer(data.draw(mutants(text)).encode(), np.uint8)
    elif data.draw(st.integers(0, 9)):
        value = data.draw(st.sampled_from([-2, -1, 0, 1, 2, 3, 2**31 - 1, 2.0**62, np.nan, np.inf, -np.inf]))
        with np.errstate(invalid="ignore"):
            array.flat[data.draw(st.integers(0, array.size - 1))] = np.array(value).astype(array.dtype)
        arrays[name] = data.draw(st.sampled_from([array, array, array, array.ravel()[1:], array[None]]))
    np.savez(path := tmp_path_factory.getbasetemp() / "model.npz", **arrays)
    if model := outcome(mb.read, path):
        assert not np.isnan(model.energy([0] * model.num_variables))
        # Building it anew puts the names through the model's own checks.
        assert mb.Model(**vars(model)).state_names == model.state_names
