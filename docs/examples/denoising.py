"""Denoise a black-and-white image exactly, by one minimum cut. Usage: python denoising.py [PICTURE.png]"""

import sys

import numpy as np
from pictures import save_side_by_side
from skimage import data

import mapbench as mb

FLIP_CHANCE, SMOOTHNESS = 0.25, 1.0

truth = data.horse()
noisy = truth ^ (np.random.default_rng(0).random(truth.shape) < FLIP_CHANCE)

# A pixel costs -ln of the chance of what was seen, and neighbours that differ pay a penalty.
unary = -np.log(np.where(noisy[..., None] == [False, True], 1 - FLIP_CHANCE, FLIP_CHANCE))
model = mb.Model.from_grid(unary, [[0, 1], [1, 0]], SMOOTHNESS)
result = mb.solve(model, "mincut")
clean = result.assignment.reshape(model.grid_shape)

print(f"{result.status}: {np.mean(noisy != truth):.1%} wrong before, {np.mean(clean != truth):.1%} after")
save_side_by_side({"Original": truth, "Noisy": noisy, "MAP": clean}, (sys.argv[1:] or ["denoising.png"])[0])
