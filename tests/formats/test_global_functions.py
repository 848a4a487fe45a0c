"""toulbar2's knapsack, clique and all-different functions, in WCSP and CFN."""

import json
import math
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given

import mapbench as mb
from tests import strategies
from tests.formats.samples import all_energies, load


def wcsp(function, sizes="2 2 2 2"):
    return f"p 4 4 2 100\n{sizes}\n4 3 2 1 0 -1 {function}\n1 0 0 1\n1 1\n"


def cfn(function, sizes="2 2 2 2"):
    return f"{{{{p <100}} [{sizes}] {{\nf {{[3 2 1 0] {function}}}\ng {{[0] 0 [1 1]}}}}}}"


def allowed(holds):
    return lambda *x: 0 if holds(*x) else math.inf


AT_MOST_ONE = allowed(lambda *x: sum(x) <= 1)
DIFFERENT, WIDE = allowed(lambda *x: len(set(x)) == 4), "4 4 4 3"
FILES = [
    (wcsp("knapsack 4 1 2 3 -1"), allowed(lambda a, b, c, d: d + 2 * c + 3 * b - a >= 4)),
    (
        wcsp("knapsackp 3 2 0 1 2 3 0 1 1 2 1 3 1", WIDE),
        allowed(lambda a, b, c, d: [1, 0, 3][d] + 2 * (b == 1) + (a == 3) >= 3),
    ),
    (wcsp("knapsackv 2 4 3 1 1 3 1 1 1 7 1 0 0 2"), allowed(lambda a, b, c, d: d or not a)),
    (
        wcsp("knapsackc 2" + " 1 1 1" * 4 + " 1 2 3 0 2 1"),
        allowed(lambda a, b, c, d: a + b + c + d >= 2 and c <= d),
    ),
    (
        wcsp("knapsackp 3" + " 1 1 1" * 4 + " 1 0 1 5 2 3"),
        lambda *x: 5 * x[0] + 1 if sum(x) >= 3 else math.inf,
    ),
    (wcsp("clique 1" + " 1 1" * 4), AT_MOST_ONE),
    (wcsp("alldiff 1 0"), AT_MOST_ONE),
    *(
        (wcsp(kind, WIDE), DIFFERENT)
        for kind in ("alldiff", "salldiff dec 100", "salldiffkp hard 100", "walldiff lin 100")
    ),
    (cfn("knapsack {4 [1 2 3 -1]}"), allowed(lambda a, b, c, d: d + 2 * c + 3 * b - a >= 4)),
    (
        cfn("knapsackv {3 [[0 1 1] [1 1 1] [2 1 1] [3 1 1]] [[0 1 5]] 2 3}"),
        lambda *x: 5 * x[0] + 1 if sum(x) >= 3 else math.inf,
    ),
    (cfn("clique {1 [[1] [1] [1] [1]]}"), AT_MOST_ONE),
    (cfn("salldiff {var 100}", WIDE), DIFFERENT),
]
# toulbar2's options are process-wide, so each file gets a process.
LIST_SOLUTIONS = """
import json, os, sys, pytoulbar2
for path in sys.argv[1:]:
    if os.fork() == 0:
        problem = pytoulbar2.CFN()
        problem.Read(path)
        problem.Dump("dumped." + path)
        problem.NoPreprocessing()
        problem.Solve(allSolutions=100000)
        with open(path + ".json", "w") as file:
            json.dump(problem.GetSolutions(), file)
        os._exit(0)
    os.wait()
"""


def suffix_of(text):
    return "cfn" if text.startswith("{") else "wcsp"


@pytest.mark.parametrize(("text", "cost"), FILES)
def test_each_kind(tmp_path, text, cost):
    model = load(tmp_path, suffix_of(text), text)
    assert all_energies(model).tolist() == [cost(*x) + (x[0] == 1) for x in np.ndindex(*model.cardinalities)]


def test_a_scope_may_be_wider_than_any_table(tmp_path):
    scope = " ".join(map(str, range(200)))
    for text in (
        f"p 200 2 1 9 {'2 ' * 200} 200 {scope} -1 knapsack 199 {'1 ' * 200}",
        f"{{{{p <9}} [{'2 ' * 200}] {{{{[{scope}] knapsack {{199 [{'1 ' * 200}]}}}}}}}}",
    ):
        model = load(tmp_path, suffix_of(text), text)
        assert [model.energy(np.arange(200) // first > 0) for first in (1, 2)] == [0, math.inf]


def test_all_different_compares_labels_and_is_hard_if_the_other_costs_make_it_so(tmp_path):
    text = "{{p <10} {x [a b] y [b a]} {{[x y] salldiff {var 7}} {[x] [%d 4]}}}"
    assert all_energies(load(tmp_path, "cfn", text % 3)).tolist() == [math.inf, 3, 4, math.inf]
    with pytest.raises(mb.FormatError, match="'salldiff', is soft"):
        load(tmp_path, "cfn", text % 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (wcsp("salldiff var 99"), "'salldiff', is soft"),
        (wcsp("salldiff var -inf"), "a cost of 0 or more"),
        (wcsp("sgcc var 100 1 0 1 2"), "'sgcc', cannot be read"),
        (wcsp(">= 0 0"), "'>=', cannot be read"),
        (wcsp("clique 2" + " 1 1" * 4), "right-hand side from 1 to 1"),
        (wcsp("knapsack 4 1 2 0.5 1"), "not '0.5'"),
        (wcsp("knapsackv 1 1 9 1 1"), "a variable of this function's scope"),
        (wcsp("alldiff 0 1 2"), "save the problem before solving it"),
        (cfn("knapsack {4 [1 2 3]}"), "needs 4 weights, not 3"),
        (cfn("wregular {}"), "'wregular', cannot be read"),
    ],
)
def test_faults(tmp_path, text, cause):
    with pytest.raises(
        mb.FormatError, match=f"line {3 if suffix_of(text) == 'wcsp' else 2}: .*{re.escape(cause)}"
    ):
        load(tmp_path, suffix_of(text), text)


@given(strategies.constrained_models())
def test_any_constraints_are_written_to_cfn(tmp_path_factory, model):
    mb.write(model, path := tmp_path_factory.getbasetemp() / "any.cfn")
    assert all_energies(mb.read(path)) == pytest.approx(all_energies(model), rel=1e-9)


def constrained(seed):
    rng = np.random.default_rng(seed)
    model = mb.Model.from_costs(rng.integers(0, 9, (5, 3)), [[0, 1]], rng.integers(0, 9, (3, 3)))
    rows = [
        mb.Linear(
            {(v, int(rng.integers(3))): int(rng.integers(-3, 6)) for v in rng.integers(0, 5, size).tolist()},
            *sides,
        )
        for size, sides in [(7, (1, 6)), (4, (None, 2, 5)), (2, (None, 3)), (1, (9, None, 2))]
    ]
    return model.subject_to([*rows, mb.AllDifferent([1, 2, 4])])


def test_a_wide_soft_constraint_gets_a_variable(tmp_path, caplog):
    model = mb.Model.from_factors([100, 100], []).subject_to(
        [mb.Linear({(0, 1): 1, (1, 2): 2}, 1, 2, penalty=7)]
    )
    for suffix in ("wcsp", "cfn"):
        mb.write(model, tmp_path / f"a.{suffix}")
        copy = mb.read(tmp_path / f"a.{suffix}")
        for x in np.ndindex(3, 3):
            assert min(copy.energy([*x, broken]) for broken in (0, 1)) == model.energy(x)
    assert "1 last variables are added" in caplog.text


@pytest.mark.skipif(sys.platform == "win32", reason="fork")
def test_toulbar2_finds_the_same_solutions_and_we_read_what_it_writes(tmp_path):
    pytest.importorskip("pytoulbar2")
    models = {}
    for i, (text, _) in enumerate(FILES):
        (tmp_path / (name := f"{i}.{suffix_of(text)}")).write_text(text)
        models[name] = mb.read(tmp_path / name)
    for name in (f"written{seed}.{suffix}" for seed in range(4) for suffix in ("wcsp", "cfn")):
        models[name] = constrained(int(name[7]))
        mb.write(models[name], tmp_path / name)
    subprocess.run([sys.executable, "-c", LIST_SOLUTIONS, *models], cwd=tmp_path, check=True)
    for name, model in models.items():
        found = np.full(model.cardinalities, math.inf)
        for cost, labels in json.loads((tmp_path / f"{name}.json").read_text()):
            found[tuple(labels[: model.num_variables])] = cost  # it may add variables of its own
        assert found.ravel().tolist() == all_energies(model).tolist(), name
        if name.startswith("written"):
            assert all_energies(mb.read(tmp_path / f"dumped.{name}")).tolist() == found.ravel().tolist(), name
