"""OpenGM's HDF5 files, written here as its serialisers lay them out."""

import gzip
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mapbench as mb
from tests.formats.samples import all_energies, load
from tests.formats.test_mutants import outcome

h5py = pytest.importorskip("h5py")

SIZES = [3, 4, 2, 3]
# OpenGM's cases for four labels: bit k says that the k-th of these pairs is equal.
PAIRS = [(0, 1), (0, 2), (1, 2), (0, 3), (1, 3), (2, 3)]
CASES = [0, 1, 2, 4, 7, 8, 12, 16, 18, 25, 32, 33, 42, 52, 63]
# A type, a scope, the function's indices and values, and what it gives.
FUNCTIONS = [
    (16000, [0, 1, 2], [3, 3, 4, 2], range(24), lambda a, b, c: a + 3 * b + 12 * c),
    (16000, [], [0], [7], lambda: 7),
    (16001, [1, 2], [2, 4, 2, 2, 1, 6], [9, 2, 3], lambda a, b: {(1, 0): 2, (2, 1): 3}.get((a, b), 9)),
    (16002, [0, 1], [3, 4], [1.5], lambda a, b: 1.5 * abs(a - b)),
    (16003, [0, 1], [3, 4], [2, 0.1], lambda a, b: 0.1 * min(abs(a - b), 2)),
    (16004, [1, 3], [4, 3], [3], lambda a, b: 3 * (a - b) ** 2),
    (16005, [0, 1], [3, 4], [5, 2], lambda a, b: 2 * min((a - b) ** 2, 5)),
    (16006, [0, 1], [3, 4], [1, 6], lambda a, b: 1 if a == b else 6),
    (16006, [0, 3], [3, 3], [0, 0.3], lambda a, b: 0.3 * (a != b)),
    (16007, [0, 1, 2], [3, 3, 4, 2], [2, 0], lambda a, b, c: 2 * (a == b == c)),
    (16008, [2, 3], [2, 2, 3], [4], lambda a, b: 4),
    (16009, [1], [], [1, 2, 4, 8], lambda a: 2**a),
    (
        16011,
        [0, 1, 2, 3],
        [4, *SIZES],
        range(1, 16),
        lambda *x: 1 + CASES.index(sum((x[i] == x[j]) << k for k, (i, j) in enumerate(PAIRS))),
    ),
]


def arrays_of(functions):
    kinds = [16020, *dict.fromkeys(kind for kind, *_ in functions)]
    counts, arrays = dict.fromkeys(kinds, 0), {"numbers-of-states": SIZES, "factors": []}
    for kind, scope, indices, values, _ in functions:
        arrays["factors"] += [counts[kind], kinds.index(kind), len(scope), *scope]
        arrays.setdefault(f"function-id-{kind}/indices", []).extend(indices)
        arrays.setdefault(f"function-id-{kind}/values", []).extend(values)
        counts[kind] += 1
    arrays["header"] = [2, 0, len(SIZES), len(functions), len(kinds), *np.ravel(list(counts.items())), 1]
    return {name: np.array(numbers, "f8" if "values" in name else "u8") for name, numbers in arrays.items()}


def saved(folder, arrays, group="gm"):
    with h5py.File(folder / "model.h5", "w") as file:
        for name, array in arrays.items():
            file[f"{group}/{name}"] = array
    return folder / "model.h5"


def values_of(functions):
    return np.array(
        [[f(*(x[v] for v in scope)) for _, scope, _, _, f in functions] for x in np.ndindex(*SIZES)]
    )


@pytest.mark.parametrize("functions", [FUNCTIONS, *([function] for function in FUNCTIONS)])
def test_each_type_in_sums_and_products(tmp_path, functions):
    path, values = saved(tmp_path, arrays_of(functions), "any name"), values_of(functions)
    assert all_energies(mb.read(path)).tolist() == list(map(math.fsum, values))
    assert np.exp(-all_energies(mb.read(path, format="opengm_product"))) == pytest.approx(values.prod(axis=1))


def test_tables_are_shared_by_factors_and_by_multiples(tmp_path):
    arrays = arrays_of([(16006, [0, 3], [3, 3], [0, weight], None) for weight in (2, -0.1, 5)])
    arrays["factors"][5] = 0
    model = load(tmp_path, "h5.gz", gzip.compress(saved(tmp_path, arrays).read_bytes()))
    assert (len(model.table_entries), model.weights.tolist()) == (9, [2, 2, 5])


def test_nothing_outside_the_file_is_read_and_nothing_unstored_is_allocated(tmp_path):
    arrays, name = arrays_of(FUNCTIONS[:1]), "gm/function-id-16000/values"
    other = saved(tmp_path, arrays).rename(tmp_path / "other.h5")
    (tmp_path / "raw").write_bytes(arrays.pop(name[3:]).tobytes())
    layout = h5py.VirtualLayout((24,), "f8")
    layout[:] = h5py.VirtualSource(other, name, (24,))
    for make, cause in [
        (lambda file: file.__setitem__(name, h5py.ExternalLink(other, name)), "not followed"),
        (lambda file: file.create_dataset(name, (24,), "f8", external=tmp_path / "raw"), "not followed"),
        (lambda file: file.create_virtual_dataset(name, layout), "not followed"),
        (lambda file: file.create_dataset(name, (10**11,), "f8", chunks=(99,)), "more than the limit"),
        (lambda file: file.create_dataset(name, data=np.zeros(24), compression="lzf"), "plain or deflated"),
    ]:
        with h5py.File(path := saved(tmp_path, arrays), "a") as file:
            make(file)
        with pytest.raises(mb.FormatError, match=cause):
            mb.read(path)


def test_faults(tmp_path):
    huge = arrays_of([(16007, [0, 1, 2], [3, *[10**6] * 3], [0, 1], None)])
    for arrays, cause in [
        (arrays_of([(16065, [0], [3], [1], None)]), "the type 16065"),
        (arrays_of([(16006, [0, 1], [4, 3], [0, 1], None)]), "does not fit"),
        (huge | {"numbers-of-states": [10**6] * 4}, "more than the limit"),
        ({"weights": [1.0]}, "one OpenGM model"),
    ]:
        with pytest.raises(mb.FormatError, match=cause):
            mb.read(saved(tmp_path, arrays))
    with pytest.raises(mb.FormatError, match="not a whole HDF5 file"):
        load(tmp_path, "h5", saved(tmp_path, huge).read_bytes()[:999])


@given(data=st.data())
def test_changed_arrays(tmp_path_factory, data):
    arrays = arrays_of(data.draw(st.lists(st.sampled_from(FUNCTIONS), min_size=1, max_size=2)))
    name = data.draw(st.sampled_from([name for name in arrays if len(arrays[name])]))
    value = data.draw(
        st.sampled_from([-1, 0, 1, 2, 3, 5, 65, 16001, 2**40, 2.0**62, np.nan, np.inf, -np.inf])
    )
    array = arrays[name]
    with np.errstate(invalid="ignore"):
        array[data.draw(st.integers(0, len(array) - 1))] = np.array(value).astype(array.dtype)
    arrays[name] = data.draw(st.sampled_from([array, array, array, array[1:], array[None]]))
    if model := outcome(mb.read, saved(tmp_path_factory.getbasetemp(), arrays)):
        assert not np.isnan(model.energy([0] * model.num_variables))
