"""The kinds of plot that a study, the explorer and `sweep.plot` can ask for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# The roles are what a dimension can be put on. Each shows at most this many labels.
ROLES = {"x": 1000, "y": 1000, "colour": 30, "facet": 24}
_INFERRED = ("time", "estimator")  # The dimensions of whatever is inferred.


@dataclass(frozen=True)
class Plot:
    """A kind of plot."""

    title: str
    function: str  # In `sweep.plotting.plots`. It takes a Source and a View, and returns a Chart.
    roles: tuple[str, ...] = ("x", "colour", "facet")
    scores: tuple[str, ...] | None = None  # What it shows, if that is not the user's choice.
    # The dimension on each role, unless the user chooses another.
    usual_roles: Mapping[str, str] = field(default_factory=dict)
    dims: tuple[str, ...] = ()  # Besides those of the scenarios and the scores.
    by_network: bool = False  # It needs each network's own value, which pooled scores lack.

    @property
    def is_score_against_score(self) -> bool:
        """Whether both axes are scores, so that the dimension on x only names the points."""
        return len(self.scores or ()) == 2


def _curve(title: str, score: str, **usual_roles: str) -> Plot:
    return Plot(title, "scores:means", scores=(score,), usual_roles=usual_roles)


def _one_network(title: str, function: str, *dims: str) -> Plot:
    return Plot(
        f"One network: {title}", function, roles=("facet",), scores=(), dims=("network", *dims)
    )


PLOTS = {
    "means": Plot("Means", "scores:means"),
    "distribution": Plot("Distributions over networks", "scores:boxes", by_network=True),
    "heatmap": Plot("Heat map", "scores:heatmap", roles=("x", "y", "facet")),
    "difference": Plot("Differences from a baseline", "scores:means", by_network=True),
    "sensitivity-specificity": Plot(
        "Sensitivity against specificity",
        "scores:score_against_score",
        scores=("specificity", "sensitivity"),
    ),
    "precision-recall": Plot(
        "Precision against recall",
        "scores:score_against_score",
        scores=("sensitivity", "precision"),
    ),
    "recovery": Plot(
        "Recovery by interaction type",
        "recovery:recovery",
        roles=("x", "facet"),
        scores=("recovered",),
        usual_roles={"x": "interaction_type"},
    ),
    "topology": Plot(
        "Inferred against true topology",
        "scores:score_against_score",
        scores=("true_graph", "inferred_graph"),
        usual_roles={"facet": "feature"},
    ),
    "degrees": _curve("Degree distributions", "degree_tail", x="degree", colour="graph"),
    "false-edges": _curve("False edges by distance", "false_positive_rate", x="distance"),
    "hubs": _curve("False edges around hubs", "two_step_share", x="degree"),
    "losses": _curve(
        "What a removal costs", "losses", x="keystoneness", colour="path_sign", facet="route"
    ),
    "keystones": _curve(
        "Keystones in the graph", "node_feature", x="keystoneness", colour="graph", facet="feature"
    ),
    "classifier": _curve("Finding keystones", "keystone_accuracy", x="threshold", colour="graph"),
    "claims": Plot("Claims", "verdicts:verdicts", roles=(), scores=(), dims=("claim",)),
    "strengths": Plot(
        "Interaction strengths", "communities:strengths", roles=("facet",), scores=()
    ),
    "network": _one_network("graphs", "graphs:true_and_inferred", *_INFERRED, "rule"),
    "structure": _one_network("true graph", "graphs:true_graph"),
    "nodes": _one_network(
        "species' places", "graphs:node_features", *_INFERRED, "graph", "feature"
    ),
    "matrices": _one_network("matrices", "communities:matrices", *_INFERRED),
    "scatter": _one_network("two species", "communities:scatter", "time", "species", "partner"),
    "trajectories": _one_network(
        "trajectories", "trajectories:trajectories", "host", "species", "partner"
    ),
}
