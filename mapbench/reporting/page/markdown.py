"""A page as GitHub's Markdown."""

import html
import re
from collections.abc import Iterator, Sequence

from mapbench.reporting.page.parts import Block, Charts, Code, Notice, Page, Picture, Section
from mapbench.reporting.text_tables import Table, markdown_table, markdown_text, printable

# What starts a heading, a quotation or a list, and what ends a heading.
_BLOCK_SYNTAX = re.compile(r"^(\d*)((?<=\d)[.)](?= |$)|(?<!\d)[-#>+=])|#$")
_ALERTS = {"warning": "WARNING", "bad": "CAUTION"}


def markdown(page: Page) -> str:
    return "\n\n".join(filter(None, [f"# {_line(page.title)}", *_blocks(page.blocks)])) + "\n"


def _blocks(blocks: Sequence[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case str():
                yield _line(block)
            case Table(title=title, note=note):
                yield from (title and f"#### {_line(title)}", markdown_table(block), _line(note))
            case Picture(name, description):
                yield f"![{markdown_text(description)}]({name}.png)"
            case Charts(caption, _, name) if name:
                yield from (f"![{name}]({name}.png)", _line(caption))
            case Notice(text, tone, items):
                lines = [_line(text), *(f"- {_line(item)}" for item in items)]
                yield "\n> ".join([f"> [!{_ALERTS[tone]}]", *lines]) if tone in _ALERTS else "\n".join(lines)
            case Code(text):
                yield f"    {printable(text)}"
            case Section(html_only=False):
                title, remark = (html.escape(printable(text)) for text in (block.title, block.remark))
                summary = f"<details><summary><b>{title}</b> {remark}</summary>"
                links = ", ".join(f"[{name}.csv]({name}.csv)" for name in block.data)
                yield summary if block.folded else f"## {_line(block.title)}"
                yield from (*_blocks(block.blocks), links and f"Data: {links}.", "</details>" * block.folded)


def _line(text: str) -> str:
    return _BLOCK_SYNTAX.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", markdown_text(text.strip()))
