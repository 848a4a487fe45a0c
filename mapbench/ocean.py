"""A dimod sampler, so that mapbench drops into Ocean programs."""

import dataclasses
import math
import secrets
import warnings
from collections.abc import Callable
from itertools import takewhile
from typing import TYPE_CHECKING, Any

import numpy as np

from mapbench import api
from mapbench.errors import InputError, OptionError
from mapbench.model import Model
from mapbench.model.arrays import Ints
from mapbench.optional import require
from mapbench.options import checked
from mapbench.ranking import best_k
from mapbench.result import Result, Status, StopReason
from mapbench.runtime.clock import Clock
from mapbench.solvers import registry
from mapbench.solvers.base import Solver
from mapbench.solvers.local.reheating import Reheater, Spins
from mapbench.solvers.start import Budget

if TYPE_CHECKING:
    import dimod
else:
    dimod = require("dimod", "dimod")

DEFAULT_TIME_LIMIT = 3.0
"""For a whole call. Ocean programs call a sampler in loops, and expect it back in seconds."""
_OTHERS_SHARE, _LEAST_FIRST_SHARE = 0.1, 0.4
"""Of the time. The first read has nearly all, so that asking for many does not cost the one long search."""
_RANKING_SHARE = 0.9
_OPENING = api.solver("annealing", sweeps=10)
_CUT_SHORT = (StopReason.TIME_LIMIT, StopReason.MEMORY_LIMIT, StopReason.INTERRUPTED)
_KEYWORDS = ("num_reads", "seed", "threads", "initial_states", "initial_states_generator")


class MapbenchSampler(dimod.Sampler, dimod.Initialized):
    """Minimises a binary quadratic model. The arguments here are the defaults of each call."""

    def __init__(
        self,
        solver: str | Solver = registry.DEFAULT_SOLVER,
        *,
        time_limit: float = DEFAULT_TIME_LIMIT,
        **options: Any,
    ) -> None:
        self.solver = registry.configured(solver, options)
        self.time_limit = _seconds(Budget.of(time_limit, 0, None))

    @property
    def parameters(self) -> dict[str, list[str]]:
        plain: dict[str, list[str]] = {name: [] for name in (*_KEYWORDS, *_option_names(self.solver))}
        return {"solver": ["solvers"], "time_limit": ["default_time_limit"]} | plain

    @property
    def properties(self) -> dict[str, Any]:
        return {"solvers": registry.solver_names(), "default_time_limit": self.time_limit}

    def sample(
        self,
        bqm: "dimod.BinaryQuadraticModel",
        *,
        solver: str | Solver | None = None,
        time_limit: float | None = None,
        seed: int | None = None,
        threads: int | None = None,
        num_reads: int | None = None,
        initial_states: Any = None,
        initial_states_generator: Any = "random",
        **options: Any,
    ) -> "dimod.SampleSet":
        """`num_reads` samples within one `time_limit`, with `status` and `lower_bound` in their `info`.

        The first read is one long solve. If that proves its optimum, the others are the next best
        assignments. If not, or with `initial_states`, they are solves too while the time allows. The rest are
        anneals, which overrun the limit only if even the shortest do not fit. Further keywords are the
        solver's options, and unknown ones are ignored with a warning, as dimod asks.
        """
        if not isinstance(bqm, dimod.BinaryQuadraticModel):
            raise InputError(f"a BinaryQuadraticModel is needed, not a {type(bqm).__name__}")
        method = self.solver if solver in (None, self.solver.name) else registry.configured(solver, {})
        known = {name: options.pop(name) for name in _option_names(method) if name in options}
        method = registry.configured(method, known)
        for name in options:
            message = f"Ignoring unknown kwarg: {name!r}, which is no option of {method.name}"
            warnings.warn(message, dimod.exceptions.SamplerUnknownArgWarning, stacklevel=2)
        time_limit = self.time_limit if time_limit is None else time_limit
        budget = Budget.of(time_limit, secrets.randbits(31) if seed is None else seed, threads)
        if num_reads is not None and (num_reads := checked("num_reads", num_reads, int)) < 1:
            raise OptionError(f"num_reads must be at least 1, not {num_reads}")

        rng, starts = np.random.default_rng(budget.seed), None
        if initial_states is not None:
            starts = self._starts(bqm, initial_states, initial_states_generator, num_reads, rng)
        reads = _Reads(bqm, method, budget, rng, starts)
        labels, info = reads.take((num_reads or 1) if starts is None else len(starts))
        values = 2 * labels - 1 if bqm.vartype is dimod.SPIN else labels
        samples = dimod.SampleSet.from_samples_bqm((values, bqm.variables), bqm, info=info)
        # A single-precision model's own sums may round to below the bound.
        samples.info["lower_bound"] = min(info["lower_bound"], float(samples.record.energy.min()))
        return samples

    def _starts(
        self, bqm: Any, states: Any, generator: Any, reads: int | None, rng: np.random.Generator
    ) -> Ints:
        """A row of labels for each read, in the model's variable order."""
        try:
            parsed = self.parse_initial_states(bqm, states, generator, reads, int(rng.integers(2**31)))
        except (TypeError, ValueError) as error:
            raise InputError(f"initial_states: {error}") from None
        columns = [parsed.initial_states.variables.index(name) for name in bqm.variables]
        return (parsed.initial_states.record.sample[:, columns] == 1).astype(np.int8)


class _Reads:
    """The reads of one call. Each is ranked or a local minimum, and no worse than its start."""

    def __init__(
        self, bqm: Any, method: Solver, budget: Budget, rng: np.random.Generator, starts: Ints | None
    ) -> None:
        self._clock = Clock()
        self._bqm, self._method, self._budget, self._rng, self._starts = bqm, method, budget, rng, starts
        self._model = Model.from_dimod(bqm, variable_names=None, state_names=None)
        self._rows: list[Ints] = []
        self._info: dict[str, Any] = {"solver": method.name, "seed": budget.seed, "num_solves": 0}
        self._info["num_ranked"] = 0
        self._best, self._best_energy = np.empty(0, np.int8), math.inf

    def take(self, count: int) -> tuple[Ints, dict[str, Any]]:
        """A row of labels for each read, or for those that ended before Ctrl-C; and the `info`."""
        try:
            with self._clock.running():
                self._take_first(count)
                if self._info["status"] == Status.OPTIMAL and self._starts is None:
                    self._rank_more(count)
                else:
                    self._solve_more(count)
                self._reheat_more(count)
        except KeyboardInterrupt:
            if not self._rows:
                raise
            self._info["stop_reason"] = str(StopReason.INTERRUPTED)
        return np.array(self._rows, np.int8), self._info | {"seconds": self._clock.seconds}

    def _take_first(self, count: int) -> None:
        # No limit applies here, so that there is a searched answer whatever becomes of the solves.
        opening = self._solve(_OPENING, math.inf, self._start(0))
        if opening.stop_reason == StopReason.INTERRUPTED:
            raise KeyboardInterrupt
        searched = np.asarray(opening.assignment)
        self._keep_if_best(searched)
        hot, cold = (opening.details.get(end, 1.0) for end in ("hot", "cold"))
        self._reheater = Reheater(self._model, hot, cold, self._rng)
        self._time_shortest_read()
        for_others = max(_OTHERS_SHARE * self._seconds_left(0), 1.2 * (count - 1) * self._shortest)
        seconds = self._seconds_left(0)
        if count > 1 and seconds < math.inf:
            seconds = max(seconds - for_others, _LEAST_FIRST_SHARE * seconds)
        began = self._clock.seconds
        result = self._solve(self._method, seconds, self._start(0))
        self._solve_seconds = math.inf if result.stop_reason in _CUT_SHORT else self._clock.seconds - began
        self._info |= {
            "status": str(result.status),
            "lower_bound": result.lower_bound,
            "stop_reason": str(result.stop_reason),
        }
        self._keep_solved(result, lambda: self._reheater.descended(searched))

    def _time_shortest_read(self) -> None:
        start, labels = self._reheater.spins(self._best), (self._best[None], self._bqm.variables)
        for _ in range(2):  # The first time loads code.
            began = self._clock.seconds
            self._bqm.energies(labels)
            self._scoring = self._clock.seconds - began
            self._reheater.reheated(start, 0)
            self._shortest = self._clock.seconds - began

    def _rank_more(self, count: int) -> None:
        self._info["num_ranked"] = 1
        if count == 1:
            return
        first, seed = self._rows[0], int(self._rng.integers(2**31))
        seconds = max(0.0, _RANKING_SHARE * self._seconds_left(count) - (count - 1) * self._shortest)
        ranking = best_k(
            self._model, count, time_limit=seconds, seed=seed, threads=self._budget.threads, start=first
        )
        self._clock.advance(-max((result.compile_seconds for result in ranking), default=0.0))
        others = [result for result in ranking if np.any(first != result.assignment)][: count - 1]
        self._rows += [np.asarray(result.assignment) for result in others]
        self._info["num_ranked"] += len(list(takewhile(lambda rank: rank.status == Status.OPTIMAL, others)))
        if ranking.stop_reason == StopReason.INTERRUPTED:
            raise KeyboardInterrupt
        if ranking.next_bound == math.inf:
            self._rows += [first] * (count - len(self._rows))

    def _solve_more(self, count: int) -> None:
        """From random labels, until the solver shows that it only repeats itself."""
        spare = self._seconds_left(0) / 2
        while (left := count - len(self._rows)) and self._solve_seconds < math.inf:
            began, seconds, typical = self._clock.seconds, self._seconds_left(0), self._solve_seconds
            most = seconds - left * self._shortest
            if typical * left > seconds and typical > most - spare:
                return
            if (start := self._start(len(self._rows))) is None:
                start = self._rng.integers(2, size=self._model.num_variables)
            result = self._solve(self._method, max(seconds / left, min(4 * typical, most)), start)
            self._keep_solved(result, lambda: self._reheated(0)[0])
            self._solve_seconds = self._clock.seconds - began
            if self._starts is None and np.array_equal(self._rows[-1], self._rows[-2]):
                return

    def _reheat_more(self, count: int) -> None:
        if len(self._rows) == count:
            return
        from_best, rate = self._reheater.spins(self._best), self._reheater.fewest_updates / self._shortest
        while left := count - len(self._rows):
            began = self._clock.seconds
            labels, updates = self._reheated(rate * self._seconds_left(count) / left, from_best)
            self._rows.append(labels)
            rate = updates / max(self._clock.seconds - began, 1e-7)

    def _reheated(self, updates: float, from_best: Spins | None = None) -> tuple[Ints, int]:
        reheater, start = self._reheater, self._start(len(self._rows))
        if start is None:
            return reheater.reheated(from_best or reheater.spins(self._best), updates)
        labels, done = reheater.reheated(reheater.spins(start), updates)
        return min(labels, reheater.descended(start), start, key=self._model.energy), done

    def _keep_solved(self, result: Result, stand_in: Callable[[], Ints]) -> None:
        """A solve that was cut short may not have begun to search, so `stand_in` competes with it."""
        rivals = [] if result.assignment is None else [result.assignment]
        if result.status != Status.OPTIMAL:
            rivals = [*map(self._reheater.descended, rivals), *rivals]
            if not rivals or result.stop_reason in _CUT_SHORT:
                rivals.append(stand_in())
        self._rows.append(best := min(rivals, key=self._model.energy))
        self._keep_if_best(best)
        self._info["num_solves"] += 1
        if result.stop_reason == StopReason.INTERRUPTED:
            raise KeyboardInterrupt

    def _keep_if_best(self, labels: Ints) -> None:
        if (energy := self._model.energy(labels)) <= self._best_energy:
            self._best, self._best_energy = labels, energy

    def _solve(self, method: Solver, seconds: float, start: Ints | None) -> Result:
        seed, threads = int(self._rng.integers(2**31)), self._budget.threads
        result = api.solve(self._model, method, time_limit=seconds, seed=seed, threads=threads, start=start)
        if not method.is_outside:  # Theirs also holds what every call repeats.
            self._clock.advance(-result.compile_seconds)
        return result

    def _start(self, read: int) -> Ints | None:
        return None if self._starts is None else self._starts[read]

    def _seconds_left(self, to_score: int) -> float:
        return max(0.0, _seconds(self._budget) - self._clock.seconds - to_score * self._scoring)


def _option_names(solver: Solver) -> list[str]:
    return [field.name for field in dataclasses.fields(solver)]


def _seconds(budget: Budget) -> float:
    return math.inf if budget.time_limit is None else budget.time_limit
