"""Tokens of the formats that have names and brackets. Each format brings its own `Grammar`."""

import codecs
import math
import re
from collections.abc import Callable
from typing import NamedTuple

from mapbench.errors import FormatError
from mapbench.formats import limits
from mapbench.formats.text.decimals import Decimals, parse_decimals
from mapbench.formats.text.source import Source, count_line_ends, unexpected
from mapbench.model.validation import MAX_ARITY

_BLANKED = bytes.maketrans(b',"', b"  ")
_LOOKAHEAD = 1 << 16
_CHARACTERS_A_NUMBER = 400
"""Enough for any float64 without an exponent."""


class Grammar(NamedTuple):
    marks: str
    """Characters that are tokens by themselves."""
    separators: str
    """Characters that count as blanks."""
    comment: str
    """A pattern that starts with # or /. It also ends a word."""
    string: str = r'"[^"\r\n]*"'
    unquote: Callable[[str], str] = lambda token: token[1:-1]


class Scanner:
    """`token` is the next token as written, and is empty at the end of the file. `at` is its offset.

    The file is unpacked only a little further than it has been understood.
    """

    def __init__(self, source: Source, grammar: Grammar) -> None:
        self.source, self._grammar = source, grammar
        self._chunks, self._is_whole = codecs.iterdecode(source.chunks(), "utf-8"), False
        self.text, self.at, self._entries, self._items = "", 0, 0, 0
        marks, blank, comment = re.escape(grammar.marks), rf"\s{grammar.separators}", grammar.comment
        word = rf'(?:[^{blank}{marks}"#/]++|(?!{comment})[#/])*+'
        self._pattern = re.compile(rf'(?:[{blank}]++|{comment})*+({grammar.string}|[{marks}"]|{word})')
        self._numbers, self._comment = re.compile(f"(?:[^{marks}#/]++|{comment}|[#/])*+"), re.compile(comment)
        self.move_to(0)

    def match(self, pattern: re.Pattern[str], offset: int, spare: int = 0) -> re.Match[str]:
        """For a pattern that always matches, and may be `spare` characters longer than any token."""
        while True:
            match = pattern.match(self.text, offset)
            assert match
            if match.end() - offset > limits.MAX_TOKEN_BYTES + spare:
                cause = (
                    f"this runs on for more than the limit of {limits.MAX_TOKEN_BYTES + spare:,} characters"
                )
                raise self.error(cause, offset)
            if self._is_whole or match.end() + _LOOKAHEAD < len(self.text):
                return match
            self._double_text()

    def _double_text(self) -> None:
        parts, added = [self.text], 0
        try:
            while added <= len(self.text) and not self._is_whole:
                parts.append(next(self._chunks, ""))
                added, self._is_whole = added + len(parts[-1]), not parts[-1]
        except UnicodeDecodeError as error:
            line = 1 + count_line_ends("".join(parts).encode() + error.object[: error.start])
            raise self.source.error(line, "this is not UTF-8 text; save it so") from None
        self.text = "".join(parts)

    def move_to(self, offset: int) -> None:
        match = self.match(self._pattern, offset)
        self.token = token = match[1]
        self.at, self.end = match.span(1)
        is_string = len(token) > 1 and token[0] == '"'
        self.word = self._grammar.unquote(token) if is_string else token.strip(self._grammar.marks + '"')
        """The next token without its quotes; empty if it is a mark."""

    def advance(self) -> None:
        self.move_to(self.end)

    def take_text(self, pattern: re.Pattern[str]) -> str:
        """Pass the next token, and then what `pattern` matches, to which the grammar does not apply."""
        match = self.match(pattern, self.end)
        self.move_to(match.end())
        return match[0]

    def skip(self, marks: str) -> bool:
        """Pass the next token if it is one of these marks."""
        if found := len(self.token) == 1 and self.token in marks:
            self.advance()
        return found

    def is_keyword(self, keyword: str) -> bool:
        return self.word.lower() == keyword

    def skip_keyword(self, keyword: str) -> bool:
        if found := self.is_keyword(keyword):
            self.advance()
        return found

    def need(self, marks: str) -> None:
        if not self.skip(marks):
            raise self.expected(repr(marks[0]))

    def take_word(self, what: str) -> str:
        if not (word := self.word):
            raise self.expected(what)
        self.advance()
        return word

    def take_numbers(self, count: int, what: str) -> Decimals:
        """Exactly `count` numbers, which run to the next mark, parsed at once."""
        run = self.match(self._numbers, self.at, _CHARACTERS_A_NUMBER * count)
        text = self._comment.sub(" ", run[0]) if "#" in run[0] or "/" in run[0] else run[0]
        parsed = parse_decimals(text.encode().translate(_BLANKED))
        found = len(parsed.values)
        if not parsed.complete:
            raise self.expected_in_list(self.at, found, "a number")
        if found != count:
            comma = found > count and "." not in text and re.search(r"\d,\d", text)
            hint = "; write decimals with a point" if comma else ""
            raise self.error(f"{what} needs {count:,} numbers, not {found:,}{hint}")
        self.move_to(run.end())
        return parsed

    def count_items(self, count: int = 1) -> None:
        """For whatever a file could repeat without end."""
        self._items += count
        self.source.check_count(self._items, "items", limits.ITEMS_A_PACKED_BYTE)

    def reserve_table(self, shape: list[int], at: int) -> int:
        """The size of a table, if the file's tables stay within the limits with it."""
        if len(shape) > MAX_ARITY:
            raise self.error(f"a scope of {len(shape)} variables is over the limit of {MAX_ARITY}", at)
        size = math.prod(shape)
        self._entries += size
        if self._entries > limits.MAX_ENTRIES:
            raise self.error(limits.too_many_entries(min(self._entries, 10**300)), at)
        return size

    def expected_in_list(self, at: int, index: int, what: str) -> FormatError:
        self.move_to(at)
        for _ in range(index):
            self.advance()
        return self.expected(what)

    def expected(self, what: str) -> FormatError:
        return self.error(unexpected(what, self.token))

    def error(self, cause: str, at: int | None = None) -> FormatError:
        before = self.text[: self.at if at is None else at]
        is_past_end = len(before) == len(self.text)
        return self.source.error(
            1 + count_line_ends((before.rstrip() if is_past_end else before).encode()), cause
        )
