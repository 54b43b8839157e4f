"""One network as a graph: as it is, and as it was inferred."""

from typing import Any

import numpy as np
import pandas as pd

from sweep.arrays import Array, Floats
from sweep.catalog.estimators import record
from sweep.catalog.variables import RULES
from sweep.plotting.axes import short
from sweep.plotting.chart import Chart, Lead, Mark, Panel, mark
from sweep.plotting.colours import (
    FAINT,
    INK,
    MISSED,
    NEGATIVE,
    POSITIVE,
    RIGHT,
    SEQUENTIAL,
    WRONG,
    Key,
)
from sweep.plotting.placing import packed, ring
from sweep.plotting.plots.single import Drawn, Nothing, One, each
from sweep.plotting.source import Source
from sweep.scoring.confusion import confusion, scored_pairs, scored_strength, undirected
from sweep.study.figures.view import View

_ARCS = [Key("benefit", POSITIVE, "line"), Key("harm", NEGATIVE, "line")]
_OUTCOMES = {"missed": MISSED, "wrong": WRONG, "right": RIGHT}  # The last are drawn on top.
_NAMED, _MOST_EDGES = 30, 20_000
_WRITTEN_OUT = 12  # Names that fit around a ring.
_ARROWS = "An arrow points to the species affected, and is thicker if the effect is stronger."


def compared(source: Source, view: View) -> Chart:
    names = ["interaction", "edge", "association"]

    def draw(one: One) -> Drawn:
        values = one.read(*names)
        strength = scored_strength(values.interaction.to_numpy(), one.settings.scoring)
        pairs = _outcomes(one, strength, values.edge.to_numpy(), values.association.to_numpy())
        places, counts = _places(one, strength), pairs.outcome.value_counts()
        style = pd.DataFrame({"colour": pairs.outcome.map(_OUTCOMES)})
        style["width"] = np.where(pairs.outcome == "missed", 1, 1.6) * _scale(places)
        is_directed = one.at["rule"] == "directed"
        edges = links(places, pairs, style, is_directed, one.tips(pairs), one.to_pairs(pairs))
        marks = [edges, *_nodes(one, places)]
        title = ", ".join(f"{counts.get(name, 0)} {name}" for name in reversed(_OUTCOMES))
        panels = [
            _true(one, "True", strength, places),
            Panel(f"Inferred: {title}", None, None, marks),
        ]
        return Drawn(
            panels,
            pairs,
            [_ARROWS, "An edge is wrong if it has no arc, or the wrong sign.", *_key(one)],
        )

    legend = [Key(f"{name} edge", _OUTCOMES[name], "line") for name in reversed(_OUTCOMES)]
    return each(source, view, draw, names, legend=_ARCS + legend, columns=2)


def structure(source: Source, view: View) -> Chart:
    def draw(one: One) -> Drawn:
        strength = one.read("interaction").interaction.to_numpy()
        return Drawn(
            [_true(one, "", strength, _places(one, strength))],
            _arcs(strength),
            [_ARROWS, *_key(one)],
        )

    return each(source, view, draw, ["interaction"], legend=_ARCS)


def places(source: Source, view: View) -> Chart:
    names = ["interaction", "edge", "true_nodes", "inferred_nodes"]

    def draw(one: One) -> Drawn:
        values, graph, feature = one.read(*names), one.at["graph"], one.at["feature"]
        strength = scored_strength(values.interaction.to_numpy(), one.settings.scoring)
        linked = (strength if graph == "true" else values.edge.to_numpy()) != 0
        where, pairs = layout(linked), _arcs(np.triu(linked | linked.T))
        own = values[f"{graph}_nodes"].sel(feature=feature).to_numpy()
        level = np.nan_to_num(own / max(np.nanmax(own, initial=0), 1e-300))
        nodes = {"x": where[:, 0], "y": where[:, 1], "size": 4 + 12 * np.sqrt(level)}
        nodes["colour"] = np.array(SEQUENTIAL)[(255 * level).astype(int)]
        table = pd.DataFrame({"species": range(len(own)), "value": own})
        pairs, style = pairs[["species", "partner"]], {"colour": FAINT, "width": 0.8}
        marks = [
            links(where, pairs, style, False, one.tips(pairs), one.to_pairs(pairs)),
            mark("points", nodes, one.tips(table), _to_species(one)),
        ]
        panel = Panel(f"up to {np.nanmax(own, initial=0):.3g}", None, None, marks)
        return Drawn([panel], table, ["A larger, lighter species has a higher value."])

    return each(source, view, draw, names)


def _outcomes(one: One, strength: Floats, edge: Floats, association: Floats) -> pd.DataFrame:
    """A row for each pair with an arc or an edge. Each is scored alone, as the run scored all."""
    is_directed = one.at["rule"] == "directed"
    edge = edge if is_directed else undirected(edge, association)
    busy = ((strength != 0) | (edge != 0)) & scored_pairs(association, one.settings.scoring)
    first, second = np.nonzero(busy if is_directed else np.triu(busy | busy.T))
    _require_few(len(first))
    alone = np.zeros((2, len(first), 2, 2))
    for matrix, own in zip((strength, edge), alone, strict=True):
        own[:, 0, 1], own[:, 1, 0] = (
            matrix[first, second],
            matrix[second, first] * (not is_directed),
        )
    signed = record(one.method.estimator).signed
    counts = confusion(alone[0], alone[1], np.ones((2, 2), bool), signed)
    is_right, is_wrong = (counts[name][:, RULES.index(one.at["rule"])] > 0 for name in ("tp", "fp"))
    table = pd.DataFrame({"species": first, "partner": second}).assign(
        effect_on_species=strength[first, second],
        effect_on_partner=strength[second, first],
        association=association[first, second],
        edge=edge[first, second].astype(int),
        outcome=np.select([is_right, is_wrong], ["right", "wrong"], "missed"),
    )
    return table.sort_values("outcome", key=lambda o: o.map([*_OUTCOMES].index), kind="stable")


def _require_few(edges: int) -> None:
    if edges > _MOST_EDGES:
        raise Nothing(f"{edges:,} edges are too many to draw; look at the matrices.")


def _arcs(strength: Array) -> pd.DataFrame:
    species, partner = np.nonzero(strength)
    _require_few(len(species))
    effect = strength[species, partner]
    return pd.DataFrame({"species": species, "partner": partner, "effect_on_species": effect})


def _true(one: One, title: str, strength: Floats, where: Floats) -> Panel:
    arcs = _arcs(strength)
    effect = arcs.effect_on_species
    style = {"colour": np.where(effect > 0, POSITIVE, NEGATIVE)}
    style["width"] = (0.5 + 1.2 * effect.abs() / effect.abs().max()) * _scale(where)
    arrows = links(where, arcs, style, True, one.tips(arcs), one.to_pairs(arcs))
    return Panel(title, None, None, [arrows, *_nodes(one, where)])


def _has_room_for_names(one: One) -> bool:
    return 0 < len(one.settings.community.names or ()) <= _WRITTEN_OUT


def _places(one: One, strength: Array) -> Floats:
    return layout(strength) * (0.72 if _has_room_for_names(one) else 1)


def _key(one: One) -> list[str]:
    """Say which species each number in a ring is, if their names do not fit around it."""
    names = one.settings.community.names or ()
    if not _WRITTEN_OUT < len(names) <= _NAMED:
        return []
    return ["; ".join(f"{n} is {name}" for n, name in enumerate(names)) + "."]


def layout(strength: Array) -> Floats:
    """Give (species, 2) places within ±1: a ring if they are few, and otherwise by components."""
    if len(strength) <= _NAMED:
        return ring(len(strength))
    return packed((strength != 0) | (strength.T != 0))


def _scale(where: Floats) -> float:
    return 1.5 if len(where) <= _NAMED else 0.8


def links(
    where: Floats,
    pairs: pd.DataFrame,
    style: Any,
    is_directed: bool,
    tips: pd.DataFrame,
    lead: Lead | None = None,
) -> Mark:
    """From each partner to its species. Arrows keep to their right, so that two can pass."""
    start, end = (where[pairs[name].to_numpy()] @ [1, 1j] for name in ("partner", "species"))
    strokes = [(start, end)]
    if is_directed:
        unit = (end - start) / abs(end - start) * (0.075 if len(where) <= _NAMED else 0.022)
        start, end = start + unit * (1 - 0.3j), end - unit * (1.2 + 0.3j)
        strokes = [(start, end), *((end - unit * (1 + side), end) for side in (0.35j, -0.35j))]
    own = {name: np.broadcast_to(style[name], len(pairs)) for name in ("colour", "width")}
    ends = ({"x0": a.real, "y0": a.imag, "x1": b.real, "y1": b.imag} for a, b in strokes)
    segments = pd.concat(pd.DataFrame(one | own) for one in ends)
    pair_of = segments.index  # An arrow's three strokes all stand for its pair.
    return mark("segments", segments, tips.iloc[pair_of], lead and (lambda n: lead(pair_of[n])))


def _to_species(one: One) -> Lead:
    return lambda species: one.lead("trajectories", species=species)


def _nodes(one: One, where: Floats) -> list[Mark]:
    data = pd.DataFrame(where, columns=["x", "y"])
    tips, lead = one.tips(pd.DataFrame({"species": data.index})), _to_species(one)
    if len(where) > _NAMED:
        return [mark("points", data.assign(size=4.0), tips, lead)]
    if _has_room_for_names(one):
        names = [short(one.name(n), 16) for n in data.index]
        text = data.assign(text=names, y=data.y + np.where(data.y < -0.01, -0.11, 0.11))
        return [mark("points", data.assign(size=13.0), tips, lead), mark("labels", text)]
    text = data.assign(text=data.index.astype(str), colour="#ffffff")
    return [mark("points", data.assign(size=19.0, colour=INK), tips, lead), mark("labels", text)]
