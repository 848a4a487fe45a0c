"""auto beside GCO on images, on one thread: stereo, inpainting and photomontage.

REFERENCES is a CSV file with the columns file and energy. Its rows that name .npz files are run, with
paths relative to it. Each holds plain arrays: unary[h, w, L], and either one table V[L, L] with
right_weight[h, w-1] and down_weight[h-1, w], or tables right[h, w-1, L, L] and down[h-1, w, L, L].
The last row is scikit-image's stereo pair at full size with 64 labels, whose reference is GCO's energy.
The solvers never see the reference values.
"""

import argparse
import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from common import Row, print_table, seconds_to
from cuts import Grid, stereo

import mapbench as mb

FULL_SIZE = "motorcycle, 500×741×64"


def load(path: Path) -> mb.Model:
    with np.load(path) as arrays:
        unary = arrays["unary"]
        if "V" in arrays:
            return Grid(unary, arrays["V"], arrays["down_weight"], arrays["right_weight"]).model()
        height, width, labels = unary.shape
        pixels = np.arange(height * width).reshape(height, width)
        ends = [np.stack([pixels[:-1], pixels[1:]], -1), np.stack([pixels[:, :-1], pixels[:, 1:]], -1)]
        edges = np.concatenate([pairs.reshape(-1, 2) for pairs in ends])
        tables = np.concatenate([arrays[name].reshape(-1, labels, labels) for name in ("down", "right")])
        return mb.Model.from_costs(unary.reshape(-1, labels), edges, tables)


def measure(name: str, model: mb.Model, reference: float | None, arguments: argparse.Namespace) -> Row:
    row: Row = {"instance": name}
    try:
        peer = mb.solve(model, "gco", time_limit=arguments.peer_time_limit)
    except mb.UnsupportedModelError:
        peer = None
    if reference is None:
        assert peer is not None
        reference = peer.energy
    result = mb.solve(model, arguments.solver, threads=1, time_limit=arguments.time_limit, seed=0)
    closed = (point.seconds for point in result.trace if point.lower_bound >= (1 - 1e-3) * point.energy)
    row |= {
        "energy - reference": f"{result.energy - reference:+.0f}",
        "s to reference": seconds_to(result, reference),
        "s to a gap of 0.1%": next(closed, "-"),
        "s to proof": result.seconds
        if result.status == "optimal"
        else f"gap {result.gap / result.energy:.3%}",
    }
    if peer is not None:
        row |= {
            "GCO - reference": f"{peer.energy - reference:+.0f}",
            "GCO's move": peer.details["method"],
            "GCO's seconds": peer.seconds,
            "s to GCO's energy": seconds_to(result, peer.energy),
        }
    return row


def rows(arguments: argparse.Namespace) -> Iterator[Row]:
    with arguments.references.open(newline="") as file:
        cases = [case for case in csv.DictReader(file) if case["file"].endswith(".npz")]
    for case in cases:
        if re.search(arguments.match, case["file"]):
            path = arguments.references.parent / case["file"]
            yield measure(path.stem, load(path), float(case["energy"]), arguments)
    if re.search(arguments.match, FULL_SIZE):
        yield measure(FULL_SIZE, stereo(pixels=500 * 741, labels=64).model(), None, arguments)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("references", type=Path, metavar="REFERENCES")
    parser.add_argument("--match", default="", help="a regular expression for the rows to run")
    parser.add_argument("--solver", default="auto")
    parser.add_argument("--time-limit", type=float, default=15)
    parser.add_argument("--peer-time-limit", type=float, default=120)
    arguments = parser.parse_args()
    print_table(f"{arguments.solver}, with a limit of {arguments.time_limit:g} s.", rows(arguments))


if __name__ == "__main__":
    main()
