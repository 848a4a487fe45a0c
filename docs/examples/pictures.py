"""Drawing for the two image examples."""

from collections.abc import Mapping

import numpy as np
from matplotlib.figure import Figure


def save_side_by_side(
    images: Mapping[str, np.ndarray], path: str, colours: str = "gray", top: float = 1
) -> None:
    rows, columns = next(iter(images.values())).shape[:2]
    figure = Figure(figsize=(10, 0.4 + 10 / len(images) * rows / columns), layout="constrained")
    for axes, (title, image) in zip(figure.subplots(1, len(images)), images.items(), strict=True):
        axes.imshow(image, cmap=colours, vmin=0, vmax=top)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(path, dpi=90)
