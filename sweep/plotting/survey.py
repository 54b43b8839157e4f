"""A survey's network as a page that needs nothing from outside."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sweep.plotting import markup
from sweep.plotting.axes import short
from sweep.plotting.chart import Chart, Panel, mark
from sweep.plotting.colours import INK, NEGATIVE, POSITIVE, Key
from sweep.plotting.figure import Figure
from sweep.plotting.plots.graphs import layout, links
from sweep.plotting.report import Page
from sweep.study.figures.view import View

_MOST_EDGES, _MOST_ROWS, _NAMED = 2000, 1000, 60


def page(
    title: str, lines: Sequence[str], edges: pd.DataFrame, is_directed: bool, is_signed: bool
) -> str:
    own, view = Page(), View(title="The network")
    figure = (
        Figure(view, _chart(edges, is_directed, is_signed))
        if len(edges)
        else Figure.empty(view, "No edges.")
    )
    embedded = own.embed("survey-edges", figure)
    table = markup.table(edges, _MOST_ROWS) if len(edges) else ""
    return str(own.render("survey.html", title=title, lines=lines, figure=embedded, table=table))


def _chart(edges: pd.DataFrame, is_directed: bool, is_signed: bool) -> Chart:
    drawn = edges[:_MOST_EDGES]
    places, names = pd.factorize(np.r_[drawn.target, drawn.source])
    pairs = pd.DataFrame(places.reshape(2, -1).T, columns=["species", "partner"])
    linked = np.zeros((len(names),) * 2)
    linked[pairs.species, pairs.partner] = 1
    where = layout(linked) * (0.8 if len(names) <= _NAMED else 1)  # Names need a margin.
    size = drawn.association.abs().rank(pct=True).to_numpy()
    colours = np.where(drawn.sign > 0, POSITIVE, NEGATIVE) if is_signed else INK
    tips = drawn.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.3g}")
    marks = [links(where, pairs, {"colour": colours, "width": 0.6 + 1.6 * size}, is_directed, tips)]
    nodes = pd.DataFrame(where, columns=["x", "y"]).assign(text=[*map(short, names)])
    marks.append(
        mark(
            "points",
            nodes,
            pd.DataFrame({"Taxon": names, "Edges": np.bincount(places)}).astype(str),
        )
    )
    if len(names) <= _NAMED:
        marks.append(mark("labels", nodes.assign(y=nodes.y + np.where(nodes.y < 0, -0.04, 0.04))))
    notes = [
        "Thicker edges are stronger. Taxa with no edge are not drawn. Point at a taxon for its "
        "name, or at an edge for its numbers."
    ]
    notes += [f"Only the {_MOST_EDGES:,} best supported edges are drawn."] * (
        len(edges) > len(drawn)
    )
    legend = [Key("positive", POSITIVE, "line"), Key("negative", NEGATIVE, "line")] * is_signed
    return Chart(edges, "", notes, [Panel("", None, None, marks)], legend, shape="large")
