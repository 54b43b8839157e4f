"""The kinds of plot that a study, the explorer and `sweep.plot` can ask for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# What a dimension can be put on, and the most labels that each shows.
ROLES = {"x": 1000, "y": 1000, "colour": 30, "facet": 24}
_EACH = ("time", "estimator")


@dataclass(frozen=True)
class Plot:
    title: str
    function: str  # (Source, View) -> Chart, in `sweep.plotting`
    roles: tuple[str, ...] = ("x", "colour", "facet")
    scores: tuple[str, ...] | None = None  # What it shows, if that is not the user's choice.
    usual: Mapping[str, str] = field(default_factory=dict)  # By role, a dimension.
    dims: tuple[str, ...] = ()  # Besides those of the scenarios and the scores.
    by_network: bool = False  # It needs each network's own value, which pooled scores lack.


def _means(title: str, score: str, **usual: str) -> Plot:
    return Plot(title, "scores:means", scores=(score,), usual=usual)


def _one(title: str, function: str, *dims: str) -> Plot:
    return Plot(f"One network: {title}", function, ("facet",), (), dims=("network", *dims))


PLOTS = {
    "means": Plot("Means", "scores:means"),
    "distribution": Plot("Distributions over networks", "scores:boxes", by_network=True),
    "heatmap": Plot("Heat map", "scores:heatmap", ("x", "y", "facet")),
    "difference": Plot("Differences from a baseline", "scores:means", by_network=True),
    "sensitivity-specificity": Plot(
        "Sensitivity against specificity", "scores:pairs", scores=("specificity", "sensitivity")
    ),
    "precision-recall": Plot(
        "Precision against recall", "scores:pairs", scores=("sensitivity", "precision")
    ),
    "recovery": Plot(
        "Recovery by interaction type",
        "recovery:recovery",
        ("x", "facet"),
        ("recovered",),
        {"x": "interaction_type"},
    ),
    "topology": Plot(
        "Inferred against true topology",
        "scores:pairs",
        scores=("true_graph", "inferred_graph"),
        usual={"facet": "feature"},
    ),
    "degrees": _means("Degree distributions", "degree_tail", x="degree", colour="graph"),
    "false-edges": _means("False edges by distance", "false_positive_rate", x="distance"),
    "hubs": _means("False edges around hubs", "two_step_share", x="degree"),
    "losses": _means(
        "What a removal costs", "losses", x="keystoneness", colour="path_sign", facet="route"
    ),
    "keystones": _means(
        "Keystones in the graph", "node_feature", x="keystoneness", colour="graph", facet="feature"
    ),
    "classifier": _means("Finding keystones", "keystone_accuracy", x="threshold", colour="graph"),
    "claims": Plot("Claims", "verdicts:verdicts", (), (), dims=("claim",)),
    "strengths": Plot("Interaction strengths", "communities:strengths", ("facet",), ()),
    "network": _one("graphs", "graphs:compared", *_EACH, "rule"),
    "structure": _one("true graph", "graphs:structure"),
    "nodes": _one("species' places", "graphs:places", *_EACH, "graph", "feature"),
    "matrices": _one("matrices", "communities:matrices", *_EACH),
    "scatter": _one("two species", "communities:scatter", "time", "species", "partner"),
    "trajectories": _one("trajectories", "trajectories:trajectories", "host", "species", "partner"),
}
