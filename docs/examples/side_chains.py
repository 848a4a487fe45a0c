"""Side-chain prediction: one rotamer for each residue. Usage: python side_chains.py [MODEL.uai]"""

import sys
from pathlib import Path

import numpy as np

import mapbench as mb

EXAMPLE = Path(__file__).parents[2] / "instances/examples/side-chains.uai"

model = mb.read((sys.argv[1:] or [EXAMPLE])[0])
result = mb.solve(model, certificate=True)
print(f"{model.num_variables} residues, with up to {model.cardinalities.max()} rotamers each")
print(f"energy {result.energy:.4f}, checked: {mb.verify(model, result.certificate).status}")
print(f"single changes alone end {mb.solve(model, 'icm').energy - result.energy:.2f} higher")

# A residue is in doubt if another rotamer, with all the others re-packed, costs little more.
if mb.forecast(model).message_bytes < 1e9:
    margins = {
        v: np.sort(row)[1] - result.energy for v, row in enumerate(mb.max_marginals(model)) if len(row) > 1
    }
    for residue in sorted(margins, key=lambda v: round(margins[v], 9))[:3]:
        print(
            f"residue {residue}: rotamer {result.assignment[residue]}, by a margin of {margins[residue]:.3f}"
        )
