"""The functions of a WCSP file that have -1 and a keyword in place of a default cost."""

import re

import numpy as np

from mapbench.formats.global_functions import KINDS_READ, METRICS, MOVED_COSTS, PRICED_ALL_DIFFERENT, Globals
from mapbench.formats.text.decimals import Decimals
from mapbench.formats.text.numbers import Numbers, line_ends, token_starts
from mapbench.formats.text.source import quoted
from mapbench.model.arrays import Floats, Ints

EXACT_COSTS = 2**53
TOULBAR2_INFINITY = 512_409_557_603_043_100
"""It forbids under any bound."""
_KNAPSACKS = ("knapsack", "knapsackp", "knapsackv", "knapsackc")
_WORDS = (*_KNAPSACKS, "clique", "alldiff", *PRICED_ALL_DIFFERENT, *METRICS)
# Numbers that have no place in a WCSP file.
_CODES = {word.encode(): b"-7.%02de99" % index for index, word in enumerate(_WORDS)}
_WORD_OF = {float(code): word.decode() for word, code in _CODES.items()}
_LETTERS = re.compile(rb"[A-Za-z]+")


class NumbersAndKeywords(Numbers):
    """From the first keyword on, it also notes which tokens open a line."""

    _opens_line: bytearray | None = None
    _passed = 1  # the problem's name

    def parse(self, block: bytes) -> Decimals:
        text = block
        if np.frombuffer(block, np.uint8).max(initial=0) >= ord("A"):
            text = _LETTERS.sub(lambda word: _CODES.get(word[0].lower(), word[0]), block)
            self._opens_line = self._opens_line or bytearray(self._passed + 1)
        parsed = super().parse(text)
        self._passed += len(parsed.values)
        if self._opens_line:
            starts = token_starts(block)
            opens = np.zeros(len(starts) + 1, bool)
            opens[np.searchsorted(starts, line_ends(block))] = True
            self._opens_line[-1] |= int(opens[0])
            self._opens_line += opens[1:].tobytes()
        return parsed

    def opens_line(self, position: int) -> bool:
        return not self._opens_line or bool(self._opens_line[position])


class _Parameters:
    """Reads on from an offset into the numbers ahead, and leaves those where they are."""

    def __init__(self, numbers: NumbersAndKeywords, at: int) -> None:
        self._numbers, self.at = numbers, at

    def _ahead(self, count: int) -> Floats:
        values = self._numbers.ahead(0)
        if len(values) < self.at + count:
            values = self._numbers.ahead(2 * self.at + count)
        return values[self.at : self.at + count]

    def take(self, count: int, what: str) -> Floats:
        if len(values := self._ahead(count)) < count:
            raise self._numbers.expected(self._numbers.position + len(self._numbers.ahead(0)), what)
        self.at += count
        return values

    @property
    def position(self) -> int:
        return self._numbers.position + self.at

    def integers(
        self, count: int, what: str, low: int = 1 - EXACT_COSTS, high: int = EXACT_COSTS - 1
    ) -> Ints:
        values = self.take(count, what)
        self._numbers.check_integers(values, range(self.position - count, self.position), what, low, high)
        return values.astype(np.int64)

    def integer(self, what: str, low: int = 1 - EXACT_COSTS, high: int = EXACT_COSTS - 1) -> int:
        (value,) = self.take(1, what).tolist()
        if not (low <= value <= high and value % 1 == 0):
            raise self._numbers.expected(self.position - 1, f"{what} from {low:,} to {high:,}")
        return int(value)

    def _count(self, what: str, most: int) -> int:
        """More than a few repeats would let a tiny model take any memory."""
        return self.integer(f"a number of {what}", 0, 256 + 2 * most)

    def tuples(self, width: int, what: str, most: int) -> Ints:
        """A count, and so many tuples."""
        return self.integers(self._count(what, most) * width, f"one of the {what}").reshape(-1, width)

    def lists(self, width: int, what: str, scope: Ints, cardinalities: Ints) -> Ints:
        """`tuples` for each variable of the scope, with the variable in front of each."""
        first, heads, values = self.at, [], self._numbers.ahead(0).data
        for most in cardinalities[scope].tolist():
            heads.append(self.at - first)
            if self.at < len(values) and 0 <= (count := values[self.at]) <= most and count % 1 == 0:
                self.at += 1
            else:
                count, values = self._count(what, most), self._numbers.ahead(0).data
            self.at += int(count) * width
        length, self.at = self.at - first, first
        run = self.integers(length, f"one of the {what}")
        return np.column_stack([np.repeat(scope, run[heads]), np.delete(run, heads).reshape(-1, width)])

    def terms(self, width: int, scope: Ints, most: int) -> Ints:
        """Tuples that each open with a variable of the scope."""
        terms = self.tuples(width, "terms", most)
        if len(outside := np.flatnonzero(~np.isin(terms[:, 0], scope))):
            position = self.position - terms.size + width * outside[0]
            raise self._numbers.expected(position, "a variable of this function's scope")
        return terms

    def keyword(self) -> str:
        values = self._ahead(1)
        self.at += 1
        return _WORD_OF.get(values[0], "") if len(values) else ""

    def line_goes_on(self) -> bool:
        """That is how toulbar2 tells whether optional parameters follow."""
        return len(self._ahead(1)) > 0 and not self._numbers.opens_line(self.position)


def read_global(numbers: NumbersAndKeywords, at: int, arity: int, found: Globals, function: int) -> int:
    """Adds the function whose scope starts at the offset `at`, and returns the offset of the next."""
    given, sizes = _Parameters(numbers, at), found.cardinalities
    scope = given.integers(arity, "a variable", 0, len(sizes) - 1)
    given.at += 1
    position, kind, most = given.position, given.keyword(), int(sizes[scope].sum())

    def error(cause: str) -> Exception:
        line, token = numbers.locate(position)
        return numbers.source.error(line, f"cost function {function}, of the kind {quoted(token)}, {cause}")

    if kind == "clique":
        given.integer("a clique's right-hand side", 1, 1)
        found.at_most_one(*given.lists(1, "labels", scope, sizes).T)
    elif kind in _KNAPSACKS:
        capacity = given.integer("a capacity")
        if kind == "knapsack":
            terms = np.column_stack([scope, np.ones_like(scope), given.integers(arity, "a weight")])
        else:
            terms = (
                given.terms(3, scope, most) if kind == "knapsackv" else given.lists(2, "terms", scope, sizes)
            )
        found.at_least(terms[:, 0], terms[:, 1], terms[:, 2], capacity)
        for _ in range(given.integer("a number of at-most-one lists", 0, most) if kind == "knapsackc" else 0):
            found.at_most_one(*given.terms(2, scope, most).T)
    elif kind == "alldiff":
        found.all_different(scope, given.tuples(1, "labels", most).ravel() if given.line_goes_on() else [])
        for _ in range(2):
            if given.line_goes_on() and given.integer("a count"):
                raise error(f"cannot be read: {MOVED_COSTS}")
    elif kind in PRICED_ALL_DIFFERENT:
        if given.keyword() not in METRICS:
            raise numbers.expected(given.position - 1, f"one of the metrics {', '.join(METRICS)}")
        if (cost := given.take(1, "a cost")[0]) < 0:
            raise numbers.expected(given.position - 1, "a cost of 0 or more")
        found.priced_all_different(scope, np.inf if cost >= TOULBAR2_INFINITY else cost, error)
    elif numbers.locate(position)[1][:1] in b"0123456789-":
        raise numbers.expected(position, "a global function's keyword after -1")
    else:
        raise error(f"cannot be read: {KINDS_READ}")
    if kind in _KNAPSACKS and given.line_goes_on():
        for variable, label, cost in given.terms(3, scope, most).tolist():
            found.charge(variable, label, cost)
        found.constant += -given.integer("a lower bound") + given.integer("a cost")
    return given.at
