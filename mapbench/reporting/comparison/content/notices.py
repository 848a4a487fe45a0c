"""What a reader must see before the ranking."""

from collections import Counter
from collections.abc import Iterable, Iterator

from mapbench.records.campaign import Campaign
from mapbench.records.record import NoResult
from mapbench.reporting.comparison.content.setup import machine_of
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.page.parts import Block, Notice, Section
from mapbench.reporting.wording import counted, listed

_FAILURES_UNFOLDED = 12


def verdict(campaign: Campaign) -> Iterator[Block]:
    failed = [f"{name}: {why}" for name, reasons in campaign.failures().items() for why in reasons]
    if failed:
        yield Notice("These checks failed:", "bad", failed[:_FAILURES_UNFOLDED])
    elif campaign.records:
        yield Notice("All checks passed.", "good")
    if rest := failed[_FAILURES_UNFOLDED:]:
        yield Section(
            counted(len(rest), "more failed check"), [Notice("These too:", "bad", rest)], folded=True
        )


def missing_results(campaign: Campaign) -> Iterator[str]:
    """An unsupported model is no cause for a warning."""
    for status in NoResult:
        solvers = [record["solver"] for record in campaign.records if record["status"] == status]
        if solvers and status != NoResult.UNSUPPORTED:
            yield f"{status.capitalize()}: {_runs_of(solvers)}."


def cautions(comparison: Comparison) -> Iterator[str]:
    """What makes the ranking less than a fair and final one."""
    campaign, contests = comparison.campaign, comparison.contests
    runs = [run for contest in contests for group in contest.runs.values() for run in group]
    if len(campaign.records) < campaign.planned:
        done = f"{len(campaign.records):,} of {campaign.planned:,}"
        yield f"The campaign is incomplete, with {done} runs. An instance not yet run counts as not taken."
    if interrupted := sum(run.record.get("stop_reason") == "interrupted" for run in runs):
        yield f"Interrupted before the time limit: {counted(interrupted, 'run')}."
    if len(machines := {machine_of(run.record) for run in runs}) > 1:
        yield f"The runs were made on {len(machines)} kinds of machine, so their times may not compare."
    for field, words in (("time_limit", "time limits"), ("threads", "numbers of threads")):
        uneven = sum(len({r.record[field] for group in c.runs.values() for r in group}) > 1 for c in contests)
        if uneven:
            yield f"The solvers had different {words} on {counted(uneven, 'instance')}."
    if late := [run.record["solver"] for run in runs if run.overran]:
        yield f"Past the time limit, and judged by what they had by then: {_runs_of(late)}."


def _runs_of(solvers: Iterable[str]) -> str:
    return listed(f"{solver} ({counted(count, 'run')})" for solver, count in Counter(solvers).items())
