"""CSV files, as spreadsheets save and open them."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import NamedTuple

from mapbench.errors import FormatError
from mapbench.formats.text.paths import FilePath, atomic_write, errors_naming
from mapbench.formats.text.source import Source, count_line_ends

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 20


class Sheet(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    """Each is at least as long as the header, with no blanks around its cells."""
    lines: list[int]
    """Where each row ends."""


def read_sheet(path: FilePath, is_heading: Callable[[str], bool]) -> Sheet:
    """The header and the delimiter are those that give the most headings in one of the first rows."""
    source = Source(path)
    with errors_naming(path):
        stored = b"".join(source.chunks())
    try:
        text = stored.decode()
    except UnicodeDecodeError as error:
        line = 1 + count_line_ends(stored[: error.start])
        raise source.error(line, "this is not UTF-8 text; save it as CSV UTF-8") from None

    def headings(delimiter: str) -> int:
        rows = itertools.islice(_reader(text, delimiter, strict=False), _MOST_TITLE_LINES)
        return max((sum(is_heading(cell.strip()) for cell in row) for row in rows), default=0)

    reader = _reader(text, ",")
    try:
        reader = _reader(text, max(_DELIMITERS, key=headings))
        numbered = [([cell.strip() for cell in row], reader.line_num) for row in reader]
    except csv.Error as error:
        raise source.error(max(1, reader.line_num), f"{error}; is a quote left open?") from None
    # A title fills one cell at most.
    filled = [index for index, (row, _) in enumerate(numbered) if any(row)]
    if not filled:
        raise FormatError(f"{path}: the file is empty; its first row must name the columns")
    starts = (i for i in filled if sum(map(bool, numbered[i][0])) > 1 or any(map(is_heading, numbered[i][0])))
    (header, _), *body = numbered[next(starts, filled[0]) :]
    # With one column, a blank line is how a gap is saved.
    while body and not body[-1][0]:
        body.pop()
    body = [(row, line) for row, line in body if len(header) == 1 or len(row) > 1 or any(row)]
    return Sheet(
        header, [row + [""] * (len(header) - len(row)) for row, _ in body], [line for _, line in body]
    )


def _reader(text: str, delimiter: str, strict: bool = True) -> "csv.Reader":  # type: ignore[name-defined]
    return csv.reader(
        io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict
    )


def inert(cell: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front. A number is no formula."""
    is_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
    return f"'{cell}" if is_formula and not re.fullmatch(r"-[0-9]+(\.[0-9]+)?", str(cell)) else cell


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    lines: list[str] = []
    # Only with both in its line ending does the writer quote each.
    csv.writer(SimpleNamespace(write=lines.append)).writerows(map(inert, row) for row in rows)
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def save_csv(path: FilePath, text: str) -> None:
    with atomic_write(path) as file:
        # Without the mark, spreadsheets take a file for their own region's encoding.
        file.write(text.encode("utf-8" if text.isascii() else "utf-8-sig"))
