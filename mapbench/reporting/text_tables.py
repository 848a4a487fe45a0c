"""Data frames as text."""

import re

import pandas as pd

_MARKDOWN_SYNTAX = re.compile(r"[\\`*\[\]|~$]|(?<!\w)_|_(?!\w)|<(?=[\w/!?])|&(?=[\w#]+;)")
_NUMBER = re.compile(r"[-+]?(\d|inf$)|-$")


def printable(value: object) -> str:
    """One line, with no control character for a terminal to act on."""
    text = str(value)
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def markdown_text(value: object) -> str:
    return _MARKDOWN_SYNTAX.sub(r"\\\g<0>", printable(value))


def markdown_table(frame: pd.DataFrame) -> str:
    """Cells are shown by `str`, so format numbers first."""
    rule = ["---:" if _is_numeric(column) else "---" for _, column in frame.items()]
    rows = [list(map(markdown_text, row)) for row in (frame.columns, *frame.itertuples(index=False))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], rule, *rows[1:]))


def plain_table(frame: pd.DataFrame) -> str:
    columns = []
    for name, column in frame.items():
        cells = [printable(cell) for cell in (name, *column)]
        justify = str.rjust if _is_numeric(column) else str.ljust
        width = max(map(len, cells))
        columns.append([justify(cell, width) for cell in cells])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _is_numeric(column: pd.Series) -> bool:
    return all(_NUMBER.match(str(cell)) for cell in column)
