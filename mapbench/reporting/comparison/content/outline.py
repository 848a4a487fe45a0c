"""The report, section by section."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from mapbench.reporting.charts.chart import Chart, style_of
from mapbench.reporting.comparison.content import (
    cells,
    curves,
    league_tables,
    main_job,
    notices,
    per_instance,
    rivals,
    setup,
)
from mapbench.reporting.comparison.content.curves import Styles
from mapbench.reporting.comparison.content.glossary import GLOSSARY
from mapbench.reporting.comparison.measures.contest import Contest
from mapbench.reporting.comparison.measures.whole_campaign import Comparison
from mapbench.reporting.page.parts import Block, Charts, Code, Notice, Page, Section
from mapbench.reporting.wording import counted, listed

IMAGES = ("plot-progress", "plot-profiles", "plot-scaling", "plot-traces")

_FAMILIES_SCALED, _INSTANCES_TRACED, _LONGEST_UNFOLDED = 3, 3, 25
_PROGRESS = (
    "The mean score of the best energy so far, and of the lower bound. An instance not taken scores 0."
)
_PROFILES = (
    "The share of all instances on which a solver is within a factor of the fastest, or within a gap of the "
    "reference, by its median over seeds. Higher is better."
)
_SCALING = "Medians over the runs of each size. A point is left out unless most of those runs got there."
_TRACES = (
    "Medians over seeds. A line ends where its solver's last run stopped. Bounds that never leave the floor "
    "are left out."
)


def outline(comparison: Comparison) -> Page:
    campaign = comparison.campaign
    styles = {solver: style_of(comparison.solvers.index(solver)) for solver in comparison.ranked}
    lead: list[Block] = list(notices.verdict(campaign))
    if warnings := [*notices.missing_results(campaign), *notices.cautions(comparison)]:
        lead.append(Notice("Read the ranking with this in mind:", "warning", warnings))
    if campaign.need_optimum and campaign.records:
        lead.append(main_job.summary(campaign))
    lead.append(setup.overview(comparison))

    parts: dict[str, list[Block]] = {}
    if styles:
        parts = {
            "Ranking": _ranking(comparison),
            "Plots": list(_plots(comparison, styles)),
            "Wins and losses": list(_losses(comparison)),
            "Families": list(_families(comparison, styles)),
            "Instances": list(_instances(comparison, styles)),
        }
    parts |= {"Set-up": list(_setup(comparison)), "Measures": [GLOSSARY]}
    sections = [
        Section(title, blocks, anchor=title.lower().replace(" ", "-"))
        for title, blocks in parts.items()
        if blocks
    ]
    return Page(campaign.title, [*lead, *sections], styles)


def _ranking(comparison: Comparison) -> list[Block]:
    ranking, contests = comparison.overall, comparison.contests
    return [
        "Solvers are ranked by score: 100 for the best known energy, 50 for a gap of 1%, and 0 for no "
        "answer. Ties go to the number best, then the number proved, then the time to target.",
        league_tables.standings("All instances", ranking, len(contests)),
        league_tables.budgets("Score by time budget", ranking, contests),
        *league_tables.intervals("Intervals over seeds", ranking),
    ]


def _plots(comparison: Comparison, styles: Styles) -> Iterator[Block]:
    contests, families = comparison.contests, comparison.families
    yield Charts(_PROGRESS, curves.progress(contests, styles), "plot-progress")
    if len(styles) > 1 and len(contests) > 1:
        yield Charts(f"Performance profiles. {_PROFILES}", curves.profiles(contests, styles), "plot-profiles")

    scaled = (curves.scaling(family, group, styles) for family, group in families.items())
    pairs = sorted(filter(None, scaled), key=_size_ratio, reverse=True)
    if pairs:
        more = " These families span the widest sizes; the HTML page has the others under Families."
        charts = [chart for pair in pairs[:_FAMILIES_SCALED] for chart in pair]
        yield Charts(f"Scaling. {_SCALING}{more * (len(pairs) > _FAMILIES_SCALED)}", charts, "plot-scaling")

    # The largest of each family comes before the second largest of any.
    places = {
        c: place for group in families.values() for place, c in enumerate(sorted(group, key=_larger_first))
    }
    traceable = sorted(filter(_has_trace, contests), key=lambda c: (places[c], _larger_first(c)))
    if traceable:
        which = "The largest instances; the HTML page has all under Instances. " * (
            len(traceable) > _INSTANCES_TRACED
        )
        charts = [chart for c in traceable[:_INSTANCES_TRACED] for chart in curves.traces(c, styles)]
        yield Charts(which + _TRACES, charts, "plot-traces")


def _losses(comparison: Comparison) -> Iterator[Block]:
    if len(comparison.solvers) > 1:
        yield from (*rivals.head_to_head(comparison), rivals.worst_cases(comparison))


def _families(comparison: Comparison, styles: Styles) -> Iterator[Block]:
    if len(comparison.families) == 1:
        return
    yield league_tables.family_scores(comparison)
    for index, (family, contests) in enumerate(comparison.families.items()):
        ranking, size = comparison.by_family[family], counted(len(contests), "instance")
        blocks: list[Block] = ["No solver took this family."]
        if ranking:
            size += f"; first: {listed(standing.solver for place, standing in ranking if place == 1)}"
            blocks = [
                league_tables.standings(f"{family}: ranking", ranking, len(contests)),
                league_tables.budgets(f"{family}: score by time budget", ranking, contests),
                *league_tables.intervals(f"{family}: intervals over seeds", ranking),
            ]
        if ranking and len(contests) > 1:
            charts = [*curves.progress(contests, styles), *curves.profiles(contests, styles)[:2]]
            blocks.append(Charts("", charts + curves.scaling(family, contests, styles)))
        yield Section(family, blocks, folded=True, remark=size, anchor=f"family-{index}")


def _instances(comparison: Comparison, styles: Styles) -> Iterator[Block]:
    references = [contest.reference for contest in comparison.contests]
    standings = Counter(reference.standing for reference in references)
    yield f"References: {listed(f'{count:,} {standing}' for standing, count in standings.items())}."
    if outcomes := Counter(reference.against_published for reference in references if reference.published):
        yield f"Published values: {listed(f'{count:,} {outcome}' for outcome, count in outcomes.items())}."
    for table in (per_instance.references(comparison), per_instance.gaps(comparison)):
        folded = Section(table.title, [table], folded=True, remark=counted(len(table.rows), "row"))
        yield folded if len(table.rows) > _LONGEST_UNFOLDED else table

    links = per_instance.instance_cells(comparison)
    for contest in comparison.contests:
        first, reference = contest.records[0], contest.reference
        blocks: list[Block] = [Charts("", curves.traces(contest, styles))] if _has_trace(contest) else []
        blocks += [
            per_instance.results(contest, comparison.ranked),
            f"Family {contest.family}, {counted(first['factors'], 'factor')}, floor {first['floor']:.12g}, "
            f"hash {first['instance_hash']}.",
        ]
        known = f" {cells.energy(reference.energy)}" * (reference.energy < math.inf)
        remark = f"{counted(contest.variables, 'variable')}; {reference.standing}{known}"
        yield Section(
            contest.name, blocks, folded=True, remark=remark, anchor=links[contest.name].link, html_only=True
        )


def _setup(comparison: Comparison) -> Iterator[Block]:
    campaign = comparison.campaign
    yield from ("The campaign was run by this command:", Code(campaign.command))
    tables = (setup.solvers(campaign), setup.hardware(campaign), setup.without_results(campaign))
    yield from (table for table in tables if table.rows)


def _size_ratio(charts: Sequence[Chart]) -> float:
    """Of the largest size that has a point to the smallest."""
    lines = (line for chart in charts for line in chart.lines)
    sizes = [x for line in lines for x, y in zip(line.x, line.y, strict=True) if math.isfinite(y)] or [1]
    return max(sizes) / min(sizes)


def _larger_first(contest: Contest) -> int:
    return -contest.variables


def _has_trace(contest: Contest) -> bool:
    traced = any(len(run.times) > 1 for runs in contest.runs.values() for run in runs)
    return traced and contest.reference.energy < math.inf
