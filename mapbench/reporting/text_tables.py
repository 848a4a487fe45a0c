"""A table of text, and its Markdown and plain forms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, Self

if TYPE_CHECKING:  # Plots use this module, and should not wait for pandas.
    import pandas as pd

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<!\w)_|_(?!\w)|<(?=[\w/!?])|&(?=[\w#]+;)")
_NUMBER = re.compile(r"[-+−]?(\d|inf$)|-$")


class Cell(NamedTuple):
    text: str
    strong: bool = False
    shade: float = 0.0
    """From -1 for bad to 1 for good."""
    solver: bool = False
    """Whether the text is a solver's label, to be shown with its line and marker."""
    link: str = ""
    """The anchor of a section."""


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    """Cells, or their text."""
    note: str = ""
    words: Sequence[int] = (0,)
    """The columns that are not numbers."""

    @classmethod
    def of(cls, frame: "pd.DataFrame", title: str = "", note: str = "") -> Self:
        """Cells are shown by `str`, so format numbers first."""
        numeric = (all(_NUMBER.match(str(cell)) for cell in column) for _, column in frame.items())
        words = [index for index, numbers in enumerate(numeric) if not numbers]
        return cls(title, list(map(str, frame)), list(frame.itertuples(index=False)), note, words)

    @property
    def cells(self) -> list[list[Cell]]:
        return [[cell if isinstance(cell, Cell) else Cell(str(cell)) for cell in row] for row in self.rows]


def printable(value: object) -> str:
    """One line, with no control character for a terminal to act on."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def markdown_text(value: object) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(value))


def markdown_table(table: Table) -> str:
    rule = ["---" if column in table.words else "---:" for column in range(len(table.header))]
    rows = [
        [f"**{markdown_text(cell.text)}**" if cell.strong else markdown_text(cell.text) for cell in row]
        for row in table.cells
    ]
    return "\n".join(f"| {' | '.join(row)} |" for row in (map(markdown_text, table.header), rule, *rows))


def plain_table(table: Table) -> str:
    columns = []
    for index, (name, *cells) in enumerate(zip(table.header, *table.cells, strict=True)):
        texts = [printable(text) for text in (name, *(cell.text for cell in cells))]
        justify, width = str.ljust if index in table.words else str.rjust, max(map(len, texts))
        columns.append([justify(text, width) for text in texts])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))
