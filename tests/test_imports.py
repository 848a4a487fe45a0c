"""No module leads back to itself through imports, wherever they stand, or through names in strings."""

import ast
from pathlib import Path

import networkx as nx

import mapbench

ROOT = Path(mapbench.__file__).parent


def import_graph():
    paths = {
        ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__"): path
        for path in ROOT.rglob("*.py")
    }
    graph = nx.DiGraph()
    for module, path in paths.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                targets = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{module} has a relative import"
                names = [f"{node.module}.{alias.name}" for alias in node.names]
                targets = [name if name in paths else node.module for name in names]
            elif isinstance(node, ast.Constant) and str(node.value).startswith("mapbench."):
                targets = [node.value.partition(":")[0]]
            else:
                continue
            graph.add_edges_from(
                (module, target) for target in targets if target in paths and target != module
            )
    return graph


def test_there_are_no_import_circles():
    circles = [sorted(group) for group in nx.strongly_connected_components(import_graph()) if len(group) > 1]
    assert circles == []
