"""The arrays of an HDF5 file, read in bounded memory."""

from typing import Any

import numpy as np

from mapbench.errors import ModelError
from mapbench.formats import limits
from mapbench.model.arrays import (
    Ints,
    as_integers,
)

_OWN_FILTERS = {1, 2, 3}
"""Deflate, shuffle and a checksum. Any other could load a plugin."""


class Archive:
    """The arrays of the model's group. Nothing outside the file is opened."""

    def __init__(self, h5py: Any, file: Any, size: int) -> None:
        self._h5py, self._unpacked_bytes_left = h5py, min(1032 * size, limits.MAX_FILE_BYTES)
        groups = {name: self._member(file, name, h5py.Group) for name in file}
        models = {name: group for name, group in groups.items() if group and "header" in list(group)}
        if len(models) != 1 and "gm" not in models:
            raise ModelError(f"it must hold one OpenGM model, or one named 'gm', but holds {len(models)}")
        self._group = models.get("gm") or models.popitem()[1]

    def _member(self, group: Any, name: str, kind: type) -> Any:
        is_own = group and isinstance(group.get(name, getlink=True), self._h5py.HardLink)
        return group[name] if is_own and isinstance(group[name], kind) else None

    def values(self, name: str, folder: str | None = None) -> Any:
        group = self._member(self._group, folder, self._h5py.Group) if folder else self._group
        data, what = (
            self._member(group, name, self._h5py.Dataset),
            f"the array {name!r} of {folder or 'the model'}",
        )
        if data is None or data.is_virtual or data.external:
            raise ModelError(f"{what} is missing, or is a link, which is not followed")
        settings = data.id.get_create_plist()
        filters = {settings.get_filter(i)[0] for i in range(settings.get_nfilters())}
        if data.dtype.kind not in "iuf" or data.ndim != 1 or not filters <= _OWN_FILTERS:
            raise ModelError(f"{what} must be a list of numbers, plain or deflated")
        self._unpacked_bytes_left -= max([data.size, *(data.chunks or ())]) * data.dtype.itemsize
        if (
            self._unpacked_bytes_left < 0
            or data.nbytes > (1032 if filters else 1) * data.id.get_storage_size()
        ):
            raise ModelError(f"{what} promises {data.size:,} numbers, more than the limit for this file")
        return data[()]

    def indices(self, name: str, folder: str | None = None) -> Ints:
        indices = as_integers(self.values(name, folder), f"the array {name!r}").astype(np.int64, copy=False)
        if indices.min(initial=0) < 0:
            raise ModelError(f"the array {name!r} holds the negative number {indices.min()}")
        return indices
