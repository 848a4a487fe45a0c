"""Bayesian networks in XMLBIF, Hugin's NET and GeNIe's XDSL, which pyAgrum parses.

It rounds NET's numbers to float32, pads or cuts a table of the wrong length, and hangs on a word among
numbers. So it is given a copy in which each number is its own place in the file, from 1, and the numbers
are looked up afterwards.
"""

import functools
import math
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from mapbench.errors import ModelError
from mapbench.formats import limits
from mapbench.formats.conditionals import is_distribution
from mapbench.formats.text.decimals import invalid_potentials, parse_decimals, to_costs
from mapbench.formats.text.source import Source, quoted, unexpected
from mapbench.interop.pyagrum_models import pyagrum_factors
from mapbench.model import Model, Objective
from mapbench.model.arrays import Floats, first_true
from mapbench.optional import require

_NET_TEXT = re.compile(r'%[^\r\n]*|"((?:[^"\\]++|\\.)*+)"')
_NET_DATA = re.compile(r"(\bdata\s*=)([^;{}]*+)")
_NET_STATES = re.compile(r"\bnode\s++([^\s{}]++)\s*+\{[^{}]*?\bstates\s*=\s*\(([^(){}]*+)\)")
_NET_FAMILY = re.compile(r"\bpotential\s*\(([^()]*+)\)")


class _Copy:
    """What is kept back from pyAgrum."""

    def __init__(self, source: Source) -> None:
        require("pyagrum", "pyagrum")
        self.source, self.strings, self._count = source, dict[str, str](), 0
        self._tables: dict[int, Floats] = {}

    def text(self) -> bytes:
        chunks, size = [], 0
        for chunk in self.source.chunks():
            if (size := size + len(chunk)) > (most := min(limits.MAX_NETWORK_BYTES, 16 * self.source.most())):
                raise ModelError(f"it holds more than the limit of {most:,} bytes for a network in this file")
            chunks.append(chunk)
        return b"".join(chunks)

    def tree(self) -> ElementTree.Element:
        """pyAgrum knows neither document types nor encodings."""
        try:
            return ElementTree.fromstring(self.text().lstrip())
        except (ElementTree.ParseError, LookupError, UnicodeError) as error:
            raise ModelError(f"this is not valid XML: {error}") from None

    def places(self, numbers: str | None) -> str:
        tokens = (numbers or "").encode()
        costs, extremes, complete = parse_decimals(tokens)
        if (i := first_true(invalid_potentials(costs, extremes)) if complete else len(costs)) is not None:
            raise ModelError(unexpected("a probability", tokens.split()[i]))
        to_costs(costs, extremes)
        first, self._count = self._count + 1, self._count + len(costs)
        if self._count > limits.MAX_NETWORK_ENTRIES:
            raise ModelError(f"its tables have more than the limit of {limits.MAX_NETWORK_ENTRIES:,} entries")
        self._tables[first] = costs
        return " ".join(map(str, range(first, self._count + 1)))

    def model(self, text: str, loader: str, sizes: dict[str, int], families: Iterable[list[str]]) -> Model:
        """`sizes` and `families` only keep pyAgrum from allocating far more than the file can fill."""
        needed = sum(math.prod(sizes.get(name, 1) for name in family) for family in families)
        if needed > 2 * self._count + 2**16:
            raise ModelError(f"its tables need many more than the {self._count:,} numbers that it has")
        fields = pyagrum_factors(_loaded(text, loader))
        if not (names := fields["variable_names"]):
            raise ModelError("it has no variables")
        factors = []
        for name, (scope, places) in zip(names, fields["factors"], strict=True):
            costs = self._tables.pop(int(places.flat[0]), np.empty(0))
            if len(costs) != places.size or (np.diff(places.ravel()) != 1).any():
                raise ModelError(
                    f"the table of {quoted(name)} needs {places.size:,} numbers, not {len(costs):,}"
                )
            table = costs.reshape(-1, places.shape[-1])
            if (row := first_true(~is_distribution(table))) is not None:
                with np.errstate(over="ignore"):
                    total = np.exp(-table[row]).sum()
                raise ModelError(f"row {row + 1} of the table of {quoted(name)} sums to {total:.6g}, not 1")
            factors.append((scope, costs))
        if self._tables:
            raise ModelError("it has a second table for a variable, or a table that is no variable's")
        states = [[self.strings.get(state, state) for state in own] for own in fields["state_names"]]
        fields |= {"factors": factors, "state_names": states, "objective": Objective.LOG10_PROBABILITY}
        return Model.from_factors(**fields)


def _xml(root: ElementTree.Element) -> str:
    try:
        return ElementTree.tostring(root, "unicode")
    except RecursionError:
        raise ModelError("its elements are nested too deeply") from None


def _loaded(text: str, loader: str) -> Any:
    network = require("pyagrum", "pyagrum").BayesNet()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "copy")).write_bytes(text.encode())
        try:
            getattr(network, loader)(str(path))
        except Exception as error:  # what C++ throws comes as a bare Exception
            cause = re.sub(r"\[pyAgrum\] | <ticpp.*", "", str(error).strip().splitlines()[0])
            raise ModelError(f"pyAgrum cannot read it: {cause.replace(f'{path}:', 'line ')}") from None
    return network


def read_net(source: Source) -> Model:
    copy = _Copy(source)

    def hidden(match: re.Match[str]) -> str:
        """pyAgrum cuts a string at its first letter outside ASCII."""
        if match[1] is None:
            return ""
        copy.strings[key := f"text~{len(copy.strings)}"] = match[1]
        return f'"{key}"' + "\n" * match[1].count("\n")

    def numbered(match: re.Match[str]) -> str:
        return f"{match[1]} ({copy.places(re.sub('[()]', ' ', match[2]))})" + "\n" * match[2].count("\n")

    try:
        text = re.sub(r"\r\n?", "\n", copy.text().decode())
    except UnicodeDecodeError:
        raise ModelError("this is not UTF-8 text; save it so") from None
    text = re.sub(r"\bdiscrete(\s+node\b)", r"\1", _NET_DATA.sub(numbered, _NET_TEXT.sub(hidden, text)))
    sizes = {name: len(re.findall(r'[^\s",]+', states)) for name, states in _NET_STATES.findall(text)}
    return copy.model(
        text, "loadNET", sizes, (re.split(r"[\s|,]+", family) for family in _NET_FAMILY.findall(text))
    )


def read_xmlbif(source: Source) -> Model:
    copy = _Copy(source)
    root = copy.tree()
    for table in root.iter("TABLE"):
        table.text = copy.places(table.text)
    sizes = {}
    for variable in root.iter("VARIABLE"):
        name = variable.findtext("NAME", "").strip()
        if (kind := variable.get("TYPE", "nature")) != "nature":
            raise ModelError(f"{quoted(name)} is a {quoted(kind)} variable; only Bayesian networks are read")
        sizes[name] = len(variable.findall("OUTCOME"))
        # pyAgrum repeats the states in a property, and would believe that over the outcomes.
        variable[:] = [part for part in variable if part.tag != "PROPERTY"]
    families = ([(part.text or "").strip() for part in table] for table in root.iter("DEFINITION"))
    return copy.model(_xml(root), "loadBIFXML", sizes, families)


def read_xdsl(source: Source) -> Model:
    """GeNIe's tables have the last parent fastest. Those that pyAgrum writes may have the first."""
    copy = _Copy(source)
    root, sizes, families = copy.tree(), {}, []
    is_pyagrums = any("aGrUM" in genie.get("app", "") for genie in root.iter("genie"))
    for node in root.iterfind("nodes/*"):
        name, states = node.get("id", ""), [state.get("id") for state in node.iterfind("state")]
        # pyAgrum would pass over any node that is not a plain table.
        if node.tag == "deterministic":
            results = node.findtext("resultingstates", "").split()
            if len(results) * len(states) > limits.MAX_NETWORK_ENTRIES:
                raise ModelError(
                    f"the table of {quoted(name)} passes the limit of {limits.MAX_NETWORK_ENTRIES:,} entries"
                )
            ones = " ".join(str(int(state == result)) for result in results for state in states)
            node.tag, ElementTree.SubElement(node, "probabilities").text = "cpt", ones
        if node.tag != "cpt":
            raise ModelError(
                f"{quoted(name)} is a {quoted(node.tag)} node; only cpt and deterministic are read"
            )
        for table in node.iterfind("probabilities"):
            table.text = copy.places(table.text)
        parents = node.findtext("parents", "").split()
        for listed in node.iterfind("parents"):
            listed.text = " ".join(parents[::-1] if _reverses_parents() and not is_pyagrums else parents)
        sizes[name] = len(states)
        families.append([name, *parents])
    if root.find("dynamic") is not None:
        raise ModelError("it is a dynamic network; unroll it first")
    if root.find("extensions/genie") is None:
        root[:] = [*root.iterfind("nodes"), ElementTree.fromstring("<extensions><genie/></extensions>")]
    return copy.model(_xml(root), "loadXDSL", sizes, families)


@functools.cache
def _reverses_parents() -> bool:
    """Whether this pyAgrum takes XDSL's first parent for the fastest, as version 3.3 does."""
    node = '<cpt id="{}"><state id="x"/><state id="y"/>{}<probabilities>{}</probabilities></cpt>'.format
    nodes = (
        node("a", "", "1 0") + node("b", "", "1 0") + node("c", "<parents>a b</parents>", "1 0 0 1 1 0 1 0")
    )
    text = f'<smile id="probe"><nodes>{nodes}</nodes><extensions><genie/></extensions></smile>'
    network = _loaded(text, "loadXDSL")  # its tables live only as long as it does
    return bool(network.cpt("c")[{"a": 1, "b": 0, "c": 1}])
