"""Solvers check one another: no bound may pass an energy. Each function takes one instance's records."""

import itertools
import math
from collections.abc import Iterator, Sequence

from mapbench.records.record import NoResult, Record, has_result

EXACT_SOLVERS = ("milp", "cpsat")
PROVED = ("optimal", "infeasible")


def refutations(records: Sequence[Record]) -> list[str | None]:
    """For each record, how an assignment or the suite's reference refutes its bound or proof, if one does."""
    best = min(records, key=lambda record: record["energy"])

    def refutation(record: Record) -> str | None:
        claim = f"{record['solver']} ({record['status']}) gives the bound {record['lower_bound']:.12g}"
        if record["lower_bound"] > best["energy"] + best["tolerance"]:
            return f"{claim}, but {best['solver']} found the energy {best['energy']:.12g}"
        known = record.get("reference")
        if known and record["lower_bound"] > known["energy"] + known["tolerance"] + best["tolerance"]:
            return f"{claim}, but the suite's reference is {known['energy']:.12g}"
        return None

    return [refutation(record) for record in records]


def proved_optimum(records: Sequence[Record]) -> float:
    """The lowest energy with a proof that nothing refutes; +inf if infeasible, NaN without one."""
    standing = (record for record, why in zip(records, refutations(records), strict=True) if not why)
    return min((record["energy"] for record in standing if record["status"] in PROVED), default=math.nan)


def reference_is_beaten(records: Sequence[Record]) -> bool:
    """Whether an assignment is better than the suite's reference, if there is one."""
    best = min(records, key=lambda record: record["energy"])
    known = best.get("reference")
    return known is not None and best["energy"] < known["energy"] - known["tolerance"] - best["tolerance"]


def failures(records: Sequence[Record], *, need_optimum: bool) -> list[str]:
    """What is wrong with these records. With `need_optimum`, the exact solvers must agree on a proof."""
    found = [why for why in refutations(records) if why]
    if reference_is_beaten(records) and records[0]["reference"]["proved"]:
        best = min(records, key=lambda record: record["energy"])
        found.append(
            f"{best['solver']} found the energy {best['energy']:.12g}, but the suite calls "
            f"{best['reference']['energy']:.12g} optimal"
        )
    found += [_described(record) for record in records if record["status"] == NoResult.NOT_LOADED]
    if need_optimum and not found:
        found += _unsettled(records)
    if not found and all(record["status"] == "unknown" or not has_result(record) for record in records):
        found.append(f"no solver found an answer: {'; '.join(dict.fromkeys(map(_described, records)))}")
    return list(dict.fromkeys(found))


def _unsettled(records: Sequence[Record]) -> Iterator[str]:
    exact = [record for record in records if record["solver"] in EXACT_SOLVERS]
    for first, second in itertools.combinations(exact, 2):
        ulp = math.ulp(min(first["energy"], second["energy"]))
        if abs(first["energy"] - second["energy"]) > max(first["tolerance"], second["tolerance"]) + ulp:
            yield f"the exact solvers disagree: {_described(first)}; {_described(second)}"
            return
    if len(exact) > 1 and math.isnan(proved_optimum(records)):
        yield f"the optimum is not proved: {'; '.join(map(_described, exact))}"


def _described(record: Record) -> str:
    if not has_result(record):
        return f"{record['solver']} ({record['status']}): {record['note']}"
    return (
        f"{record['solver']} ended at {record['energy']:.12g} ({record['status']}, {record['stop_reason']})"
    )
