"""A study's report: a verdict for each claim, then sections of text, tables and figures."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from mapbench.reporting import figures, files, tables

PAGE = "README.md"
_FAILURES_LISTED = 20


class Finding(NamedTuple):
    claim: str
    verdict: str
    evidence: str


class Picture(NamedTuple):
    name: str
    description: str
    figure: Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[str | pd.DataFrame | Picture]
    """Paragraphs of Markdown, tables of formatted cells, and figures."""
    findings: Sequence[Finding] = ()
    data: dict[str, pd.DataFrame] = field(default_factory=dict)
    """The numbers behind it, each saved as NAME.csv."""


@dataclass(frozen=True)
class Report:
    title: str
    introduction: str
    sections: Sequence[Section]
    checks: int
    """How many checks that must hold were made."""
    failures: Sequence[str]
    closing: str

    @property
    def findings(self) -> list[Finding]:
        return [finding for section in self.sections for finding in section.findings]

    @property
    def check_summary(self) -> str:
        if self.failures:
            return f"{len(self.failures):,} of {self.checks:,} checks that must hold FAILED."
        return f"All {self.checks:,} checks that must hold passed."

    def write(self, folder: Path) -> None:
        """The page comes last, so that it never names a file that is missing."""
        files.prepare_folder(folder, PAGE)
        verdicts = pd.DataFrame(self.findings, columns=["Claim", "Verdict", "Evidence"])
        page = [f"# {self.title}", self.introduction, tables.markdown_table(verdicts), self.check_summary]
        if self.failures:
            listed = self.failures[:_FAILURES_LISTED]
            page.append("\n".join(f"- {tables.markdown_text(failure)}" for failure in listed))
        for section in self.sections:
            page += [f"## {section.title}", *(_written(block, folder) for block in section.blocks)]
            for name, frame in section.data.items():
                files.write_csv(frame, folder / f"{name}.csv", float_format="%.6g")
            if section.data:
                page.append(f"Data: {', '.join(f'[{name}.csv]({name}.csv)' for name in section.data)}.")
        files.write_csv(verdicts.rename(columns=str.lower), folder / "verdicts.csv")
        files.write_text("\n\n".join([*page, "---", self.closing]) + "\n", folder / PAGE)


def _written(block: str | pd.DataFrame | Picture, folder: Path) -> str:
    if isinstance(block, Picture):
        figures.write_png(block.figure, folder / f"{block.name}.png")
        return f"![{block.description}]({block.name}.png)"
    return block if isinstance(block, str) else tables.markdown_table(block)
