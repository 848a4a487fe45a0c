"""The immutable model: factors as flat arrays."""

import copy
import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from mapbench.errors import InputError
from mapbench.factors import Constraints, Factors
from mapbench.interop import dimod_models, networkx_graphs, pgmpy_models, pyagrum_models
from mapbench.model import builders, display, evidence, graph_problems, quadratic, validation
from mapbench.model.arrays import Floats, Ints, Kind, exact_sum, first_true, partial_sums

if TYPE_CHECKING:
    import dimod
    import networkx as nx
    from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork

    from mapbench.model.constraints import AllDifferent, Linear


@dataclass(frozen=True, eq=False, repr=False)
class Model(Factors):
    """A discrete Markov random field: energy(x) = constant + Σ_f weights[f] · table_f[x on f's scope].

    Build one with a `from_*` constructor or `mapbench.read`. Every constructor also takes the fields
    of `Factors` from `constant` on as keywords. All arrays are copied, checked and made read-only.
    """

    def __post_init__(self) -> None:
        fields = validation.checked_fields(vars(self))
        if self.constraints is not None:
            from mapbench.model.exact_rows import checked

            fields["constraints"] = checked(self.constraints, fields["cardinalities"])
        self.__setstate__(fields)
        validation.check_tables(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        for value in (*state.values(), *(state.get("constraints") or ())):
            if isinstance(value, np.ndarray):
                value.flags.writeable = False
        vars(self).update(state)

    def __repr__(self) -> str:
        return display.model_text(self)

    def _repr_html_(self) -> str:
        return display.model_html(self)

    @classmethod
    def from_costs(
        cls,
        unary: ArrayLike,
        edges: ArrayLike,
        pairwise: ArrayLike,
        weights: ArrayLike | None = None,
        **fields: Any,
    ) -> Self:
        """A pairwise model from costs: unary (n, L), edges (m, 2), and pairwise (L, L) or (m, L, L).

        `weights` (m,) scales each edge's table. Factor v is variable v's, and factor n + e is edge e's.
        """
        return cls(**builders.pairwise_arrays(unary, edges, pairwise, weights, "costs") | fields)

    @classmethod
    def from_potentials(cls, unary: ArrayLike, edges: ArrayLike, pairwise: ArrayLike, **fields: Any) -> Self:
        """As `from_costs`, from non-negative potentials whose product is maximised; 0 forbids."""
        return cls(**builders.pairwise_arrays(unary, edges, pairwise, None, "potentials") | fields)

    @classmethod
    def from_log_potentials(
        cls,
        unary: ArrayLike,
        edges: ArrayLike,
        pairwise: ArrayLike,
        weights: ArrayLike | None = None,
        **fields: Any,
    ) -> Self:
        """As `from_costs`, from natural-log potentials whose sum is maximised; -inf forbids."""
        return cls(**builders.pairwise_arrays(unary, edges, pairwise, weights, "log_potentials") | fields)

    @classmethod
    def from_factors(
        cls,
        cardinalities: ArrayLike,
        factors: Iterable[tuple[ArrayLike, ArrayLike]],
        kind: Kind = "costs",
        **fields: Any,
    ) -> Self:
        """A model of any arity from (scope, table) pairs. A table's axes follow its scope, or it is flat."""
        return cls(**builders.factor_arrays(cardinalities, factors, kind) | fields)

    @classmethod
    def from_grid(
        cls,
        unary: ArrayLike,
        pairwise: ArrayLike,
        weights: float | Sequence[ArrayLike] = 1.0,
        connectivity: int | None = 1,
        **fields: Any,
    ) -> Self:
        """An image or volume from costs: unary (H, W, ..., L), and one (L, L) table between neighbours.

        Neighbours differ along up to `connectivity` axes, as in scikit-image. `weights` is one number, or an
        item per step: (H - 1, W) down, (H, W - 1) across, then (H - 1, W - 1) down-right and down-left.
        """
        return cls(**builders.grid_arrays(unary, pairwise, weights, connectivity) | fields)

    @classmethod
    def from_ising(cls, h: ArrayLike, edges: ArrayLike, couplings: ArrayLike, **fields: Any) -> Self:
        """Energy Σ h[i]·s_i + Σ couplings[e]·s_i·s_j + `constant`. Label 0 is s = -1 and label 1 is +1."""
        return cls(**quadratic.ising_arrays(h, edges, couplings) | fields)

    @classmethod
    def from_qubo(cls, matrix: Any, **fields: Any) -> Self:
        """Energy xᵀQx + `constant` over x in {0, 1}, for Q dense, sparse or a {(i, j): value} mapping.

        Keys that are not numbers are the variables' names, and so are the labels of a DataFrame.
        """
        return cls(**quadratic.qubo_arrays(matrix) | fields)

    @classmethod
    def from_max_cut(cls, graph: Any, weight: str | None = "weight", **fields: Any) -> Self:
        """Energy = minus the weight of the cut, for a networkx graph or an adjacency matrix.

        `weight` is the edge attribute, which defaults to 1. With None, every edge weighs 1.
        """
        return cls(**graph_problems.max_cut_of(graph, weight) | fields)

    @classmethod
    def from_independent_set(cls, graph: Any, weight: Any = "weight", **fields: Any) -> Self:
        """Energy = minus the weight of the nodes with label 1, of which no edge may join two.

        `weight` is the node attribute, which defaults to 1; or an array, or a mapping from the nodes.
        """
        return cls(**graph_problems.independent_set_of(graph, weight) | fields)

    @classmethod
    def from_networkx(
        cls,
        graph: "nx.Graph",
        kind: Kind = "costs",
        unary: str = "unary",
        pairwise: str = "pairwise",
        **fields: Any,
    ) -> Self:
        """A model from tables in the node attribute `unary` and the edge attribute `pairwise`.

        Variables follow the graph's node order and take the nodes as names. A table that is not
        symmetric needs a directed graph, where its rows belong to the edge's source.
        """
        return cls.from_factors(**networkx_graphs.graph_factors(graph, unary, pairwise) | fields, kind=kind)

    @classmethod
    def from_dimod(
        cls,
        source: Any,
        **fields: Any,
    ) -> Self:
        """From a binary, discrete or constrained quadratic model or a polynomial, with the same energies.

        Its names are dimod's, so `Result.to_dict` gives a sample.
        """
        return cls(**dimod_models.dimod_arrays(source) | fields)

    @classmethod
    def from_pgmpy(cls, network: "nx.Graph", **fields: Any) -> Self:
        """A model from a discrete Bayesian network, Markov network, factor graph or junction tree.

        The energy is -ln of the product of all tables, whose states are matched by name.
        """
        return cls.from_factors(**pgmpy_models.pgmpy_factors(network) | fields, kind="potentials")

    @classmethod
    def from_pyagrum(cls, network: Any, **fields: Any) -> Self:
        """A model from a `BayesNet` or `MarkovRandomField`: energy = -ln of the product of its tables."""
        return cls.from_factors(**pyagrum_models.pyagrum_factors(network) | fields, kind="potentials")

    def to_networkx(self) -> "nx.DiGraph":
        """A graph of costs that `from_networkx` reads back; a `MultiDiGraph` if there are parallel tables.

        A factor that is neither unary nor pairwise is a node with a `table`, and an edge for each `axis`.
        """
        self.require_no_constraints("a networkx graph")
        return networkx_graphs.networkx_graph(self)

    def to_pgmpy(self) -> "DiscreteBayesianNetwork | DiscreteMarkovNetwork":
        """A network with energy = `network.graph["energy_offset"]` - ln(the product of its tables).

        The offset is 0 unless potentials would leave the range of floats. A Bayesian network without
        evidence stays one. Anything else is a Markov network, in which evidence is a table of 0 and 1.
        """
        self.require_no_constraints("a pgmpy network")
        return pgmpy_models.pgmpy_network(self)

    def to_dimod(self, vartype: "str | dimod.Vartype | None" = None) -> "dimod.BinaryQuadraticModel":
        """A binary quadratic model with the same energies. Label 0 is the value 0, or -1 for "SPIN".

        Its variables have this model's order and names, or else indices. Those that are observed or
        have one label are fixed and left out, and their costs go to their neighbours and the offset.
        The default is "BINARY", unless every variable's states are named -1 and 1.
        """
        self.require_no_constraints("a binary quadratic model")
        return dimod_models.binary_quadratic_model(self, vartype)

    def check_assignment(self, assignment: evidence.Assignment) -> Ints:
        """`assignment` as a flat array, if it has a label in range for every variable."""
        labels = evidence.as_labels(self, assignment)
        if labels.shape not in ((self.num_variables,), self.grid_shape):
            raise InputError(f"an assignment needs {self.num_variables} labels, not shape {labels.shape}")
        labels = labels.ravel()
        if (v := first_true((labels < 0) | (labels >= self.cardinalities))) is not None:
            raise InputError(f"variable {v} has labels 0 to {self.cardinalities[v] - 1}, not {labels[v]}")
        return labels

    def factor_costs(self, assignment: ArrayLike) -> Iterator[Floats]:
        """What each factor costs at `assignment`, in the groups of `blocks`."""
        labels, sizes = self.check_assignment(assignment).astype(np.int64, copy=False), self.cardinalities
        common_size = int(sizes[0]) if len(sizes) and sizes.min() == sizes.max() else None
        # Indices are known to be in range, and "wrap" is the mode that numpy checks fastest.
        for factors, scopes in self.blocks():
            chosen = labels.take(scopes, mode="wrap").T
            entry = chosen[0] if len(chosen) else 0
            for axis in range(1, len(chosen)):
                entry = entry * (common_size or sizes.take(scopes[:, axis], mode="wrap")) + chosen[axis]
            entry = entry + self.table_start.take(self.table_index[factors], mode="wrap")
            yield self.table_entries.take(entry, mode="wrap") * self.weights[factors]

    def energy(self, assignment: evidence.Assignment) -> float:
        """The energy of a full assignment: +inf if it is forbidden, cut off or against the evidence."""
        labels = self.check_assignment(assignment)
        seen = np.flatnonzero(self.observed >= 0)
        against_evidence = (self.observed[seen] != labels[seen]).any()
        total = float(self.exact_total(labels))
        return math.inf if against_evidence or total >= self.cutoff else total

    def exact_total(self, assignment: ArrayLike) -> Fraction | float:
        """The sum that `energy` rounds, whatever the cutoff and the evidence; +inf if it is forbidden."""
        sums = [term for costs in self.factor_costs(assignment) for term in partial_sums(costs)]
        if rows := self.constraints:
            sums += partial_sums(rows.penalty[rows.broken(self.check_assignment(assignment))])
        return exact_sum([self.constant, *sums])

    def subject_to(
        self, constraints: "Iterable[Linear | AllDifferent | Constraints]", *, by_name: bool | None = None
    ) -> Self:
        """A model with more constraints. The tables are shared.

        An integer is an index, unless `by_name`. If it is also the name of another variable or state,
        `by_name` must be given. Anything else is a name.
        """
        from mapbench.model.constraints import added_to

        return self._with(constraints=added_to(self, constraints, by_name))

    def unconstrained(self) -> Self:
        """The tables and the evidence alone."""
        return self._with(constraints=None) if self.constraints else self

    def _with(self, **checked: Any) -> Self:
        model = copy.copy(self)
        model.__setstate__(checked)
        return model

    def given(self, labels: Mapping[Any, int] | ArrayLike, where: ArrayLike | None = None) -> Self:
        """A model with more evidence, as {variable index or grid coordinates: label}. The tables are shared.

        An array has a label for each variable, or -1. With the mask `where`, only the marked ones count.
        """
        return self._with(observed=evidence.observed_with(self, labels, where))

    def given_names(self, states: Mapping[Hashable, Hashable]) -> Self:
        """As `given`, from {variable name: state name}. Where the model has no names, indices stand in."""
        return self.given(evidence.indices_of_names(self, states))
