"""What a batch gives."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mapbench.errors import InputError
from mapbench.formats.text.paths import FilePath
from mapbench.kernels.cases.scoring import OPEN, STATUSES, Answers
from mapbench.loops.spreadsheets import csv_text, save_csv
from mapbench.model.arrays import Floats, Ints
from mapbench.model.assignment_layout import Layout
from mapbench.result import Status, StopReason

if TYPE_CHECKING:
    import pandas as pd


class Ids(NamedTuple):
    name: Hashable
    values: Sequence[Hashable]


@dataclass(frozen=True, eq=False, repr=False)
class Batch:
    """A row for each case. Each array is named after the field of a `Result`, and means the same."""

    assignments: Ints
    """(B, n); a row of -1 where a case has none."""
    energies: Floats
    lower_bounds: Floats
    tolerances: Floats
    statuses: NDArray[np.object_]
    stop_reasons: NDArray[np.object_]
    interrupted: bool
    """Whether Ctrl-C came. Cases that it kept from starting are `unknown`, with the bound -inf."""
    seconds: float
    layout: Layout
    ids: Ids
    """From the evidence's id column or index; else the cases count from 0."""

    @classmethod
    def of(
        cls,
        answers: Answers,
        reasons: dict[int, StopReason],
        interrupted: bool,
        seconds: float,
        layout: Layout,
        ids: Ids | None,
    ) -> Self:
        """It takes over the arrays. A finished case that `reasons` lacks was completed."""
        assignments, energies, bounds, tolerances, codes = answers
        is_open = codes == OPEN
        energies[is_open], bounds[is_open], tolerances[is_open] = np.inf, -np.inf, 0
        assignments[energies == np.inf] = -1
        stop_reasons = np.array([StopReason.COMPLETED, StopReason.INTERRUPTED], object)[
            is_open.view(np.uint8)
        ]
        for case, reason in reasons.items():
            stop_reasons[case] = StopReason.INTERRUPTED if is_open[case] else reason
        arrays = (
            assignments,
            energies,
            bounds,
            tolerances,
            np.array([*STATUSES, Status.UNKNOWN], object)[codes],
        )
        for array in (*arrays, stop_reasons):
            array.flags.writeable = False
        return cls(*arrays, stop_reasons, interrupted, seconds, layout, ids or Ids("case", range(len(codes))))

    def __len__(self) -> int:
        return len(self.energies)

    def __repr__(self) -> str:
        counts = (f"{count:,} {status}" for status, count in self.counts().items())
        ending = "interrupted after " * self.interrupted + f"{self.seconds:.3g} s"
        return f"<Batch of {len(self):,}: {', '.join(counts)}; {ending}>"

    def counts(self) -> dict[Status, int]:
        """How many cases have each status that occurs."""
        return {status: count for status in Status if (count := self.statuses.tolist().count(status))}

    def to_grids(self) -> Ints:
        """The assignments, each in the shape of a grid model."""
        if (shape := self.layout.grid_shape) is None:
            raise InputError("the model is not a grid; build it with from_grid, or give it a grid_shape")
        return self.assignments.reshape(len(self), *shape)

    def to_frame(self) -> "pd.DataFrame":
        """`status`, `energy`, `lower_bound` and each variable's state, missing where there is none."""
        import pandas as pd

        name, values = self.ids
        index = values if isinstance(values, pd.Index) else pd.Index(values, name=name, tupleize_cols=False)
        return pd.DataFrame(self._columns(), index, copy=True)

    def to_csv(self, path: FilePath | None = None) -> str:
        """The ids and `to_frame`'s columns, also saved if there is a path. No text in it is a formula."""
        name, columns = self.ids.name, self._columns()
        rows = zip(self.ids.values, *(column.tolist() for column in columns.values()), strict=True)
        text = csv_text([[name, *columns], *rows])
        if path is not None:
            save_csv(path, text)
        return text

    def _columns(self) -> dict[Hashable, Any]:
        layout, columns = self.layout, dict[Hashable, Any]()
        name: Any
        ours = {
            "status": self.statuses.astype(str),
            "energy": self.energies,
            "lower_bound": self.lower_bounds,
        }
        for name, column in ours.items():
            while name == self.ids.name or name in (layout.variable_names or ()):
                name += "_"
            columns[name] = column
        for variable, name in enumerate(layout.variables):
            labels = self.assignments[:, variable]
            if layout.state_names is None and labels.min(initial=0) >= 0:
                columns[name] = labels
            else:
                states = layout.state_names[variable] if layout.state_names else range(labels.max() + 1)
                columns[name] = np.fromiter((*states, None), object)[labels]
        return columns
