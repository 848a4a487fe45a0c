"""The verdicts and tables for Lemma 1 and Theorem 1."""

import pandas as pd

from mapbench.reporting.report import Finding, Section, Table
from mapbench.reporting.wording import count_of, number, number_span, percent, percent_span
from mapbench.studies.vacuity import NOT_VACUOUS, vacuity

_THEOREM = "Theorem 1: error ≤ 2ε with probability ≥ 1 − δ"
_LEMMA = "Lemma 1: mean error ≤ ε after 2n ln n steps"
_NO_TEST = "says nothing", "Every case is vacuous."


def findings(cases: pd.DataFrame) -> list[Finding]:
    return [Finding(_THEOREM, *_on_theorem(cases)), Finding(_LEMMA, *_on_lemma(cases))]


def _on_theorem(cases: pd.DataFrame) -> tuple[str, str]:
    real = cases[cases["theorem_vacuous"] == NOT_VACUOUS]
    if real.empty:
        return _NO_TEST
    shown = (real["short_success_low"] >= 1 - real["delta"]) & (real["worst_error"] <= 2 * real["epsilon"])
    return "holds" if shown.all() else "NOT CONFIRMED", (
        f"Shown in {count_of(shown)} non-vacuous cases (n = {number_span(real['n'])}), where 2ε is "
        f"{percent_span(2 * real['epsilon'])} and random labels err by "
        f"{percent_span(real['random_error'])}. The worst full run errs by "
        f"{percent(real['worst_error'].max())}. Runs reach ε within "
        f"{percent((real['steps_to_epsilon'] / real['iterations']).max(skipna=False), 2)} of their steps. "
        f"Vacuous cases: {len(cases) - len(real)}."
    )


def _on_lemma(cases: pd.DataFrame) -> tuple[str, str]:
    real = cases[cases["lemma_vacuous"] == NOT_VACUOUS]
    if real.empty:
        return _NO_TEST
    shown = (real["short_error_high"] <= real["epsilon"]) & (real["lemma_error"] <= real["epsilon"])
    return "holds" if shown.all() else "NOT CONFIRMED", (
        f"Shown in {count_of(shown)} non-vacuous cases. The mean error is "
        f"{percent_span(real['lemma_error'])} for ε of {percent_span(real['epsilon'])}. The sharpened "
        f"lemmas prove a bound {number_span(real['epsilon'] / real['proved_error'])} times smaller than ε."
    )


def section(cases: pd.DataFrame, runs: pd.DataFrame) -> Section:
    rows = list(cases.itertuples())
    settings = pd.DataFrame(
        {
            "Case": row.instance,
            "n": f"{row.n:,}",
            "ρ, C": f"{row.rho:g}, {row.C:g}",
            "ε": f"{row.epsilon:g}",
            "δ": f"{row.delta:g}",
            "φ": number(row.phi),
            "K": f"{row.K:,}",
            "Steps": f"{row.iterations:,}",
            "Largest ball": percent(row.largest_share),
            "Random error": percent(row.random_error),
            "Vacuous for Lemma 1": row.lemma_vacuous,
            "Vacuous for Theorem 1": row.theorem_vacuous,
        }
        for row in rows
    )
    results = pd.DataFrame(
        {
            "Case": row.instance + " (vacuous)" * (row.theorem_vacuous != NOT_VACUOUS),
            "Proved mean error": percent(row.proved_error),
            "Full runs": row.full_runs,
            "Error at 2n ln n": percent(row.lemma_error),
            "Worst final error": percent(row.worst_error),
            "Steps to reach ε": number(row.steps_to_epsilon),
            "Short runs × steps": f"{row.short_runs} × {row.short_iterations:,}",
            "Their mean error": f"{percent(row.short_error_mean)} ± "
            + percent(row.short_error_high - row.short_error_mean, 2),
            "Their Pr[error ≤ 2ε]": f"{row.short_success_low:.3f} to {row.short_success_high:.3f}",
        }
        for row in rows
    )
    method = (
        "φ, K and the 4·ln(1/δ)·n ln n steps are the theorem's, from a growth (ρ, C) that is checked on "
        "the graph. Runs start from random labels, and H\\* comes from variable elimination. The largest "
        "ball is a share of n."
    )
    reading = (
        "A short run is the first 2φn steps of a full run. Since H never falls, short runs bound the error "
        "of full ones, and there are enough of them for an interval. A claim counts as shown if both the "
        "full runs and that interval meet it. The proved mean error uses the exact Lemma 4 and the "
        "sharpened Lemma 3. Steps to reach ε are judged by the run's own lower bound."
    )
    data = {"theorem": cases, "theorem-runs": _run_list(cases, runs)}
    return Section(
        "At the theorem's own parameters",
        [method, Table.of(settings, "Cases"), reading, Table.of(results, "Results")],
        findings(cases),
        data,
    )


def _run_list(cases: pd.DataFrame, runs: pd.DataFrame) -> pd.DataFrame:
    columns = ["instance", "kind", "seed", "iterations", "error", "random_error", "largest_share"]
    listing = runs[columns].merge(cases[["instance", "epsilon"]]).astype({"iterations": int})
    labels = map(vacuity, listing["largest_share"], listing["random_error"], 2 * listing["epsilon"])
    return listing.assign(theorem_vacuous=list(labels))
