"""The measures that claims, comparisons and plots can be about.

A measure is one number for each network. It is either a stored variable, or computed from some.
"""

from collections.abc import Collection
from dataclasses import dataclass

from sweep.catalog.variables import HOST_COUNTS, MEANS, SCORES, VARIABLES, variables

# The titles of the shares by interaction type, which follow from the variable `recovery`.
BY_TYPE = {
    "recovered": "Share of pairs recovered",
    "positive_edges": "Share of pairs with a positive edge",
    "negative_edges": "Share of pairs with a negative edge",
    "right_sign": "Share of edges with a right sign",
}
# The options of the keystone classifier. The first choice of each is its default.
CLASSIFIER = {"graph": ("inferred", "true"), "split": ("network", "species")}
THRESHOLDS = (2.0, 3.0, 4.0, 5.0)  # From which keystoneness a species counts as a keystone.
KEYSTONENESS = tuple(n / 2 for n in range(11))  # A plot puts each species at the nearest of these.


@dataclass(frozen=True)
class Measure:
    """What a measure is called in plots, what it is computed from, and how."""

    title: str
    needs: tuple[str, ...]  # The stored variables.
    dims: tuple[str, ...]  # Its dimensions after `scenario` and `network`.
    # "module:name" of a function from a Dataset to a DataArray. None for a stored variable.
    function: str | None = None
    # Whether it is a statistic of all networks together. Its function then takes results with one
    # label on each dimension but `scenario`. It returns a value for each network, chosen so that
    # their mean and standard error are those of the statistic.
    pooled: bool = False


_STORED = (*SCORES, "attempts", *HOST_COUNTS, *MEANS, "true_graph", "inferred_graph")

MEASURES = {
    **{name: Measure(VARIABLES[name].about, (name,), VARIABLES[name].dims) for name in _STORED},
    **{
        name: Measure(
            title,
            needs=("recovery",),
            dims=("time", "estimator", "interaction_type"),
            function=f"sweep.analysis.recovery:{name}",
        )
        for name, title in BY_TYPE.items()
    },
    "found": Measure(
        "Share of networks found",
        needs=("status",),
        dims=("estimator",),
        function="sweep.analysis.measures:found",
    ),
    "false_positive_rate": Measure(
        "False positive rate",
        needs=("distant_pairs", "distant_edges"),
        dims=("time", "estimator", "distance"),
        function="sweep.analysis.graphs:false_positive_rate",
    ),
    "near_false_edges": Measure(
        "Share of false edges within three steps",
        needs=("distant_pairs", "distant_edges"),
        dims=("time", "estimator"),
        function="sweep.analysis.graphs:near_false_edges",
    ),
    "two_step_slope": Measure(
        "Rise in false positive rate with degree",
        needs=("two_step_pairs", "two_step_edges"),
        dims=("time", "estimator"),
        function="sweep.analysis.graphs:two_step_slope",
    ),
    "two_step_count_slope": Measure(
        "Rise in false edges with degree",
        needs=("true_degrees", "two_step_edges"),
        dims=("time", "estimator"),
        function="sweep.analysis.graphs:two_step_count_slope",
    ),
    "degree_mismatch": Measure(
        "Gap between degree distributions",
        needs=("true_degrees", "inferred_degrees"),
        dims=("time", "estimator"),
        function="sweep.analysis.graphs:degree_mismatch",
    ),
    "r2": Measure(
        "r² of inferred with true",
        needs=("true_graph", "inferred_graph"),
        dims=("time", "estimator", "feature"),
        function="sweep.analysis.graphs:r2",
        pooled=True,
    ),
    "loss_slope": Measure(
        "Losses per unit keystoneness",
        needs=("lost",),
        dims=("route",),
        function="sweep.analysis.keystones:loss_slope",
    ),
    "loss_r2": Measure(
        "r² of losses with keystoneness",
        needs=("lost",),
        dims=("route",),
        function="sweep.analysis.keystones:loss_r2",
    ),
    "positive_losses": Measure(
        "Share of lost species that were helped",
        needs=("lost",),
        dims=("route",),
        function="sweep.analysis.keystones:positive_losses",
    ),
    "keystone_correlation": Measure(
        "Correlation with keystoneness",
        needs=("keystoneness", "true_nodes", "inferred_nodes"),
        dims=("time", "estimator", "graph", "feature"),
        function="sweep.analysis.keystones:correlation",
    ),
    "keystone_accuracy": Measure(
        "Accuracy in finding keystones",
        needs=("keystoneness", "true_nodes", "inferred_nodes"),
        dims=("time", "estimator", "graph", "split", "threshold"),
        function="sweep.analysis.keystones:accuracy",
        pooled=True,
    ),
}
# Plots can also show these curves. No claim can name a point on them.
PLOTTED = MEASURES | {
    "degree_tail": Measure(
        "Share with this degree or more",
        needs=("true_degrees", "inferred_degrees"),
        dims=("time", "estimator", "graph", "degree"),
        function="sweep.analysis.graphs:degree_tail",
    ),
    "two_step_share": Measure(
        "False positive rate at two steps",
        needs=("two_step_pairs", "two_step_edges"),
        dims=("time", "estimator", "degree"),
        function="sweep.analysis.graphs:two_step_share",
    ),
    "losses": Measure(
        "Species lost on removal",
        needs=("keystoneness", "lost"),
        dims=("keystoneness", "route", "path_sign"),
        function="sweep.analysis.keystones:losses",
    ),
    "node_feature": Measure(
        "Mean over species",
        needs=("keystoneness", "true_nodes", "inferred_nodes"),
        dims=("time", "estimator", "graph", "feature", "keystoneness"),
        function="sweep.analysis.keystones:node_feature",
    ),
}

# Names that results, their summaries and the tables behind plots use for something else.
_OTHER_NAMES = """
    scenario scenario_name in_study species_name network key detail runs
    n empty redrawn pooled_precision not_found pairs difference low high
    growth capacity initial alpha state sampled_at
    score claim mean se q05 q25 median q75 q95 not_run no_result
"""
_KEYWORDS_OF_SEL = ("method", "tolerance", "drop", "indexers")  # xarray would misread these.


def computable(stored: Collection[object]) -> dict[str, Measure]:
    """Return the measures that can be computed from the variables with these names."""
    return {name: record for name, record in MEASURES.items() if set(record.needs) <= set(stored)}


def measures(analyses: Collection[str]) -> dict[str, Measure]:
    """Return the measures of a study that lists these analyses."""
    return computable(variables(analyses))


def reserved(analyses: Collection[str]) -> set[str]:
    """Return the names that no axis can take in a study that lists these analyses."""
    names = {*_OTHER_NAMES.split(), *_KEYWORDS_OF_SEL}
    names |= {f"{score}_{part}" for score in SCORES for part in ("se", "n", "q25", "median", "q75")}
    for name, record in (variables(analyses) | measures(analyses)).items():
        names |= {name, *record.dims}
    return names
