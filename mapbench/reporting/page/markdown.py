"""A page as GitHub's Markdown."""

import html
import re
from collections.abc import Iterator, Sequence

from mapbench.reporting.page.parts import Block, Code, Figure, Notice, Page, Table
from mapbench.reporting.text_tables import markdown_text, printable

# What starts a heading, a quotation or a list, and what ends a heading.
_BLOCK_SYNTAX = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-#>+=])|#$")
_ALERTS = {"warning": "WARNING", "bad": "CAUTION"}


def markdown(page: Page) -> str:
    return "\n\n".join([f"# {_line(page.title)}", *_blocks([*page.lead, *page.sections])]) + "\n"


def _blocks(blocks: Sequence[Block]) -> Iterator[str]:
    for block in blocks:
        if isinstance(block, str):
            yield _line(block)
        elif isinstance(block, Table):
            yield from _table(block)
        elif isinstance(block, Figure):
            if block.name:
                yield from (f"![{block.name}]({block.name}.png)", _line(block.caption))
        elif isinstance(block, Notice):
            lines = [_line(block.text), *(f"- {_line(item)}" for item in block.items)]
            if block.tone in _ALERTS:
                lines = [f"> {line}" for line in (f"[!{_ALERTS[block.tone]}]", *lines)]
            yield "\n".join(lines)
        elif isinstance(block, Code):
            yield f"    {printable(block.text)}"
        elif block.html_only:
            continue
        elif block.folded:
            title, remark = (html.escape(printable(text)) for text in (block.title, block.remark))
            yield f"<details><summary><b>{title}</b> {remark}</summary>"
            yield from (*_blocks(block.blocks), "</details>")
        else:
            yield from (f"## {_line(block.title)}", *_blocks(block.blocks))


def _table(table: Table) -> Iterator[str]:
    rule = ["---" if column in table.words else "---:" for column in range(len(table.header))]
    rows = [
        [f"**{markdown_text(cell.text)}**" if cell.strong else markdown_text(cell.text) for cell in row]
        for row in table.cells
    ]
    yield f"#### {_line(table.title)}"
    yield "\n".join(f"| {' | '.join(row)} |" for row in (map(markdown_text, table.header), rule, *rows))
    if table.note:
        yield _line(table.note)


def _line(text: str) -> str:
    return _BLOCK_SYNTAX.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", markdown_text(text.strip()))
