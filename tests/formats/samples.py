"""A small valid file of each format, with the energy of every assignment worked out from its text."""

import math
from pathlib import Path

import numpy as np

import mapbench as mb
from tests import oracle

UAI = "MARKOV\n3\n2 3 1\n3\n1 0\n2 1 0\n2 2 0\n\n2\n0.5 2\n6\n1 2.5\n3e-05 0\n4 1E+2\n2\n1 3\n"
LG = "MARKOV\n2\n2 2\n2\n1 1\n2 0 1\n2\n-800 1.5\n4\n0 -inf\n2.25 -1\n"
MAXCUT = "3 3\n1 2 1.5\n2 3 -2\n3 1 4\n"
WCSP = "demo 3 2 4 20\n2 2 2\n0 1 0\n-2 0 1 2 2\n0 1 0\n1 1 20\n2 1 2 2 -1\n1 2 0 1\n1 5\n"
CFN = """{
"problem": {"name": "demo", "mustbe": "<10.00"},
"variables": {"x": ["lo", "hi"], "y": 2},
"functions": {
"f": {"scope": ["y", "x"], "costs": "g"},
"g": {"scope": ["x", "y"], "defaultcost": 0.5, "costs": ["lo", 1, -2.25, "hi", 1, "inf"]},
"h": {"scope": [0], "costs": [1.5, 3]}
}
}
"""
BIF = """network demo {
}
variable rain {
  type discrete [ 2 ] { no, yes };
}
variable grass {
  type discrete [ 2 ] { dry, wet };
}
probability ( rain ) {
  table 0.75, 0.25;
}
probability ( grass | rain ) {
  (yes) 0.0, 1.0;
  (no) 0.9, 0.1;
}
"""


def costs_of(weights):
    return [-math.log(weight) if weight else math.inf for weight in weights]


SAMPLES = {
    "uai": (UAI, costs_of([0.5, 1.5e-5, 2, 15, 0, 600])),
    "lg": (LG, [800, math.inf, 797.75, -0.5]),
    "mc": (MAXCUT, [0, -2, 0.5, -5.5, -5.5, 0.5, -2, 0]),
    "wcsp": (WCSP, [5, 8, 3, math.inf, 5, 8, math.inf, math.inf]),
    "cfn": (CFN, [2.5, -0.25, 1.25, math.inf]),
    "bif": (BIF, costs_of([0.675, 0.075, 0, 0.25])),
}

WCNF = "c demo\np wcnf 3 4 10\n10 1 2 0\n3 -1 0\n2 -2 3 0\n4 -3 0\n"
MARKED_WCNF = "c demo\nh 1 2 0\n3 -1 0\n2 -2 3 0\n4 -3 0\n"
_CLAUSE_COSTS = [math.inf, math.inf, 2, 4, 3, 7, 5, 7]
KNAPSACK_WCSP = (
    "demo 3 2 4 20\n2 2 2\n3 0 1 2 -1 knapsack 3 2 1 3\n2 0 1 -1 clique 1 1 1 1 1\n"
    "2 1 2 -1 salldiff var 20\n1 0 0 1\n1 5\n"
)
KNAPSACK_CFN = """{problem: {name: demo, mustbe: <20}, variables: {x: [lo, hi], y: 2, z: 2}, functions: {
k: {scope: [x, y, z], type: knapsackv,
    params: {capacity: 3, weightedvalues: [[x, hi, 2], [1, 1, 1], [z, 1, 3]]}},
c: {scope: [x, y], type: clique, params: {rhs: 1, values: [[1], [1]]}},
d: {scope: [y, z], type: salldiff, params: {metric: var, cost: 20}},
f: {scope: [x], costs: [0, 5]}
}}
"""
_KNAPSACK_COSTS = [math.inf, 0, math.inf, math.inf, math.inf, 5, math.inf, math.inf]
# Line ends matter in these. The keys are a kind and a suffix.
LINE_SAMPLES = {
    "headed.wcnf": (WCNF, _CLAUSE_COSTS),
    "marked.wcnf": (MARKED_WCNF, _CLAUSE_COSTS),
    "cnf": ("c demo\np cnf 2 3\n1 2 0\n-1 0\n-1 -2 0\n", [1, 0, 1, 2]),
    "qubo": ("c demo\np qubo 0 2 2 1\n0 0 1.5\n1 1 -2\nc pairs\n0 1 4\n", [0, -2, 1.5, 3.5]),
    "qpbo": ("2 3\n1 1 1.5\n1 2 2\n2 2 -2\n", [0, -2, 1.5, 3.5]),
    "ising": ("1 1 0.5\n1 2 2\n3 2 -3\n", [-1.5, 4.5, 0.5, -5.5, -4.5, 1.5, 5.5, -0.5]),
    "knapsack.wcsp": (KNAPSACK_WCSP, _KNAPSACK_COSTS),
    "knapsack.cfn": (KNAPSACK_CFN, _KNAPSACK_COSTS),
}
ALL_SAMPLES = SAMPLES | LINE_SAMPLES

# P(a) P(b) P(c | a, b), where no two rows of c's table are equal.
_ROWS = [0.123456789012345, 0.2, 0.3, 0.4, 0.5, 1]
_TABLE = " ".join(f"{p} {1 - p:.15g}" for p in _ROWS)
NETWORK_COSTS = costs_of(
    (np.outer([0.25, 0.75], [0.2, 0.3, 0.5]).reshape(6, 1) * [[p, 1 - p] for p in _ROWS]).flat
)
NETWORKS = {
    "net": f"""net {{ }}
node a {{ states = ("lo" "très haut"); label = "50% data = 1;"; }}
discrete node b {{ states = ("u" "v" "w"); }}
node c {{ states = ("n" "p"); }}
potential (a) {{ data = (0.25 % first; "
 7.5e-1); }}
potential (b |) {{ data = (0.2 0.3 0.5); }}
potential (c | a b) {{ data = (({_TABLE})); }}
""",
    "xmlbif": f"""<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3"><NETWORK><NAME>demo</NAME>
<VARIABLE TYPE="nature"><NAME>a</NAME><OUTCOME>lo</OUTCOME><OUTCOME>très haut</OUTCOME></VARIABLE>
<VARIABLE TYPE="nature"><NAME>b</NAME><OUTCOME>u</OUTCOME><OUTCOME>v</OUTCOME><OUTCOME>w</OUTCOME></VARIABLE>
<VARIABLE TYPE="nature"><NAME>c</NAME><OUTCOME>n</OUTCOME><OUTCOME>p</OUTCOME></VARIABLE>
<DEFINITION><FOR>a</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>b</FOR><TABLE>0.2 0.3 0.5</TABLE></DEFINITION>
<DEFINITION><FOR>c</FOR><GIVEN>a</GIVEN><GIVEN>b</GIVEN><TABLE>{_TABLE}</TABLE></DEFINITION>
</NETWORK></BIF>
""",
    "xdsl": f"""<?xml version="1.0"?>
<smile version="1.0" id="demo"><nodes>
<cpt id="a"><state id="lo"/><state id="très haut"/><probabilities>0.25 0.75</probabilities></cpt>
<cpt id="b"><state id="u"/><state id="v"/><state id="w"/><probabilities>0.2 0.3 0.5</probabilities></cpt>
<cpt id="c"><state id="n"/><state id="p"/><parents>a b</parents><probabilities>{_TABLE}</probabilities></cpt>
</nodes></smile>
""",
}


# Every field in use, and its file in version 1 of .npz, which must never be written again.
EVERYTHING = mb.Model(
    cardinalities=[2, 2, 2],
    scope_start=[0, 1, 3, 5],
    scope_variables=[0, 0, 1, 2, 1],
    table_index=[0, 1, 1],
    weights=[-1, 0.5, 3],
    table_start=[0, 2, 6],
    table_entries=[0.1, 2, 0, math.inf, 1, 4],
    constant=-7.25,
    cutoff=6.5,
    variable_names=["rain", (0, 1), 7],
    state_names=[["no", "yes"], [2, (1, "a")], [0, "é"]],
    grid_shape=(1, 3),
    objective="maximised value",
    bayesian=True,
    observed=[1, -1, -1],
)
STORED = Path(__file__).parent / "data/everything.v1.npz"


def save(folder, name, text):
    path = folder / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def load(folder, suffix, text):
    return mb.read(save(folder, f"model.{suffix}", text))


def all_energies(model):
    """In row-major order of the assignments, those against the evidence included."""
    allowed = oracle.energies(model)
    return np.array([allowed.get(labels, math.inf) for labels in np.ndindex(*model.cardinalities)])


def best(model):
    return min(oracle.energies(model).items(), key=lambda item: item[1])
