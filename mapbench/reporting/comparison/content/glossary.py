"""The measures in brief, so that a report can be read on its own."""

from mapbench.reporting.comparison.measures.judged_run import SHORTEST, SLACK_SECONDS, SLACK_SHARE
from mapbench.reporting.comparison.measures.reference import KNEE
from mapbench.reporting.text_tables import Table
from mapbench.reporting.wording import duration, number

_MEANINGS = {
    "Reference": "The lowest energy known for an instance, found here or published. It is the target.",
    "Floor": "The constant plus the sum of every table's minimum. No energy is below it.",
    "Gap": "(energy − reference) / (energy − floor), and 100% without an answer.",
    "Score": f"100 × (1 − ln(1 + {number(1 / KNEE)} × gap) / ln {number(1 + 1 / KNEE)}), averaged over seeds "
    "and then over all instances. Gaps of 0.1%, 1% and 10% score about 75, 50 and 25. "
    "A bound is scored by (reference − bound) / (reference − floor).",
    "Took": "Instances that the solver accepted. A crash is a loss; an unsupported model is not taken.",
    "Best": "Instances on which no other run found a lower energy in time.",
    "Proved": "Instances proved optimal or infeasible in time. A refuted proof never counts.",
    "Time to target": "The geometric mean of the time to reach the reference. A miss counts as twice "
    f"the limit, and never less than the limit with its slack. "
    f"A time under {duration(SHORTEST)} counts as {duration(SHORTEST)}.",
    "Primal integral": "The gap, averaged over the time from the start to the limit.",
    "In time": f"Within the limit plus {SLACK_SHARE:.0%} or {SLACK_SECONDS} s. Nothing later counts.",
    "Failed runs": "Runs that were refuted, crashed, were killed for time or ran out of memory.",
}
GLOSSARY = Table(
    "Definitions",
    ["Term", "Meaning"],
    list(_MEANINGS.items()),
    "Adding a constant to an instance's costs, or multiplying them by a positive one, changes no measure.",
    words=[0, 1],
)
