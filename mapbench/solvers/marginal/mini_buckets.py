"""A lower bound on a marginal MAP energy by weighted mini-buckets, with one pass of moment matching.

Liu and Ihler, "Bounding the partition function using Hölder's inequality" (2011). A bucket too large
is split into k mini-buckets; by Hölder's inequality, summing each at temperature 1 / k can only lower
the cost, and so can minimising each on its own.
"""

import math
import sys

import numpy as np

from mapbench.kernels.elimination.buckets import bucket_workspace
from mapbench.kernels.elimination.contraction import scratch_for
from mapbench.kernels.elimination.gathering import gather
from mapbench.kernels.elimination.passes import UNLIMITED, contract_list
from mapbench.kernels.factor_graph import table_sizes
from mapbench.model.arrays import Floats, Ints
from mapbench.runtime.clock import OutOfTime
from mapbench.solvers.run import Run
from mapbench.spare_memory import fits


class MiniBuckets:
    def __init__(self, run: Run, order: Ints, max_entries: int, memory_entries: int) -> None:
        graph, self.run, self.max_entries = run.graph, run, max_entries
        entries = len(graph.unary) + int(table_sizes(graph).sum()) + memory_entries
        # A factor's variables each split off at most one mini-bucket, which takes two tables.
        room = len(order) + 16 * len(graph.scope)
        if not fits(8 * entries + 170 * room):
            raise MemoryError
        self.buckets = bucket_workspace(graph, room, entries, message_axes=32)
        self.scratch = scratch_for(graph.cardinalities, len(order))
        self.count, _ = gather(graph, run.incidence, run.initial_labels(), order, self.buckets, False)
        self.positions, self.magnitude = len(order), 0.0

    def bound(self, summed: int) -> float:
        """With the first `summed` positions summed over. Raises MemoryError if the tables do not fit."""
        waiting: list[list[int]] = [[] for _ in range(self.positions)]
        for table in range(self.count):
            waiting[min(self._scope(table))].append(table)
        constants = []
        for position, tables in enumerate(waiting):
            if self.run.out_of_time:
                raise OutOfTime
            groups = self._partition(tables)
            temperature = 1 / len(groups) if position < summed else 0.0
            if len(groups) > 1:
                self._match(groups, position, temperature)
            for members, scope in groups:
                message = self._contract(members, [position], sorted(scope - {position}), temperature)
                if scope == {position}:
                    constants.append(float(self._entries(message)[0]))
                else:
                    waiting[min(scope - {position})].append(message)
        return math.fsum(constants) - 16 * sys.float_info.epsilon * self.magnitude

    def _partition(self, tables: list[int]) -> list[tuple[list[int], set[int]]]:
        """Largest tables first, each into the first mini-bucket with room."""
        groups: list[tuple[list[int], set[int]]] = []
        for table in sorted(tables, key=lambda table: -len(self._entries(table))):
            own = set(self._scope(table))
            for members, scope in groups:
                if own <= scope or self._size(scope | own) <= self.max_entries:
                    members.append(table)
                    scope |= own
                    break
            else:
                groups.append(([table], own))
        return groups

    def _match(self, groups: list[tuple[list[int], set[int]]], position: int, temperature: float) -> None:
        """Add tables that sum to 0, so that all mini-buckets agree on the variable."""
        tables = [
            self._contract(members, sorted(scope - {position}), [position], temperature)
            for members, scope in groups
        ]
        mean = np.mean([self._entries(table) for table in tables], axis=0)
        for table, (members, _) in zip(tables, groups, strict=True):
            entries = self._entries(table)
            entries[:] = mean - np.where(mean < np.inf, entries, 0)
            members.append(table)

    def _contract(self, tables: list[int], reduced: list[int], kept: list[int], temperature: float) -> int:
        buckets, target = self.buckets, self.count
        end, first = buckets.entry_start[target] + self._size(set(kept)), buckets.scope_start[target]
        if (
            end > len(buckets.entries)
            or target + 2 > len(buckets.next_table)
            or first + len(kept) > len(buckets.scope)
        ):
            raise MemoryError
        buckets.scope[first : first + len(kept)] = kept
        buckets.scope_start[target + 1], buckets.entry_start[target + 1] = first + len(kept), end
        buckets.next_table[tables] = [*tables[1:], -1]
        self.scratch.axes[: len(reduced)] = reduced
        contract_list(buckets, self.scratch, tables[0], len(reduced), target, temperature, 0, UNLIMITED)
        sizes = (np.abs(costs).max(where=costs < np.inf, initial=1) for costs in map(self._entries, tables))
        self.count, self.magnitude = target + 1, self.magnitude + len(tables) * float(sum(sizes))
        return target

    def _scope(self, table: int) -> list[int]:
        return self.buckets.scope[
            self.buckets.scope_start[table] : self.buckets.scope_start[table + 1]
        ].tolist()

    def _entries(self, table: int) -> Floats:
        return self.buckets.entries[self.buckets.entry_start[table] : self.buckets.entry_start[table + 1]]

    def _size(self, scope: set[int]) -> int:
        return math.prod(int(self.buckets.cardinalities[position]) for position in scope)
