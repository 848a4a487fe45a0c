"""The user's own graph, in place of a family's: a networkx graph, a list of edges, or a file of them."""

import csv
import itertools
import os
import re
import sys
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from mapbench.errors import FormatError, InputError
from mapbench.generators.base import MAX_EDGES, MAX_NODES, check_limit
from mapbench.graphs import Graph

_HEADERS = re.compile(
    r"source target|src (dst|dest)|from to|tail head|(node|vertex)_?1 (node|vertex)_?2", re.I
)
_WHOLE = re.compile(r"-?\d{1,18}", re.A)


class NamedGraph(NamedTuple):
    graph: Graph
    names: Sequence[Hashable] | None
    """None where the nodes are 0 to n - 1."""


def given_graph(source: Any) -> NamedGraph:
    """Directions, loops and repeats are dropped. The edges that stay keep their order."""
    networkx = sys.modules.get("networkx")
    if isinstance(source, Graph):
        return NamedGraph(_simple(source), None)
    if isinstance(source, os.PathLike):
        return _from_pairs(_read_pairs(source))
    if networkx and isinstance(source, networkx.Graph):
        return _from_pairs(source.edges(), list(source))
    try:
        rows = source.tolist() if isinstance(source, np.ndarray) else source
        return _from_pairs([_pair(*([] if isinstance(row, str) else row)) for row in rows])
    except (TypeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            "a graph is a family's name, a networkx graph, a Path or a list of pairs of nodes"
        ) from None


def _pair(first: Any, second: Any) -> tuple[Any, Any]:
    return first, second


def _from_pairs(pairs: Iterable[tuple[Any, Any]], nodes: list[Any] | None = None) -> NamedGraph:
    """Without `nodes`, they are those that the pairs name: sorted if all are whole, else as they appear."""
    ends = list(itertools.chain.from_iterable(pairs))
    if nodes is None:
        nodes = list(dict.fromkeys(ends))
        if all(isinstance(node, int | np.integer) for node in nodes):
            nodes.sort()
    if not nodes:
        raise InputError("the graph has no nodes")
    index = {node: number for number, node in enumerate(nodes)}
    graph = Graph(len(nodes), np.fromiter(map(index.__getitem__, ends), np.int32).reshape(-1, 2))
    return NamedGraph(_simple(graph), None if nodes == list(range(len(nodes))) else nodes)


def _simple(graph: Graph) -> Graph:
    check_limit(graph.num_nodes, MAX_NODES, "nodes")
    check_limit(graph.num_edges, MAX_EDGES, "edges")
    low, high = np.sort(graph.edges, axis=1).astype(np.int64).T
    first = np.sort(np.unique(low * graph.num_nodes + high, return_index=True)[1])
    edges = graph.edges[first[low[first] != high[first]]]
    return Graph(graph.num_nodes, edges, graph.growth, graph.grid_shape, graph.positions)


def _read_pairs(path: os.PathLike[str]) -> list[tuple[Any, Any]]:
    """The first two fields of each line. The first line's separator holds for all."""
    from mapbench.formats.text.source import Source

    source = Source(path)
    try:
        text = b"".join(source.chunks()).decode()
    except UnicodeDecodeError as error:
        raise source.error(
            1 + error.object.count(b"\n", 0, error.start), "this is not UTF-8 text; save it so"
        ) from None
    if text.startswith("%%MatrixMarket"):
        raise source.error(1, "this is a Matrix Market file, not a list of edges")
    # networkx writes each edge's attributes in braces.
    stripped = (re.sub(r"^\s*[#%].*|\s#.*|\{.*", "", line).strip(" \t,;") for line in text.splitlines())
    lines = {number: line for number, line in enumerate(stripped, 1) if line}
    if not lines:
        raise FormatError(f"{path}: there are no edges in this file")
    opening, pairs, width = next(iter(lines.values())), [], 0
    separator = next((mark for mark in "\t;," if mark in opening), " ")
    for number, line in lines.items():
        try:
            row = next(
                csv.reader(
                    [line if separator != " " else line.replace("\t", " ")],
                    delimiter=separator,
                    skipinitialspace=True,
                )
            )
        except csv.Error as error:
            raise source.error(number, str(error)) from None
        fields, width = [field.strip() for field in row], width or len(row)
        if len(fields) < 2 or not all(fields[:2]):
            raise source.error(number, "an edge needs two nodes")
        if len(fields) != width:
            raise source.error(
                number, f"{len(fields)} fields, but the first line has {width}; each line must be one edge"
            )
        pairs.append((fields[0], fields[1]))
    whole = [bool(_WHOLE.fullmatch(first) and _WHOLE.fullmatch(second)) for first, second in pairs]
    lettered = not any(map(_WHOLE.fullmatch, pairs[0]))
    if _HEADERS.fullmatch(" ".join(pairs[0])) or (lettered and len(pairs) > 1 and all(whole[1:])):
        pairs, whole = pairs[1:], whole[1:]
    return [(int(first), int(second)) for first, second in pairs] if all(whole) else pairs
