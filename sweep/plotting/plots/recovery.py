"""Which kinds of interaction get an edge, and of which sign."""

from collections.abc import Sequence

import pandas as pd
import xarray as xr

from sweep.analysis.summary import summarize
from sweep.catalog.measures import BY_TYPE
from sweep.plotting.captions import share
from sweep.plotting.chart import Axis, Chart, Panel
from sweep.plotting.colours import INK, NEGATIVE, POSITIVE, Key
from sweep.plotting.plots.frame import Frame
from sweep.plotting.slices import tabulate
from sweep.plotting.source import Labels, Source
from sweep.study.figures.view import View

_LEGEND = (
    Key("positive edge", POSITIVE, "square"),
    Key("negative edge", NEGATIVE, "square"),
    Key("with an arc's sign", INK),
)


def recovery(source: Source, view: View) -> Chart:
    def pool(_: str, rows: Sequence[int], at: Labels) -> xr.Dataset:
        stored = source.read(["recovery"], rows, at).sel(interaction_type=[*at["interaction_type"]])
        pooled = summarize(stored)
        pooled["pairs"] = pooled.recovery.sum("edge_sign").astype(int)
        pooled["n"] = stored.recovery.isel(edge_sign=0, drop=True).count("network")
        return pooled[[*BY_TYPE, "pairs", "n"]]

    frame = Frame(source, view, tabulate(source, view, pool))
    if frame.is_empty:
        return frame.chart("")
    x, places, _ = frame.axis("x", to_scale=False)
    y, panels = Axis("Share of pairs with an edge", (0, 1.03)), []
    table = frame.placed(places, dodge=False).assign(_colour=INK)
    for title, part in frame.facets(table):
        seen = part[part.pairs > 0]
        sides = {"x0": seen._x - 0.3, "x1": seen._x + 0.3}
        middle, top = seen.positive_edges, seen.positive_edges + seen.negative_edges
        bars = [
            sides | {"y0": 0.0, "y1": middle, "colour": POSITIVE},
            sides | {"y0": middle, "y1": top, "colour": NEGATIVE},
        ]
        numbers = {words: map(share, seen[name]) for name, words in BY_TYPE.items()}
        numbers["Pairs"] = map("{:,}".format, seen.pairs)
        tips = frame.tips(seen, numbers)
        stacked = pd.concat(map(pd.DataFrame, bars)).assign(alpha=0.8)
        marks = [frame.mark("boxes", stacked, seen, tips)]
        marks += [frame.points(seen, seen.recovered, tips)]
        marks += frame.warnings(part.assign(mean=part.recovered), x, y)
        panels.append(Panel(title, x, y, marks))
    about = (
        f"Shares of all the pairs of {frame.networks}. Points count only the edges that have the "
        "sign of one of their pair's arcs."
    )
    if (frame.table.interaction_type == "exploitation").any():
        about += " Exploitation has an arc of each sign, so no sign is right and every edge counts."
    return frame.chart(about, panels, legend=_LEGEND)
