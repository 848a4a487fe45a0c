"""Depth from two photographs, with a bound on the error. Usage: python stereo.py [PICTURE.png]"""

import sys

import numpy as np
from pictures import save_side_by_side
from skimage import data, transform

import mapbench as mb

SCALE, LABELS = 0.25, 16

left, right, truth = data.stereo_motorcycle()
left, right = (255 * transform.rescale(view, SCALE, channel_axis=2) for view in (left, right))
truth = SCALE * transform.resize(truth, left.shape[:2], order=0, anti_aliasing=False)

# Label d says that a pixel lies d columns further left in the right-hand view.
columns = np.arange(left.shape[1])
mismatch = [np.abs(left - right[:, np.maximum(columns - d, 0)]).mean(axis=2) for d in range(LABELS)]
unary = np.minimum(np.stack(mismatch, axis=2), 30)
truncated_linear = np.minimum(np.abs(np.subtract.outer(range(LABELS), range(LABELS))), 3)
model = mb.Model.from_grid(unary, truncated_linear, 6)

moves = mb.solve(model, "expansion")
result = mb.solve(model, "trws", start=moves.assignment, max_iterations=100)
disparity = result.assignment.reshape(model.grid_shape)

known = np.isfinite(truth)
print(f"expansion is within {moves.energy / result.lower_bound - 1:.2%} of the optimum")
print(f"{np.mean(abs(disparity - truth)[known] <= 1):.0%} of pixels are within 1 of the true disparity")
pictures = {
    "Left view": left / 255,
    "Best match alone": unary.argmin(axis=2),
    "MAP": disparity,
    "Truth": truth,
}
save_side_by_side(pictures, (sys.argv[1:] or ["stereo.png"])[0], "viridis", LABELS - 1)
