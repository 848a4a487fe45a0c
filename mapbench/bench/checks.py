"""Solvers check one another: no bound may pass an energy, and the exact solvers must agree."""

import itertools
import math
from collections.abc import Iterator, Sequence

from mapbench.bench.runner import UNSUPPORTED, Record

EXACT_SOLVERS = ("milp", "cpsat")
PROVED = ("optimal", "infeasible")


def contradictions(records: Sequence[Record]) -> Iterator[str]:
    """The bounds among one instance's records that an assignment refutes."""
    best = min(records, key=lambda record: record["energy"])
    for record in records:
        if record["lower_bound"] > best["energy"] + best["tolerance"]:
            yield (
                f"{record['solver']} ({record['status']}) gives the bound {record['lower_bound']:.12g}, "
                f"but {best['solver']} found the energy {best['energy']:.12g}"
            )


def proved_optimum(records: Sequence[Record]) -> float:
    """The lowest energy with a proof that nothing refutes; +inf if infeasible, NaN without one."""
    best = min(records, key=lambda record: record["energy"])
    proofs = (
        r for r in records if r["status"] in PROVED and r["lower_bound"] <= best["energy"] + best["tolerance"]
    )
    return min((record["energy"] for record in proofs), default=math.nan)


def failures(records: Sequence[Record]) -> list[str]:
    """Why one instance's records do not establish bound <= optimum <= every energy, if they do not."""
    found = list(contradictions(records))
    exact = [record for record in records if record["solver"] in EXACT_SOLVERS]
    if len(exact) > 1 and not found:
        for first, second in itertools.combinations(exact, 2):
            if abs(first["energy"] - second["energy"]) > max(first["tolerance"], second["tolerance"]):
                found.append(f"the exact solvers disagree: {_described(first)}; {_described(second)}")
        if not found and math.isnan(proved_optimum(records)):
            found.append(f"the optimum is not proved: {'; '.join(map(_described, exact))}")
    if not found and all(record["status"] in ("unknown", UNSUPPORTED) for record in records):
        found.append(f"no solver found an answer: {'; '.join(map(_described, records))}")
    return found


def _described(record: Record) -> str:
    if record["status"] == UNSUPPORTED:
        return record["note"]
    return (
        f"{record['solver']} ended at {record['energy']:.12g} ({record['status']}, {record['stop_reason']})"
    )
