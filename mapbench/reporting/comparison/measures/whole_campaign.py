"""A whole campaign, judged once for all the tables and plots."""

from collections import defaultdict

from mapbench.records.campaign import Campaign
from mapbench.reporting.comparison.measures.contest import Contest
from mapbench.reporting.comparison.measures.duels import duels
from mapbench.reporting.comparison.measures.ranking import ranking


class Comparison:
    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.contests = [Contest(records) for records in campaign.by_instance().values()]
        named = dict.fromkeys(record["solver"] for record in campaign.records)
        self.solvers = [solver for solver in named if any(solver in c.runs for c in self.contests)]
        """Those that took any instance, in the plan's order, which also gives each its style."""
        families = defaultdict(list)
        for contest in self.contests:
            families[contest.family].append(contest)
        self.families: dict[str, list[Contest]] = dict(families)
        self.overall = ranking(self.contests, self.solvers)
        self.ranked = [standing.solver for _, standing in self.overall]
        self.by_family = {family: ranking(group, self.solvers) for family, group in families.items()}
        self.duels = duels(self.contests)
