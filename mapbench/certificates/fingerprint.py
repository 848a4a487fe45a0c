"""Ties a certificate to a model and its evidence. It catches mix-ups; no proof relies on it.

Costs that came from logarithms may differ in their last bits on another platform, so they cannot go
into the hash. Two weighted sums of their bit patterns stand in, and are compared with a tolerance.
"""

import hashlib
from typing import Any

import numpy as np

from mapbench.model import Model

_ULPS = 4
_PERIODS = (251, 257)


def fingerprint(model: Model) -> dict[str, Any]:
    digest = hashlib.sha256(np.array([model.num_variables, model.num_factors], "<i8").tobytes())
    for array in (model.cardinalities, model.observed, model.scope_start, model.scope_variables):
        digest.update(array.astype("<i8").tobytes())
    for array in (model.table_index, np.flatnonzero(np.isinf(model.table_entries))):
        digest.update(array.astype("<i8").tobytes())
    if rows := model.constraints:
        for array in (*rows[:-1], np.isinf(rows.penalty)):
            digest.update((array + 0.0).astype("<f8").tobytes())
    patterns = _bit_patterns(model)
    sums = [int((patterns * _multipliers(len(patterns), period)).sum()) for period in _PERIODS]
    return {"sha256": digest.hexdigest(), "cost_sums": [f"{total:016x}" for total in sums]}


def mismatch(model: Model, claimed: dict[str, Any]) -> str | None:
    """How `model` differs from the one with this fingerprint, if it does."""
    own = fingerprint(model)
    if own["sha256"] != claimed["sha256"]:
        return "it was made for other variables, factors or evidence"
    count = len(model.table_entries) + model.num_factors + 2 + model.num_constraints
    for first, second, period in zip(own["cost_sums"], claimed["cost_sums"], _PERIODS, strict=True):
        difference = (int(first, 16) - int(second, 16)) % 2**64
        if min(difference, 2**64 - difference) > _ULPS * int(_multipliers(count, period).sum()):
            return "it was made for other costs"
    return None


def _bit_patterns(model: Model) -> Any:
    """Neighbouring floats have neighbouring patterns. They are negated with their float, modulo 2^64."""
    penalties = model.constraints.penalty if model.constraints else np.empty(0)
    numbers = np.concatenate([model.table_entries, model.weights, [model.constant, model.cutoff], penalties])
    patterns = np.abs(numbers).view(np.uint64)
    return np.where(numbers < 0, -patterns, patterns)


def _multipliers(count: int, period: int) -> Any:
    # Odd, so that no change is multiplied away.
    return np.tile(np.arange(1, 2 * period, 2, dtype=np.uint64), count // period + 1)[:count]
