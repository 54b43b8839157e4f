"""What claims and comparisons can be about: each is one number for each network."""

from collections.abc import Collection
from dataclasses import dataclass

from sweep.catalog.variables import HOST_COUNTS, MEANS, SCORES, VARIABLES, variables

# Shares that follow from `recovery`: of a type's pairs, and for the last, of its edges.
BY_TYPE = ("recovered", "positive_edges", "negative_edges", "right_sign")
# The choices of the keystone classifier. The first of each is the usual one.
CLASSIFIER = {"graph": ("inferred", "true"), "split": ("network", "species")}
THRESHOLDS = (2.0, 3.0, 4.0, 5.0)


@dataclass(frozen=True)
class Measure:
    needs: tuple[str, ...]  # Stored variables.
    dims: tuple[str, ...]  # After `scenario` and `network`.
    # Dataset -> DataArray. Without one, the measure is the variable that it needs.
    function: str | None = None
    # A statistic of all networks together. Its function takes one label of each dimension but
    # `scenario`, and gives values by network with that statistic's mean and standard error.
    pooled: bool = False


def _derived(function: str, needs: str, *dims: str, pooled: bool = False) -> Measure:
    return Measure(tuple(needs.split()), dims, f"sweep.analysis.{function}", pooled)


_EACH = ("time", "estimator")
_STORED = (*SCORES, "attempts", *HOST_COUNTS, *MEANS, "true_graph", "inferred_graph")
_DISTANT = "distant_pairs distant_edges"

MEASURES = {
    **{name: Measure((name,), VARIABLES[name].dims) for name in _STORED},
    **{n: _derived(f"recovery:{n}", "recovery", *_EACH, "interaction_type") for n in BY_TYPE},
    "found": _derived("measures:found", "status", "estimator"),
    "false_positive_rate": _derived("graphs:false_positive_rate", _DISTANT, *_EACH, "distance"),
    "near_false_edges": _derived("graphs:near_false_edges", _DISTANT, *_EACH),
    "two_step_slope": _derived("graphs:two_step_slope", "two_step_pairs two_step_edges", *_EACH),
    "two_step_count_slope": _derived(
        "graphs:two_step_count_slope", "true_degrees two_step_edges", *_EACH
    ),
    "degree_mismatch": _derived("graphs:degree_mismatch", "true_degrees inferred_degrees", *_EACH),
    "r2": _derived("graphs:r2", "true_graph inferred_graph", *_EACH, "feature", pooled=True),
    "loss_slope": _derived("keystones:loss_slope", "lost", "route"),
    "loss_r2": _derived("keystones:loss_r2", "lost", "route"),
    "positive_losses": _derived("keystones:positive_losses", "lost", "route"),
    "keystone_correlation": _derived(
        "keystones:correlation",
        "keystoneness true_nodes inferred_nodes",
        *(*_EACH, "graph", "feature"),
    ),
    "keystone_accuracy": _derived(
        "keystones:accuracy",
        "keystoneness true_nodes inferred_nodes",
        *(*_EACH, "graph", "split", "threshold"),
        pooled=True,
    ),
}


def measures(analyses: Collection[str]) -> dict[str, Measure]:
    """Those of a study that lists these analyses."""
    stored = variables(analyses).keys()
    return {name: measure for name, measure in MEASURES.items() if stored >= {*measure.needs}}


def reserved(analyses: Collection[str]) -> set[str]:
    """Names that such a study's results use, and that an axis therefore cannot take."""
    own = variables(analyses) | measures(analyses)
    return (
        {"scenario", "scenario_name", "network", "key", "detail", "runs", "n", "empty", "redrawn"}
        | {"pooled_precision", "not_found", "growth", "capacity", "initial", "alpha", "state"}
        | {"sampled_at", "score", "pairs", "difference", "low", "high"}
        | {"method", "tolerance", "drop", "indexers"}  # Keywords of xarray's `sel`.
        | {f"{score}_{part}" for score in SCORES for part in ("se", "n", "q25", "median", "q75")}
    ).union(
        own,
        *(variable.dims for variable in variables(analyses).values()),
        *(measure.dims for measure in measures(analyses).values()),
    )
