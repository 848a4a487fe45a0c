"""toulbar2's solutions, bounds and proof, from what it prints."""

import re
import threading
from typing import IO

import numpy as np

from mapbench.result import BoundSource
from mapbench.solvers.outside.toulbar2_child import FINAL, READY
from mapbench.solvers.outside.toulbar2_input import Wcsp
from mapbench.solvers.run import Run

_BOUNDS = re.compile(rb"(?:(Initial) lower and upper bounds|Optimality gap): \[(\d+), (\d+)\]")
_PROOF = re.compile(rb"Optimum: (\d+) in |No solution in ")
_LABELS = re.compile(rb"(?: \d+)++\r?\n")


class Log(threading.Thread):
    """Drains the output, so that toulbar2 never waits for us, and keeps only the latest of each kind."""

    def __init__(self, stream: IO[bytes], wcsp: Wcsp, search_bounds: bool) -> None:
        """Without `search_bounds` only the root's bound counts, as a neighbourhood's need not hold."""
        super().__init__(name="mapbench-toulbar2", daemon=True)
        self._stream, self._wcsp, self._search_bounds = stream, wcsp, search_bounds
        self.ready = threading.Event()
        """Set once it has read the model, or has ended."""
        self.proved = self.finished = self._interrupted = False
        self._solution = self._reported = b""
        self._bound = 0

    def run(self) -> None:
        with self._stream:
            for line in self._stream:
                self._read(line)
        self.ready.set()

    def report(self, run: Run) -> None:
        bound, solution = self._bound, self._solution
        if solution is not self._reported:
            run.offer(np.array(solution.split()[: self._wcsp.model.num_variables], np.int32))
            self._reported = solution
        run.raise_bound(self._wcsp.graph_bound(bound), BoundSource.OUTSIDE_SOLVER)

    def _read(self, line: bytes) -> None:
        if _LABELS.fullmatch(line):
            # A signal can cut the line short. Soft constraints can add variables.
            if line.count(b" ") >= self._wcsp.model.num_variables:
                self._solution = line
        elif line.startswith(READY.encode()):
            self.ready.set()
        elif line.startswith(FINAL.encode()):
            self.finished = True
        elif b"Time limit expired" in line:
            self._interrupted = True
        elif (bounds := _BOUNDS.match(line)) and (bounds[1] or self._search_bounds):
            self._bound = max(self._bound, min(int(bounds[2]), int(bounds[3])))
        elif (proof := _PROOF.match(line)) and not self._interrupted:
            self._bound, self.proved = int(proof[1] or self._wcsp.model.cutoff), True
