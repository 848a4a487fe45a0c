"""A study's report: a verdict for each claim, then sections of text, tables and figures."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from mapbench.reporting.files import OutputFolder
from mapbench.reporting.page.folder import TABLES, write_page
from mapbench.reporting.page.markdown import markdown
from mapbench.reporting.page.parts import Block, Code, Finding, Notice, Page, Picture, Section, printed
from mapbench.reporting.text_tables import Table

__all__ = ["PAGE", "Block", "Code", "Finding", "Picture", "Report", "Section", "Table", "file_names"]

PAGE = "README.md"
_VERDICTS = "verdicts.csv"
_FAILURES_LISTED = 20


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

    def write(self, folder: Path, names: Iterable[str] = ()) -> None:
        """An earlier report's files among `names` are removed if this one lacks them."""
        verdicts = Table("Verdicts", ["Claim", "Verdict", "Evidence"], self.findings, words=range(3))
        checked = Notice(
            self.check_summary, "bad" if self.failures else "good", self.failures[:_FAILURES_LISTED]
        )
        page = Page(self.title, [self.introduction, verdicts, checked, *self.sections, self.closing])
        blocks = list(printed(self.sections))
        pictures = (block.name for block in blocks if isinstance(block, Picture))
        data = (name for block in blocks if isinstance(block, Section) for name in block.data)
        out = OutputFolder(folder, [*file_names(pictures, data), *names])
        out.write_csv(_VERDICTS, pd.DataFrame(self.findings, columns=Finding._fields))
        write_page(page, out, {PAGE: markdown})


def file_names(pictures: Iterable[str], data: Iterable[str]) -> list[str]:
    """Of a study with these pictures and data, so that its folder can be checked before the work."""
    images = (f"{name}.{suffix}" for name in pictures for suffix in ("png", "pdf"))
    return [PAGE, TABLES, _VERDICTS, *images, *(f"{name}.csv" for name in data)]
