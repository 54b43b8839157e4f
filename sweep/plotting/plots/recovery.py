"""Which kinds of interaction get an edge, and of which sign."""

from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import xarray as xr

from sweep.analysis.tables import pooled_recovery
from sweep.catalog.measures import BY_TYPE
from sweep.plotting import layers
from sweep.plotting.axes import Axis
from sweep.plotting.chart import Chart
from sweep.plotting.colours import INK, NEGATIVE, POSITIVE, LegendEntry
from sweep.plotting.plots.many_networks import ScorePlot, for_table, mean_points, to_draw
from sweep.plotting.slices import tabulate
from sweep.plotting.source import Labels, Source
from sweep.plotting.wording import whole_percent
from sweep.study.figures.view import View

_LEGEND = (
    LegendEntry("positive edge", POSITIVE, "square"),
    LegendEntry("negative edge", NEGATIVE, "square"),
    LegendEntry("with an arc's sign", INK),
)


def _pooled_shares(source: Source, view: View) -> pd.DataFrame:
    def pool(_score: str, rows: Sequence[int], at: Labels) -> xr.Dataset:
        stored = source.read(["recovery"], rows, at)
        stored = stored.sel(interaction_type=list(at["interaction_type"]))
        networks = stored.recovery.isel(edge_sign=0, drop=True).count("network")
        return pooled_recovery(stored)[[*BY_TYPE, "pairs"]].assign(n=networks)

    return tabulate(source, view, pool)


@for_table(_pooled_shares)
def recovery(plot: ScorePlot) -> Chart:
    """Draw the shares of pairs with a positive and a negative edge, pooled over networks."""
    scale = plot.scale("x", numeric=False)
    y = Axis("Share of pairs with an edge", (0, 1.03))
    table = plot.positioned(scale, dodge=False).assign(_colour=INK)
    table["mean"] = table.recovered

    panels = []
    for facet in plot.facets(table):
        rows = facet.rows[facet.rows.pairs > 0]
        numbers = {title: rows[name].map(whole_percent) for name, title in BY_TYPE.items()}
        tips = plot.tooltips(rows, numbers | {"Pairs": rows.pairs.map("{:,}".format)})
        # The positive edges are drawn in front of all edges, which leaves the negative ones on top.
        bars = facet.rows.assign(any_edge=rows.positive_edges + rows.negative_edges)
        drawing = [
            layers.bars(to_draw(bars, x=bars._x, y=bars.any_edge), tips, NEGATIVE),
            layers.bars(to_draw(bars, x=bars._x, y=bars.positive_edges), tips, POSITIVE),
            mean_points(rows, tips),
            *plot.attrition_labels(facet.rows, scale.axis, y),
        ]
        panels.append(plot.panel(facet, drawing, scale.axis, y))

    about = (
        f"Shares of all the pairs of {plot.networks}. Points count only the edges that have the "
        "sign of one of their pair's arcs."
    )
    if (table.interaction_type == "exploitation").any():
        about += " Exploitation has an arc of each sign, so no sign is right and every edge counts."
    return replace(plot.chart(about, panels), legend=_LEGEND)
