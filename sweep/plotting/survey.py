"""A survey's network as a page that needs nothing from outside."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sweep.plotting import layers, pages
from sweep.plotting.chart import Chart, Panel
from sweep.plotting.colours import INK, NEGATIVE, POSITIVE, LegendEntry
from sweep.plotting.graph_layout import node_positions
from sweep.plotting.plots import graphs
from sweep.plotting.wording import shortened

_MOST_EDGES = 2000
_MOST_NAMES = 60
_SIGNS = (LegendEntry("positive", POSITIVE, "line"), LegendEntry("negative", NEGATIVE, "line"))
_CAPTION = (
    "Thicker edges are stronger. Taxa with no edge are not drawn. Point at a taxon for its name, "
    "or at an edge for its numbers."
)


def network_page(
    title: str, lines: Sequence[str], edges: pd.DataFrame, is_directed: bool, is_signed: bool
) -> str:
    """Return the HTML of these lines of text, and of the edges as a graph and as a table."""
    chart = _chart(edges, is_directed, is_signed) if len(edges) else Chart(edges, ["No edges."])
    figure = pages.figure("survey-edges", "The network", chart)
    table = pages.table(edges) if len(edges) else ""
    return pages.whole_page("survey.html", title=title, lines=lines, figure=figure, table=table)


@layers.bokeh_options()
def _chart(edges: pd.DataFrame, is_directed: bool, is_signed: bool) -> Chart:
    drawn = edges[:_MOST_EDGES]
    numbers, names = pd.factorize(np.concatenate([drawn.target, drawn.source]))
    targets, sources = numbers.reshape(2, -1)
    linked = np.zeros((len(names), len(names)), bool)
    linked[targets, sources] = True
    has_names = len(names) <= _MOST_NAMES
    positions = node_positions(linked) * (0.8 if has_names else 1)  # Names need a margin.

    pairs = drawn.assign(
        species=targets,
        partner=sources,
        colour=np.where(drawn.sign > 0, POSITIVE, NEGATIVE) if is_signed else INK,
        width=0.6 + 1.6 * drawn.association.abs().rank(pct=True),
    )
    edge_tips = drawn.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.3g}")
    nodes = pd.DataFrame(positions, columns=["x", "y"])
    node_tips = pd.DataFrame({"Taxon": names, "Edges": np.bincount(numbers)}).astype(str)
    drawing = [
        graphs.edges(positions, pairs, edge_tips, is_directed),
        layers.points(nodes, node_tips),
    ]
    if has_names:
        outside = nodes.y + np.where(nodes.y < 0, -0.04, 0.04)
        drawing.append(
            layers.text_labels(nodes.assign(y=outside, text=list(map(shortened, names))))
        )
    notes = [_CAPTION]
    if len(edges) > _MOST_EDGES:
        notes.append(f"Only the {_MOST_EDGES:,} best supported edges are drawn.")
    return Chart(edges, notes, [Panel(drawing)], _SIGNS if is_signed else (), shape="large")
