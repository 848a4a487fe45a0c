"""Headers and archives that promise too much are refused, for that cause, in little memory."""

import bz2
import gzip
import json
import lzma
import struct
import subprocess
import sys
import zipfile

import pytest

import mapbench as mb
from mapbench.formats import limits
from tests.formats.samples import SAMPLES, STORED, save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="RLIMIT_AS and /proc")

# The limit on a file's size is lowered to save time, but stays above the memory allowed.
READ_UNDER_A_CAP = """
import json, resource, sys
import numpy, scipy.io
import mapbench as mb
mb.formats.limits.MAX_FILE_BYTES = 400 << 20
cap = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize() + (300 << 20)
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in sys.argv[1:]:
    try:
        print(json.dumps(repr(mb.read(path))))
    except mb.FormatError as error:
        print(json.dumps(str(error)))
"""
PIECE, PIECES = 1 << 23, 640
WIDE = range(40)
HEADERS = {
    "variables.uai": "MARKOV 99999999999",
    "factors.uai": "MARKOV 1 2 99999999999",
    "table.uai": "MARKOV 2 99999 99999 1 2 0 1",
    "table.lg": "MARKOV 40" + " 2" * 40 + " 1 40 " + " ".join(map(str, WIDE)),
    "nodes.mc": "99999999999 0",
    "edges.mc": "2 99999999999",
    "variables.wcnf": "p wcnf 99999999999 0",
    "nodes.qubo": "p qubo 0 99999999999 0 0",
    "nodes.qpbo": "99999999999 0",
    "nodes.ising": "0 99999999999 1",
    "terms.wcsp": "t 1 2 1 9  2  1 0 -1 knapsackv 1 99999999999",
    "different.wcsp": "t 2 99999999 1 9  99999999 99999999  2 0 1 -1 alldiff",
    "table.wcsp": "t 2 99999 1 9  99999 99999  2 0 1 0 0",
    "table.cfn": "{{t <9} [99999 99999] [{[0 1] 0 []}]}",
    "table.bif": "".join(f"variable v{v} {{ type discrete [2] {{ a b }} }}" for v in WIDE)
    + f"probability ({' '.join(f'v{v}' for v in WIDE)}) {{ default 1 1; }}",
}


def assert_refused(causes):
    printed = subprocess.check_output([sys.executable, "-c", READ_UNDER_A_CAP, *causes], text=True)
    for (path, cause), line in zip(causes.items(), printed.splitlines(), strict=True):
        assert any(part in json.loads(line) for part in cause.split("|")), (path, line)


def test_headers(tmp_path):
    assert_refused(
        {save(tmp_path, name, text): "limit|from 0 to|to 200,000,000" for name, text in HEADERS.items()}
    )


def test_archives_of_5_gib(tmp_path):
    causes = {}
    for filler, cause in [
        (b" ", "blanks in a row"),
        (b"\0", "not UTF-8"),
        (b"7", "too long|expected|runs on"),
    ]:
        for packed, codec in [("gz", gzip), *[("bz2", bz2), ("xz", lzma)] * (filler == b"\0")]:
            bomb = codec.compress(filler * PIECE) * PIECES
            for suffix in [*SAMPLES, "npz"]:
                path = save(tmp_path, f"{filler[0]}.{suffix}.{packed}", bomb)
                causes[path] = "not a whole .npz" if suffix == "npz" else cause
    # These are read whole, and start as they should.
    for suffix, start in {"cfn": b"{", "bif": b"network", "npz": b"PK"}.items():
        bomb = gzip.compress(start) + gzip.compress(b"7" * PIECE) * PIECES
        causes[save(tmp_path, f"long.{suffix}.gz", bomb)] = "more than the limit"
    assert_refused(causes)


def test_endless_repeats(tmp_path):
    cfn, bif = b"{{p <1} [2] [", b"variable a { type discrete [2] { x, y }; } probability (a) {"
    bombs = [
        ("cfn", b"{problem:{", b"a ", "name and bound"),
        ("cfn", b"{{p <1} [[", b"a ", "listed twice"),
        ("cfn", b"{{p <1} [", b"# a\n", "runs on"),
        ("cfn", cfn + b"{[", b"0 ", "repeats a variable"),
        ("cfn", cfn + b"{[0] [", b"0 ", "runs on"),
        ("bif", b"network { property ", b"a ", "runs on"),
        ("bif", b"variable a { type discrete [2] {", b"a ", "runs on"),
        ("bif", bif + b"table ", b"0 ", "runs on"),
        ("wcsp", b"p 1 2 1 9 2 1 0 0 900000000 ", b"0 ", "limit of 260"),
        ("wcsp", b"p 1 2 900000000 9 2 ", b"0 ", "compressed file of its size"),
        ("mc", b"2 900000000 ", b"1 2 ", "compressed file of its size"),
        ("uai", b"MARKOV 1 2 900000000 ", b"0 ", "compressed file of its size"),
    ]
    causes = {}
    for index, (suffix, start, filler, cause) in enumerate(bombs):
        bomb = gzip.compress(start) + gzip.compress(filler * (PIECE // len(filler)), 1) * 32
        causes[save(tmp_path, f"{index}.{suffix}.gz", bomb)] = cause
    assert_refused(causes)


@pytest.mark.parametrize(
    ("suffix", "start", "filler"),
    [
        ("cfn", "{{p <1} [", "2 "),
        ("cfn", "{{p <1} [2] [", "{[0] [0 0]}"),
        ("cfn", "{{p <1} [2] [", '"f": {"scope": [0], "costs": [0, 0]},'),
        ("cfn", "{{p <1} [2] [{[0] 0 [", "1 1 "),
        ("bif", "network {", "property a;"),
        ("bif", "", ";"),
    ],
)
def test_items_are_counted_against_the_packed_size(tmp_path, monkeypatch, suffix, start, filler):
    monkeypatch.setattr(limits, "FREE_COUNT", 10)
    with pytest.raises(mb.FormatError, match="items for a compressed file of its size"):
        mb.read(save(tmp_path, f"a.{suffix}.bz2", bz2.compress((start + filler * 5000).encode())))


def test_json_is_held_to_the_size_of_the_model(tmp_path):
    bomb = gzip.compress(b'{"proof":[') + gzip.compress(b"[]," * (1 << 20)) * 100
    path, model = save(tmp_path, "a.json.gz", bomb), mb.Model.from_factors([2], [])
    for read in (mb.verify, lambda model, path: mb.formats.read_evidence(path, model)):
        with pytest.raises(mb.FormatError, match=r"limit of [\d,]+ values for this model"):
            read(model, path)


def with_sizes(archive, packed, unpacked):
    """A zip file whose directory gives these sizes for its last member."""
    at = archive.rindex(b"PK\x01\x02") + 20
    return archive[:at] + struct.pack("<II", packed, unpacked) + archive[at + 8 :]


def test_zip_files(tmp_path):
    causes = {}
    for method, unpacked, cause in [
        (zipfile.ZIP_DEFLATED, 4_000_000_000, "more than the limit"),
        (zipfile.ZIP_DEFLATED, 400_000_000, "more than it can hold"),
        (zipfile.ZIP_BZIP2, 10, "neither stored nor deflated"),
    ]:
        with zipfile.ZipFile(tmp_path / "plain.zip", "w", method) as archive:
            archive.writestr("format_version.npy", "0" * 1000)
        forged = with_sizes((tmp_path / "plain.zip").read_bytes(), 20, unpacked)
        for suffix in ["npz", *(f"{suffix}.zip" for suffix in [*SAMPLES, "npz"])]:
            causes[save(tmp_path, f"{unpacked}.{suffix}", forged)] = cause
    forged = with_sizes(STORED.read_bytes(), 400_000_000, 400_000_000)
    assert_refused(causes | {save(tmp_path, "short.npz", forged): "more bytes than the file holds"})
