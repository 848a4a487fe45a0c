"""XMLBIF, NET and XDSL, and pyAgrum's own objects."""

import math
import sys

import numpy as np
import pytest

import mapbench as mb
from tests.formats.samples import NETWORK_COSTS, NETWORKS, all_energies, load

gum = pytest.importorskip("pyagrum")


@pytest.mark.parametrize("suffix", NETWORKS)
def test_order_digits_and_names(tmp_path, suffix):
    for text in (NETWORKS[suffix], "\ufeff\r\n" + NETWORKS[suffix].replace("\n", "\r\n")):
        model = load(tmp_path, suffix, text)
        assert all_energies(model) == pytest.approx(NETWORK_COSTS, rel=1e-14)
        assert (model.variable_names, model.state_names[0]) == (("a", "b", "c"), ("lo", "très haut"))
        assert model.bayesian
    tiny = load(tmp_path, suffix, NETWORKS[suffix].replace("0.2 0.3 0.5", "1e-400 0.5 0.5"))
    assert tiny.table(1)[0] == pytest.approx(400 * math.log(10))


@pytest.mark.parametrize("suffix", NETWORKS)
@pytest.mark.parametrize(
    ("numbers", "cause"),
    [
        ("0.2 0.8", "size|needs 3 numbers, not 2"),
        ("0.2 0.3 0.5 0", "size|needs 3 numbers, not 4"),
        ("0,2 0,3 0,5", "a probability, not '0,2'"),
        ("0.2 -0.3 1.1", "a probability, not '-0.3'"),
        ("2 3 5", "row 1 of the table of 'b' sums to 10"),
    ],
)
def test_bad_tables(tmp_path, suffix, numbers, cause):
    with pytest.raises(mb.FormatError, match=cause):
        load(tmp_path, suffix, NETWORKS[suffix].replace("0.2 0.3 0.5", numbers))


@pytest.mark.parametrize(
    ("suffix", "old", "new", "cause"),
    [
        ("net", "node c", "nod c", "line 4"),
        ("net", "potential (b |)", "%", "the table of 'b' needs 3 numbers, not 0"),
        ("net", "c | a b", "c |" + " a b" * 20, "many more than the 17 numbers"),
        ("xmlbif", '"nature"', '"decision"', "'a' is a 'decision' variable"),
        ("xmlbif", "</BIF>", "", "not valid XML"),
        ("xdsl", "</nodes>", '<noisymax id="d"/></nodes>', "'d' is a 'noisymax' node"),
    ],
)
def test_what_pyagrum_would_pass_over(tmp_path, suffix, old, new, cause):
    with pytest.raises(mb.FormatError, match=cause):
        load(tmp_path, suffix, NETWORKS[suffix].replace(old, new))


def test_deterministic_nodes_and_declared_encodings(tmp_path):
    node = '<deterministic id="d"><state id="n"/><state id="p"/><parents>a</parents>'
    text = NETWORKS["xdsl"].replace(
        "</nodes>", f"{node}<resultingstates>p n</resultingstates></deterministic></nodes>"
    )
    model = load(tmp_path, "xdsl", text.replace("?>", ' encoding="ISO-8859-1"?>').encode("latin-1"))
    assert model.table(3).tolist() == [[math.inf, 0], [0, math.inf]]
    assert model.state_names[0][1] == "très haut"


def by_name(model):
    order = np.argsort(model.variable_names)
    return np.exp(-all_energies(model)).reshape(model.cardinalities).transpose(order)


@pytest.mark.parametrize("suffix", ["net", "bifxml", "xdsl"])
def test_pyagrums_networks_and_its_own_files(tmp_path, suffix):
    gum.initRandom(1)
    network = gum.fastBN("a{x|y}->b[3]<-c[2,5]")
    joint = network.cpt("a") * network.cpt("b") * network.cpt("c")
    model = mb.Model.from_pyagrum(network)
    assert by_name(model) == pytest.approx(joint.reorganize(["c", "b", "a"]).toarray(), rel=1e-12)
    assert model.state_names[2] == ("2", "3", "4", "5")
    gum.saveBN(network, str(tmp_path / f"a.{suffix}"))
    assert by_name(mb.read(tmp_path / f"a.{suffix}")) == pytest.approx(by_name(model), rel=1e-4)


def test_markov_random_fields_and_what_is_no_network():
    gum.initRandom(1)
    field = pytest.importorskip("pyagrum.markov_random_field").fastMRF("a[2]--b[3];b--c[4]")
    joint = field.factor({"a", "b"}) * field.factor({"b", "c"})
    assert by_name(mb.Model.from_pyagrum(field)) == pytest.approx(joint.reorganize(["c", "b", "a"]).toarray())
    with pytest.raises(mb.ModelError, match="not a str"):
        mb.Model.from_pyagrum("asia.net")


def test_a_missing_extra_is_named_and_nothing_is_written(tmp_path, monkeypatch):
    with pytest.raises(mb.FormatError, match=r"only read; write \.bif"):
        mb.write(mb.Model.from_factors([2], []), tmp_path / "a.xdsl")
    monkeypatch.setitem(sys.modules, "pyagrum", None)
    with pytest.raises(mb.MissingPackageError, match="pip install pyagrum"):
        load(tmp_path, "net", NETWORKS["net"])
