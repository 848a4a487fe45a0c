"""Bulk parsing and printing agree with Python's own, on the small path and on the large one."""

import itertools
import math

import numpy as np
import pytest

from mapbench.formats.text import decimals, printing


@pytest.fixture(params=["small", "large"])
def _both_paths(request, monkeypatch):
    if request.param == "large":
        monkeypatch.setattr(decimals, "ARRAY_CHECK_BYTES", 0)
        monkeypatch.setattr(decimals, "FAST_PARSER_BYTES", 0)
        monkeypatch.setattr(printing, "FAST_PRINTER_NUMBERS", 0)
        monkeypatch.setattr(printing, "BLOCK_NUMBERS", 1000)


pytestmark = pytest.mark.usefixtures("_both_paths")


def test_every_short_token_is_taken_exactly_when_python_takes_it():
    short = (parts for size in range(1, 6) for parts in itertools.product("1.e-+", repeat=size))
    with_inf = itertools.product(
        ["", "1", "-", "+", "e", ".", "1e", "--"], ["inf", "Infinity"], ["", "1", "f"]
    )
    for token in map("".join, [*short, *with_inf, "1,5", "0x1", "1d5", "1e1.1", "1e1e1", "1.1.1", "1e-.1"]):
        try:
            expected = [7, float(token), 8]
        except ValueError:
            expected = [7]
        parsed = decimals.parse_decimals(f"7 {token}\r\n 8".encode())
        assert (parsed.values.tolist(), parsed.complete) == (expected, len(expected) == 3), token


def test_values_out_of_range_keep_their_logs():
    parsed = decimals.parse_decimals(b"0.0e+00 1e-400 inf -2e400 5e-324 1e-300")
    assert parsed.values.tolist() == [0, 0, math.inf, -math.inf, 5e-324, 1e-300]
    powers = {index: log / math.log(10) for index, log in parsed.extremes.items()}
    assert powers == pytest.approx({1: -400, 3: 400 + math.log10(2), 4: math.log10(5) - 324})


def test_printed_rows_read_back_exactly():
    rng = np.random.default_rng(0)
    values = rng.normal(size=5000) * 10.0 ** rng.integers(-320, 300, 5000)
    values[::3] = rng.choice([0, 1, -20, 1e15, 0.5, -math.inf, math.inf], len(values[::3]))
    starts = np.unique([0, 1000, len(values), *rng.integers(len(values), size=700)])
    text = b"".join(printing.counted_rows(values, starts))
    lines = [line.split() for line in text.splitlines()]
    assert [int(line[0]) for line in lines] == [len(line) - 1 for line in lines] == np.diff(starts).tolist()
    assert [float(token) for line in lines for token in line[1:]] == values.tolist()
    assert decimals.parse_decimals(text).values.tolist() == list(map(float, text.split()))


def test_white_space_holds_no_numbers():
    assert len(decimals.parse_decimals(b" \n\t").values) == 0


def test_the_checks_hold_wherever_a_token_falls():
    good = ["-12.5e-07", "1" * 70 + ".5", "1." + "0" * 130 + "1", "." + "3" * 60 + "E+1", "-INF", "1e308"]
    bad = [
        "1." + "2" * digits + tail for digits in (0, 3, 62, 64, 130) for tail in (".3", "e1.", "e1e1", "-1")
    ]
    bad += ["1\0", "\x1f", "1é", "1e" + "0" * 63 + ".", "infinf", "1-inf"]
    for shift, token in itertools.product(range(66), good + bad):
        parsed = decimals.parse_decimals(f"{' ' * shift}{token}\t2".encode())
        assert parsed.values.tolist() == ([float(token), 2] if token in good else []), (shift, token)
        assert parsed.complete == (token in good)
