"""The variables that a new store holds. An existing store lists its own."""

import math
from collections.abc import Collection
from dataclasses import dataclass, field
from enum import Enum, IntEnum

ANALYSES = ("graph", "keystones")
RULES = ("either", "strongest", "strict", "directed")
# The signs of a pair's two arcs, in either order.
INTERACTION_TYPES = {
    "none": (0, 0),
    "mutualism": (1, 1),
    "competition": (-1, -1),
    "commensalism": (1, 0),
    "amensalism": (-1, 0),
    "exploitation": (1, -1),
}
EDGE_SIGNS = ("negative", "none", "positive")
FEATURES = ("degree", "path_length", "transitivity", "betweenness", "closeness")
DISTANCES = (2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0, math.inf)  # 8 or more, and then no path at all.
Labels = dict[str, tuple[str, ...] | tuple[float, ...]]  # By dimension.
# The dimensions that are the same in every study.
LABELS: Labels = {
    "rule": RULES,
    "interaction_type": tuple(INTERACTION_TYPES),
    "edge_sign": EDGE_SIGNS,
    "feature": FEATURES,
    "distance": DISTANCES,
    "route": ("direct", "indirect"),
    "path_sign": ("negative", "positive"),
}
BY_SPECIES = ("species", "partner", "degree")  # The dimensions as long as there are species.


def sizes(species: int, labelled: Labels = LABELS) -> dict[str, int]:
    """Return the lengths of the labelled dimensions, and of those that go by species."""
    lengths = {dim: len(values) for dim, values in labelled.items()}
    return lengths | dict.fromkeys(BY_SPECIES, species)


class Status(IntEnum):
    """How far one estimator has got with one network."""

    NOT_RUN = 0
    DONE = 1
    DOES_NOT_APPLY = 2
    NO_NETWORK_FOUND = 3
    ERROR = 4


class Home(Enum):
    """The part of a store that a variable is kept in."""

    ROOT = "root"  # One array for all scenarios, which the driver writes.
    DETAIL = "detail"  # An array for each scenario, with only the first `detail` networks.
    NODES = "nodes"  # An array for each scenario, small enough to have all networks.


@dataclass(frozen=True)
class Variable:
    """One stored variable.

    Attributes:
        about: What it means. This is its `long_name`, and the title of its axis in plots.
        dims: Its dimensions after `scenario` and `network`, which all variables have.
        dtype: The type in which it is stored.
        analysis: If this is set, only studies that list that analysis have the variable.
        due: Conditions from `store/gaps.py` which together make it certain that the variable has
            a value, so that a gap there is damage. With none, every gap is taken to be right.
        formula: Names a function that computes it from `tp`, `fp`, `fn` and `tn`.
        function: Names a function that computes it from a `scoring.comparison.Comparison`.
    """

    about: str = field(compare=False)
    dims: tuple[str, ...]
    dtype: str = "float64"
    # The rest is known only to the code, and a store does not record it.
    analysis: str | None = field(default=None, compare=False)
    due: tuple[str, ...] = field(default=(), compare=False)
    formula: str | None = field(default=None, compare=False)
    function: str | None = field(default=None, compare=False)

    @property
    def home(self) -> Home:
        """The part of a store that it is kept in, which follows from its size."""
        if "host" in self.dims or "partner" in self.dims:
            return Home.DETAIL
        return Home.ROOT if set(BY_SPECIES).isdisjoint(self.dims) else Home.NODES

    @property
    def is_score(self) -> bool:
        """Whether it rates an inferred network by one number, or by one for each rule."""
        return bool(self.formula or self.function) and self.dims in (_EACH, _BY_RULE)


_EACH = ("time", "estimator")
_BY_RULE = (*_EACH, "rule")
_BY_PAIR = (*_EACH, "species", "partner")
_SIMULATED, _FOUND = ("simulated",), ("found",)
_HAS_TABLE, _SCORED = ("found", "has_table"), ("done", "scored")


def _count(about: str) -> Variable:
    return Variable(about, _BY_RULE, "int32", due=_SCORED)


def _score(about: str, name: str) -> Variable:
    # The counts explain nearly every gap, so asking them early saves reading anything else.
    due = ("done", "formula_is_defined", "scored")
    return Variable(about, _BY_RULE, due=due, formula=f"sweep.scoring.scores:{name}")


def _true_graph(about: str, dtype: str, *dims: str) -> Variable:
    return Variable(about, dims, dtype, "graph", due=_FOUND)


def _inferred_graph(about: str, dtype: str, *dims: str) -> Variable:
    return Variable(about, (*_EACH, *dims), dtype, "graph", due=_SCORED)


def _losses(about: str, *dims: str) -> Variable:
    return Variable(about, ("species", *dims), analysis="keystones", due=("found", "had_removals"))


def _removals(about: str) -> Variable:
    return Variable(about, ("species",), "int32", "keystones", due=_FOUND)


VARIABLES = {
    "abundance": Variable(
        "Measured abundance", ("time", "host", "species"), "float32", due=_HAS_TABLE
    ),
    "interaction": Variable("Effect of partner on species", ("species", "partner"), due=_FOUND),
    "association": Variable("Association", _BY_PAIR, due=(*_SCORED, "had_pairs_to_estimate")),
    "p_value": Variable(
        "Uncorrected p-value", _BY_PAIR, due=("gives_it", *_SCORED, "had_pairs_to_test")
    ),
    "stability": Variable(
        "Share of subsamples with this edge",
        _BY_PAIR,
        "float32",
        due=("gives_it", *_SCORED, "had_pairs_to_subsample"),
    ),
    "edge": Variable("Sign of the inferred edge", _BY_PAIR, "int8", due=_SCORED),
    "tp": _count("True positives"),
    "fp": _count("False positives"),
    "fn": _count("False negatives"),
    "tn": _count("True negatives"),
    "f1": _score("F1", "f1"),
    "precision": _score("Precision", "precision"),
    "sensitivity": _score("Sensitivity", "sensitivity"),
    "specificity": _score("Specificity", "specificity"),
    "mcc": _score("Matthews correlation coefficient", "mcc"),
    "auprc": Variable(
        "Average precision",
        _EACH,
        due=(*_SCORED, "has_arcs"),
        function="sweep.scoring.scores:average_precision",
    ),
    "recovery": Variable(
        "Pairs",
        (*_EACH, "interaction_type", "edge_sign"),
        "int32",
        due=("signed", *_SCORED),
        function="sweep.scoring.recovery:recovery",
    ),
    "undecided": Variable(
        "Pairs still open at the cap on permutations", _EACH, "int32", due=_SCORED
    ),
    "attempts": Variable("Communities drawn", (), "int32", due=_SIMULATED),
    "tried": Variable("Hosts whose fate was found", (), "int32", due=_SIMULATED),
    "replaced": Variable("Hosts that failed and were replaced", (), "int32", due=_SIMULATED),
    "unsettled": Variable("Hosts kept that never settled", (), "int32", due=_SIMULATED),
    "diverged": Variable("Hosts that grew without bound", (), "int32", due=_SIMULATED),
    "left_out": Variable(
        "Hosts left out of the table", ("time",), "int32", due=("sampled", "found")
    ),
    "host_richness": Variable("Species seen in a host", ("time",), due=_HAS_TABLE),
    "host_similarity": Variable(
        "Jaccard similarity between hosts", ("time",), due=(*_HAS_TABLE, "has_hosts_to_compare")
    ),
    "true_graph": _true_graph("Means of the true graph", "float64", "feature"),
    "inferred_graph": _inferred_graph("Means of the inferred graph", "float64", "feature"),
    "true_nodes": _true_graph("In the true graph", "float64", "species", "feature"),
    "inferred_nodes": _inferred_graph("In the inferred graph", "float64", "species", "feature"),
    "true_degrees": _true_graph("Species of this true degree", "int32", "degree"),
    "inferred_degrees": _inferred_graph("Species of this inferred degree", "int32", "degree"),
    "distant_pairs": _inferred_graph("Pairs this far apart", "int32", "distance"),
    "distant_edges": _inferred_graph("Edges on pairs this far apart", "int32", "distance"),
    "two_step_pairs": _inferred_graph("Partners two steps away", "int32", "degree"),
    "two_step_edges": _inferred_graph("Edges to partners two steps away", "int32", "degree"),
    "keystoneness": _losses("Species lost on removal, per host"),
    "lost": _losses("Species lost on removal, per host", "route", "path_sign"),
    "removals": _removals("Hosts that keystoneness is a mean over"),
    "removals_diverged": _removals("Hosts that diverged on removal"),
    "status": Variable("Status", ("estimator",), "int8"),
}

SCORES = tuple(name for name, variable in VARIABLES.items() if variable.is_score)
HOST_COUNTS = ("tried", "replaced", "unsettled", "diverged", "left_out")
MEANS = ("host_richness", "host_similarity", "undecided")  # What else a summary averages.


def variables(analyses: Collection[str]) -> dict[str, Variable]:
    """Return the variables of a study that lists these analyses."""
    return {name: v for name, v in VARIABLES.items() if v.analysis in (None, *analyses)}


def labels(analyses: Collection[str]) -> Labels:
    """Return the labels of the dimensions that such a study's variables use."""
    used = {dim for variable in variables(analyses).values() for dim in variable.dims}
    return {dim: values for dim, values in LABELS.items() if dim in used}
