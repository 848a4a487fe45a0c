"""The three properties of any run: H never falls, the error is within its bounds, and Lemma 4."""

import math

import pandas as pd

from mapbench.reporting.report import Finding
from mapbench.reporting.wording import count_of, counted, number, percent, percent_span
from mapbench.studies.intervals import ALARM_CONFIDENCE, CONFIDENCE
from mapbench.studies.lab import Lab
from mapbench.studies.vacuity import LARGEST_SHARE, NOT_VACUOUS, vacuity
from mapbench.studies.validate.runs import trivial_gaps
from mapbench.studies.validate.verdicts import verdict

_SHARP = 0.1
RULES = (
    "H never falls if no recorded step loses, and if the recorded gains account for the change between the "
    "start and the end, both scored on the model. Lemma 3 is checked on each feasible run whose balls "
    "covered a pairwise model. The guarantee is Σ Pr[e ∈ B]·(largest mixed difference)·n/(n − 1), from the "
    f"exact Lemma 4 and the sharpened Lemma 3. It holds if the {CONFIDENCE:.0%} interval of the mean error "
    "is within it in every setting that is not vacuous, and fails if any setting rules it out at "
    f"{ALARM_CONFIDENCE:.3%}. The boundary B is the edges whose ends were last in a ball at different "
    "steps. Its measured share must agree with the exact mean of Pr[e ∈ B] at that same level, with an "
    "allowance for the edges of one ball. That test is vacuous "
    f"if the ball is large, or if it would let a difference of {_SHARP} pass."
)
_ROUNDING = 1e-9


def never_falls(lab: Lab, runs: pd.DataFrame) -> Finding:
    fell = [
        run.rose or run.hidden_loss > _ROUNDING * (abs(run.shift) + abs(run.floor))
        for run in runs.itertuples()
    ]
    lab.require((not one for one in fell), "H never falls")
    evidence = f"It fell in {count_of(fell)} runs."
    return Finding("H never falls", verdict(fell, [True] * len(fell)), evidence)


def within_lemma3(lab: Lab, runs: pd.DataFrame, claim: str, column: str) -> Finding:
    """Where the optimum is only bracketed, a run violates it if its least gap does."""
    bounded = [run for run in runs.itertuples() if max(getattr(run, column), run.energy) < math.inf]
    violated, shown, ratios = [], [], []
    for run in bounded:
        bound = getattr(run, column)
        allowed = bound * (1 + _ROUNDING) + run.tolerance
        violated.append(run.least_gap > allowed)
        ratios += [run.least_gap / bound] if bound > 0 else []
        if vacuity(run.largest_share, trivial_gaps(run), bound) == NOT_VACUOUS:
            shown.append(run.gap <= allowed)
    lab.require((not one for one in violated), claim)
    evidence = "It gives a bound for no run."
    if bounded:
        evidence = (
            f"{counted(sum(violated), 'violation')} in {counted(len(bounded), 'run')}, of which "
            f"{len(bounded) - len(shown):,} are vacuous. The closest reaches "
            f"{percent(max(ratios, default=0))} of its bound."
        )
    return Finding(claim, verdict(violated, shown), evidence)


def within_sharpened_lemma3(lab: Lab, runs: pd.DataFrame) -> Finding:
    return within_lemma3(lab, runs, "Lemma 3 sharpened: gap ≤ Σ mixed difference on B", "lemma3_sharpened")


def within_guarantee(lab: Lab, points: pd.DataFrame) -> Finding:
    claim = "At practical (φ, K): mean error ≤ the sharpened guarantee"
    proved = points[points["note"] == ""]
    real = proved[proved["vacuous"] == NOT_VACUOUS]
    lab.require(~proved["guarantee_refuted"], claim)
    evidence = f"A guarantee is proved in {count_of(points['note'] == '')} settings."
    if len(proved):
        refuted = proved["guarantee_refuted"].sum()
        evidence += f" It is ruled out in {refuted}, and {len(proved) - len(real)} are vacuous."
    if len(real):
        evidence += (
            f" In the other {len(real)}, on {counted(real['instance'].nunique(), 'instance')}, it is "
            f"{percent_span(real['guarantee'])}, and the mean error {percent_span(real['mean_error'])}."
        )
    return Finding(claim, verdict(proved["guarantee_refuted"], real["guarantee_shown"]), evidence)


def boundary_as_computed(lab: Lab, points: pd.DataFrame) -> Finding:
    claim = "At practical (φ, K): Pr[e ∈ B] is as the exact Lemma 4 says"
    tested = points[points["boundary_exact"].notna()]
    lab.require(~tested["boundary_refuted"], claim)
    real = tested[(tested["largest_share"] <= LARGEST_SHARE) & (tested["boundary_allowed"] <= _SHARP)]
    evidence = "It applies to no setting."
    if len(tested):
        evidence = (
            f"It is ruled out in {count_of(tested['boundary_refuted'])} settings, and "
            f"{len(tested) - len(real)} are vacuous. The exact mean is above the printed bound φ in "
            f"{(tested['boundary_exact'] > tested['phi'] + _ROUNDING).sum()}."
        )
    if len(real):
        difference = (real["boundary"] - real["boundary_exact"]).abs().max()
        evidence += (
            f" In the {len(real)} that count, the runs differ from it by at most {number(difference, 2)}."
        )
    return Finding(claim, verdict(tested["boundary_refuted"], [True] * len(real)), evidence)
