"""One network as a graph: as it is, and as it was inferred."""

from typing import Any

import holoviews as hv
import numpy as np
import pandas as pd

from sweep.arrays import Array, Floats
from sweep.catalog.estimators import estimator_record
from sweep.catalog.variables import RULES
from sweep.plotting import colours, layers
from sweep.plotting.chart import Chart, Panel
from sweep.plotting.colours import LegendEntry
from sweep.plotting.graph_layout import LARGEST_RING, node_positions
from sweep.plotting.plots.one_network import NothingToDraw, OneNetwork, for_each_facet
from sweep.plotting.wording import shortened
from sweep.scoring.confusion import confusion, scored_pairs, scored_strength, undirected

_ARC_LEGEND = [
    LegendEntry("benefit", colours.POSITIVE, "line"),
    LegendEntry("harm", colours.NEGATIVE, "line"),
]
_OUTCOMES = {"right": colours.RIGHT, "wrong": colours.WRONG, "missed": colours.MISSED}
_MOST_EDGES = 20_000
_MOST_NAMES = 12  # More would not fit around a ring.
_ARROWS = "An arrow points to the species affected, and is thicker if the effect is stronger."
_COMPARED = ["interaction", "edge", "association"]
_NODE_FEATURES = ["interaction", "edge", "true_nodes", "inferred_nodes"]


@for_each_facet(*_COMPARED)
def true_and_inferred(network: OneNetwork) -> Chart:
    """Draw the true graph beside the inferred one, whose edges are right, wrong or missed."""
    values = network.read(*_COMPARED)
    strength = scored_strength(values.interaction.to_numpy(), network.settings.scoring)
    pairs = _outcomes(network, strength, values.edge.to_numpy(), values.association.to_numpy())
    positions = _positions(network, strength)
    styled = pairs.assign(
        colour=pairs.outcome.map(_OUTCOMES),
        width=np.where(pairs.outcome == "missed", 1, 1.6) * _thickness(positions),
    )
    inferred = edges(positions, styled, network.tooltips(pairs), network.at["rule"] == "directed")
    counts = ", ".join(f"{(pairs.outcome == name).sum()} {name}" for name in _OUTCOMES)
    nodes = _nodes(network, positions)
    panels = [
        Panel([_arrows(network, strength, positions), *nodes], title="True", opens=network.opens),
        Panel([inferred, *nodes], title=f"Inferred: {counts}", opens=network.opens),
    ]
    notes = [_ARROWS, "An edge is wrong if it has no arc, or the wrong sign.", *_numbering(network)]
    legend = [LegendEntry(f"{name} edge", colour, "line") for name, colour in _OUTCOMES.items()]
    return Chart(pairs, notes, panels, _ARC_LEGEND + legend, shape="square", columns=2)


@for_each_facet("interaction")
def true_graph(network: OneNetwork) -> Chart:
    """Draw the true graph alone."""
    strength = network.read("interaction").interaction.to_numpy()
    positions = _positions(network, strength)
    drawing = [_arrows(network, strength, positions), *_nodes(network, positions)]
    notes = [_ARROWS, *_numbering(network)]
    panel = Panel(drawing, opens=network.opens)
    return Chart(_arcs(strength), notes, [panel], _ARC_LEGEND, shape="square")


@for_each_facet(*_NODE_FEATURES)
def node_features(network: OneNetwork) -> Chart:
    """Draw the true or the inferred graph, with its species sized by one of their features."""
    values, graph = network.read(*_NODE_FEATURES), network.at["graph"]
    strength = scored_strength(values.interaction.to_numpy(), network.settings.scoring)
    linked = (strength if graph == "true" else values.edge.to_numpy()) != 0
    positions = node_positions(linked)
    pairs = _arcs(np.triu(linked | linked.T))[["species", "partner"]]
    styled = pairs.assign(colour=colours.FAINT, width=0.8)

    feature = values[f"{graph}_nodes"].sel(feature=network.at["feature"]).to_numpy()
    largest = np.nanmax(feature, initial=0)
    level = np.nan_to_num(feature / (largest or 1))
    table = pd.DataFrame({"species": range(len(feature)), "value": feature})
    nodes = _node_table(positions).assign(
        size=4 + 12 * np.sqrt(level), colour=np.take(colours.SEQUENTIAL, (255 * level).astype(int))
    )
    drawing = [
        edges(positions, styled, network.tooltips(pairs), is_directed=False),
        layers.points(nodes, network.tooltips(table)),
    ]
    panel = Panel(drawing, title=f"up to {largest:.3g}", opens=network.opens)
    notes = ["A larger, lighter species has a higher value."]
    return Chart(table, notes, [panel], shape="square")


def _outcomes(
    network: OneNetwork, strength: Floats, edge: Floats, association: Floats
) -> pd.DataFrame:
    """Return a row for each pair with an arc or an edge. Right edges come last, to lie on top."""
    rule = network.at["rule"]
    is_directed = rule == "directed"
    if not is_directed:
        edge = undirected(edge, association)
    is_shown = ((strength != 0) | (edge != 0)) & scored_pairs(association, network.settings.scoring)
    species, partner = np.nonzero(is_shown if is_directed else np.triu(is_shown | is_shown.T))
    _require_few(len(species))

    # Each pair is scored as a network of two species, by the same code that scored the run.
    def as_networks(matrix: Floats) -> Floats:
        pairs = np.zeros((len(species), 2, 2))
        pairs[:, 0, 1] = matrix[species, partner]
        if not is_directed:
            pairs[:, 1, 0] = matrix[partner, species]
        return pairs

    method = network.source.methods[network.at["estimator"]]
    is_signed = estimator_record(method.estimator).signed
    counts = confusion(as_networks(strength), as_networks(edge), np.ones((2, 2), bool), is_signed)
    is_right, is_wrong = (counts[name][:, RULES.index(rule)] > 0 for name in ("tp", "fp"))
    table = pd.DataFrame({"species": species, "partner": partner}).assign(
        effect_on_species=strength[species, partner],
        effect_on_partner=strength[partner, species],
        association=association[species, partner],
        edge=edge[species, partner].astype(int),
        outcome=np.select([is_right, is_wrong], ["right", "wrong"], "missed"),
    )
    return pd.concat(table[table.outcome == name] for name in reversed(_OUTCOMES))


def _require_few(count: int) -> None:
    if count > _MOST_EDGES:
        raise NothingToDraw(f"{count:,} edges are too many to draw; look at the matrices.")


def _arcs(strength: Array) -> pd.DataFrame:
    species, partner = np.nonzero(strength)
    _require_few(len(species))
    effect = strength[species, partner]
    return pd.DataFrame({"species": species, "partner": partner, "effect_on_species": effect})


def _arrows(network: OneNetwork, strength: Floats, positions: Floats) -> Any:
    arcs = _arcs(strength)
    effect = arcs.effect_on_species
    styled = arcs.assign(
        colour=np.where(effect > 0, colours.POSITIVE, colours.NEGATIVE),
        width=(0.5 + 1.2 * effect.abs() / effect.abs().max()) * _thickness(positions),
    )
    return edges(positions, styled, network.tooltips(arcs), is_directed=True)


def edges(positions: Floats, pairs: pd.DataFrame, tips: pd.DataFrame, is_directed: bool) -> Any:
    """Draw a line or arrow from each `partner` to its `species`, in its `colour` and `width`.

    Arrows keep to their right, so that two can pass. HoloViews' own graphs cannot do that.
    """
    # As complex numbers, points are turned by multiplying them.
    points = positions[:, 0] + 1j * positions[:, 1]
    start, end = points[pairs.partner], points[pairs.species]
    strokes = [(start, end)]
    if is_directed:
        step = (end - start) / abs(end - start) * (0.075 if len(points) <= LARGEST_RING else 0.022)
        tail = start + step * (1 - 0.3j)
        tip = end - step * (1.2 + 0.3j)
        strokes = [(tail, tip), (tip - step * (1 + 0.35j), tip), (tip - step * (1 - 0.35j), tip)]
    pairs = pairs[["species", "partner", "colour", "width"]]
    table = pd.concat(pairs.assign(x0=a.real, y0=a.imag, x1=b.real, y1=b.imag) for a, b in strokes)
    return layers.segments(table, tips, width=hv.dim("width"))


def _has_room_for_names(network: OneNetwork) -> bool:
    return 0 < len(network.names) <= _MOST_NAMES


def _positions(network: OneNetwork, strength: Array) -> Floats:
    return node_positions(strength != 0) * (0.72 if _has_room_for_names(network) else 1)


def _thickness(positions: Floats) -> float:
    return 1.5 if len(positions) <= LARGEST_RING else 0.8


def _numbering(network: OneNetwork) -> list[str]:
    """Return a sentence on which species each number in a ring is, if their names do not fit."""
    if not _MOST_NAMES < len(network.names) <= LARGEST_RING:
        return []
    return ["; ".join(f"{n} is {name}" for n, name in enumerate(network.names)) + "."]


def _node_table(positions: Floats) -> pd.DataFrame:
    return pd.DataFrame(positions, columns=["x", "y"]).reset_index(names="species")


def _nodes(network: OneNetwork, positions: Floats) -> list[Any]:
    """Draw the species. In a ring they have their names beside them, or their numbers within."""
    nodes = _node_table(positions)
    tips = network.tooltips(nodes[["species"]])
    if len(nodes) > LARGEST_RING:
        return [layers.points(nodes.assign(size=4.0), tips)]
    if _has_room_for_names(network):
        outside = nodes.y + np.where(nodes.y < -0.01, -0.11, 0.11)
        names = nodes.assign(y=outside, text=[shortened(name, 16) for name in network.names])
        return [layers.points(nodes.assign(size=13.0), tips), layers.text_labels(names)]
    numbers = nodes.assign(text=nodes.species.astype(str), colour="#ffffff")
    return [layers.points(nodes.assign(size=19.0), tips), layers.text_labels(numbers)]
