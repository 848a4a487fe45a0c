"""CFN's plain tables are read in bulk, which must change neither the model nor any message."""

import numpy as np
import pytest

import mapbench as mb
from mapbench.formats.cfn import functions

TEXT = """{"problem": {"name": "p", "mustbe": ">-50.0"}, "variables": {"a": 2, "b": ["x", "y"], "1": 3},
"functions": {"f": {"scope": ["b", 0], "costs": [1.5, -2, inf, 1e1]},
"g": {"scope": [2], "costs": [0, 1, -inf]}, "h": {"scope": [0], "costs": [3, 4]},
"shared": {"scope": [0, "b"], "costs": "f"}}}"""


def outcome(path):
    try:
        model = mb.read(path)
    except mb.FormatError as error:
        return str(error)
    return [model.scope_variables.tolist(), model.table_index.tolist(), model.table_entries.tolist()]


@pytest.mark.parametrize("at_once", [2, 4096])
def test_bulk_and_slow_reading_agree(tmp_path, monkeypatch, at_once):
    rng, path = np.random.default_rng(0), tmp_path / "m.cfn"
    for trial in range(400):
        letters = list(TEXT)
        if trial:
            letters[rng.integers(TEXT.index('"f"'), len(TEXT))] = rng.choice(["", *'012,.- e"]a', "e999"])
        path.write_text("".join(letters))
        monkeypatch.setattr(functions, "_FUNCTIONS_AT_ONCE", at_once)
        in_bulk = outcome(path)
        monkeypatch.setattr(functions, "_FUNCTIONS_AT_ONCE", 0)
        assert in_bulk == outcome(path)
        assert trial or in_bulk[2][:4] == [-1.5, 2, np.inf, -10]
