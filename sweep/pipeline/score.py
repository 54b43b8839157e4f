"""Inferred networks, scored against the true ones."""

from collections.abc import Collection
from pkgutil import resolve_name

import numpy as np

from sweep.arrays import Array, Floats
from sweep.catalog.estimators import Estimator
from sweep.catalog.variables import variables
from sweep.inference.networks import InferredNetworks
from sweep.pipeline.simulate import Simulation, blank
from sweep.scoring.comparison import Comparison, linked
from sweep.scoring.confusion import scored_pairs, scored_strength
from sweep.scoring.graphs import describe_graph, false_edges
from sweep.study.settings import Settings

# By variable: arrays that start with `network`, have no `estimator` axis, and are NaN if missing.
Results = dict[str, Array]


def true_graphs(simulation: Simulation, settings: Settings) -> Results:
    """Return the variables that describe the true graphs, if the simulation's analyses ask."""
    if "graph" not in simulation.analyses:
        return {}
    networks, times, _, species = simulation.state.shape
    results = blank(("true_nodes", "true_graph", "true_degrees"), networks, times, species)
    for n in np.flatnonzero(simulation.found):
        strength = scored_strength(simulation.interaction[n], settings.scoring)
        for name, values in describe_graph(linked(strength)).items():
            results[f"true_{name}"][n] = values
    return results


def unscored(networks: int, times: int, species: int, analyses: Collection[str]) -> Results:
    """Return the variables of one estimator, all NaN."""
    names = (name for name, v in variables(analyses).items() if v.dims[:2] == ("time", "estimator"))
    return blank(names, networks, times, species)


def scored(
    inferred: InferredNetworks,
    truth: Floats,
    settings: Settings,
    estimator: Estimator,
    analyses: Collection[str],
) -> Results:
    """Return all that is stored of these inferred networks, given the true strengths of each."""
    comparison = Comparison(
        strength=scored_strength(truth, settings.scoring),
        scored=scored_pairs(inferred.association, settings.scoring),
        association=inferred.association,
        evidence=inferred.evidence,
        edge=inferred.edge,
        is_signed=estimator.signed,
        is_directed=estimator.directed,
    )
    results = {name: part for name, part in inferred._asdict().items() if part is not None}
    results |= comparison.counts
    for name, variable in variables(analyses).items():
        if variable.formula:
            results[name] = resolve_name(variable.formula)(**comparison.counts)
        elif variable.function:
            results[name] = resolve_name(variable.function)(comparison)
    if "graph" in analyses:
        results |= _inferred_graphs(comparison)
    return results


def _inferred_graphs(comparison: Comparison) -> Results:
    graphs = []
    for n, edges in enumerate(comparison.pair_edge != 0):
        graph = {f"inferred_{name}": values for name, values in describe_graph(edges).items()}
        graphs.append(graph | false_edges(comparison.linked[n], edges, comparison.scored[n]))
    return {name: np.array([graph[name] for graph in graphs]) for name in graphs[0]}
