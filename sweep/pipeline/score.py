"""Inferred networks, scored against the true ones."""

from collections.abc import Collection
from pkgutil import resolve_name

import numpy as np

from sweep.arrays import Array, Flags, Floats
from sweep.catalog.estimators import Estimator
from sweep.catalog.variables import VARIABLES, variables
from sweep.inference.networks import Networks
from sweep.pipeline.simulate import Simulation, blank
from sweep.scoring.confusion import confusion, scored_pairs, scored_strength, undirected
from sweep.scoring.graphs import describe, false_edges
from sweep.scoring.recovery import recovery
from sweep.scoring.scores import average_precision
from sweep.study.settings import Settings

# By variable: arrays that start with `network`, have no `estimator` axis, and are NaN if missing.
Results = dict[str, Array]


def true_graphs(simulation: Simulation, settings: Settings, analyses: Collection[str]) -> Results:
    networks, times, _, species = simulation.state.shape
    results: Results = {}
    if "graph" in analyses:
        results |= blank(("true_nodes", "true_graph", "true_degrees"), networks, times, species)
        for n in np.flatnonzero(simulation.found).tolist():
            linked = _linked(scored_strength(simulation.interaction[n], settings.scoring))
            for name, values in describe(linked).items():
                results[f"true_{name}"][n] = values
    return results


def unscored(networks: int, times: int, species: int, analyses: Collection[str]) -> Results:
    """The variables of one estimator, all NaN."""
    names = (name for name, v in variables(analyses).items() if {"time", "estimator"} <= {*v.dims})
    return blank(names, networks, times, species)


def _linked(strength: Floats) -> Flags:
    return np.asarray((strength != 0) | (strength.mT != 0))


def scored(
    inferred: Networks,
    truth: Floats,
    settings: Settings,
    estimator: Estimator,
    analyses: Collection[str],
) -> Results:
    """All that is stored of these networks, each beside its own true strengths."""
    strength = scored_strength(truth, settings.scoring)
    counted = scored_pairs(inferred.association, settings.scoring)
    pairs, evidence = inferred.edge, inferred.evidence
    if estimator.directed:
        pairs, evidence = undirected(pairs, inferred.association), np.fmax(evidence, evidence.mT)
    counts = confusion(strength, inferred.edge, counted, estimator.signed, pairs)
    results = {name: part for name, part in inferred._asdict().items() if part is not None} | counts
    for name, variable in VARIABLES.items():
        if variable.formula:
            results[name] = resolve_name(variable.formula)(**counts)
    results["auprc"] = average_precision(strength, evidence, counted)
    if estimator.signed:
        results["recovery"] = recovery(strength, pairs, counted)
    if "graph" in analyses:
        results |= _graphs(pairs != 0, _linked(strength), counted)
    return results


def _graphs(called: Flags, linked: Flags, scored: Flags) -> Results:
    each = [
        {f"inferred_{name}": values for name, values in describe(edges).items()}
        | false_edges(arcs, edges, pairs)
        for edges, arcs, pairs in zip(called, linked, scored, strict=True)
    ]
    return {name: np.array([one[name] for one in each]) for name in each[0]}
