"""The verdicts and tables for Lemma 1 and Theorem 1."""

import pandas as pd

from mapbench.reporting.report import Block, Finding, Section, Table
from mapbench.reporting.wording import count_of, number, number_span, percent, percent_span
from mapbench.studies.intervals import ALARM_CONFIDENCE, CONFIDENCE
from mapbench.studies.vacuity import NOT_VACUOUS
from mapbench.studies.validate.verdicts import verdict

_THEOREM = "Theorem 1: error ≤ 2ε with probability ≥ 1 − δ"
_LEMMA = "Lemma 1: mean error ≤ ε after 2n ln n steps"
_METHOD = (
    "φ, K and the 4·ln(1/δ)·n ln n steps are the theorem's. It takes any valid growth (ρ, C), and each is "
    "checked on its graph; beyond paths and cycles ρ = 2 is used, as it gives smaller balls than the true "
    "rate. Runs start from random labels, and H* comes from variable elimination. A run stops early only "
    "at the optimum, where no later step could change its error. The instances and ε were chosen so that "
    "the trivial answers miss 2ε, and the numbers of runs so that a case can both pass and fail. A "
    "permutation or planted instance rewards each edge whose labels follow a permutation of its own. The "
    "controls are vacuous on purpose."
)
_RULE = (
    f"Theorem 1 holds if, in every case that is not vacuous, the {CONFIDENCE:.0%} interval for Pr[error ≤ "
    f"2ε] lies at or above 1 − δ. It fails if in any case the {ALARM_CONFIDENCE:.3%} interval lies below 1 "
    "− δ − 1/n. Lemma 1 holds if the upper limit of the mean error is at most ε, and fails if a mean of ε "
    "is ruled out at that higher level. Neither assumes a law for the errors, so the limit is above 0 even "
    "if every error is 0."
)


def _met_at_radius_2(cases: pd.DataFrame) -> str:
    return count_of(cases["radius_2_error"] <= 2 * cases["epsilon"])


def _scope(cases: pd.DataFrame) -> str:
    real = cases[cases["theorem_vacuous"] == NOT_VACUOUS]
    return (
        "The cases that count are all thin graphs, since the theorem's balls are too wide to solve on "
        "others, and they try random starts alone, where the theorem allows any. A solver whose every radius "
        "was 1 would make single-site updates, which miss 2ε on them. But a pass shows only that the "
        "guarantee is met, and not that its φ, K or step count is needed: one run of 2n ln n steps with "
        f"every radius 2 meets 2ε in {_met_at_radius_2(real)} of them."
    )


def findings(cases: pd.DataFrame) -> list[Finding]:
    return [Finding(_THEOREM, *_on_theorem(cases)), Finding(_LEMMA, *_on_lemma(cases))]


def _on_theorem(cases: pd.DataFrame) -> tuple[str, str]:
    real = cases[cases["theorem_vacuous"] == NOT_VACUOUS]
    shown = real["success_low"] >= 1 - real["delta"]
    evidence = f"{count_of(cases['theorem_vacuous'] != NOT_VACUOUS)} cases are vacuous."
    if len(real):
        trivial = real[["random_error", "constant_error", "single_site_error"]].min(axis=1)
        evidence = (
            f"Shown in {count_of(shown)} cases (n = {number_span(real['n'])}, "
            f"{number_span(real['full_runs'])} runs each), where 2ε is {percent_span(2 * real['epsilon'])} "
            f"and the best trivial answer errs by {percent_span(trivial)}. The worst run errs by "
            f"{percent(real['worst_error'].max())}. Balls of radius 2 alone meet the bound in "
            f"{_met_at_radius_2(real)}. {evidence}"
        )
    return verdict(cases["theorem_refuted"], shown), evidence


def _on_lemma(cases: pd.DataFrame) -> tuple[str, str]:
    real = cases[cases["lemma_vacuous"] == NOT_VACUOUS]
    shown = real["lemma_error_high"] <= real["epsilon"]
    evidence = f"{count_of(cases['lemma_vacuous'] != NOT_VACUOUS)} cases are vacuous."
    if len(real):
        evidence = (
            f"Shown in {count_of(shown)} cases. The mean error is {percent_span(real['lemma_error'])} for ε "
            f"of {percent_span(real['epsilon'])}. On these instances the sharpened lemmas prove a bound "
            f"{number_span(real['epsilon'] / real['proved_error'])} times smaller than ε. {evidence}"
        )
    return verdict(cases["lemma_refuted"], shown), evidence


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
            "Steps to reach ε": number(row.steps_to_epsilon),
            "Last step that gained": f"{row.last_gain:,}",
        }
        for row in rows
    )
    theorem = pd.DataFrame(
        {
            "Case": row.instance,
            "2ε": percent(2 * row.epsilon),
            "Random": percent(row.random_error),
            "Constant": percent(row.constant_error),
            "Single-site": percent(row.single_site_error),
            "Radius 2": percent(row.radius_2_error),
            "LOC-ALGO, worst": percent(row.worst_error),
            "Runs at the optimum": f"{row.at_optimum} of {row.full_runs}",
            "Pr[error ≤ 2ε]": f"{row.success_low:.3f} to {row.success_high:.3f}",
            "Largest ball": percent(row.largest_share),
            "Vacuous": row.theorem_vacuous,
        }
        for row in rows
    )
    lemma = pd.DataFrame(
        {
            "Case": row.instance,
            "ε": percent(row.epsilon),
            "Mean error": percent(row.lemma_error),
            "Its upper limit": percent(row.lemma_error_high),
            "Proved mean error": percent(row.proved_error),
            "Vacuous": row.lemma_vacuous,
        }
        for row in rows
    )
    blocks: list[Block] = [
        _METHOD,
        Table.of(settings, "The theorem's parameters", "The last two columns are of the slowest run."),
        _RULE,
        Table.of(
            theorem, "Errors beside Theorem 1", "The largest ball is a share of n, over the steps taken."
        ),
        Table.of(
            lemma,
            "Errors after 2n ln n steps, beside Lemma 1",
            "The proved mean error is the sharpened guarantee. These runs cannot confirm it where their "
            "upper limit is above it.",
        ),
        _scope(cases),
    ]
    listing = runs[["instance", "seed", "iterations", "last_gain", "error", "largest_share"]]
    data = {"theorem": cases, "theorem-runs": listing.sort_values(["instance", "seed"]).convert_dtypes()}
    return Section("At the theorem's own parameters", blocks, findings(cases), data)
