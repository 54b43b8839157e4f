"""The hvPlot calls that several plots share, with their tooltips.

All options are Bokeh's, and hvPlot translates them for Matplotlib. A table has a `colour` for each
row, so that one element draws all the colours: HoloViews takes tens of milliseconds for each.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import holoviews as hv
import holoviews.plotting.bokeh
import pandas as pd
from bokeh.models import HoverTool
from hvplot import hvPlotTabular
from hvplot.utilities import hvplot_extension

from sweep.plotting.colours import FAINT, INK


@contextmanager
def bokeh_options() -> Iterator[None]:
    """Have options read as Bokeh's, whichever backend the user has chosen for their own plots."""
    backend = hv.Store.current_backend
    hv.Store.current_backend = "bokeh"  # `set_current_backend` would take 50 ms each way.
    try:
        with hvplot_extension.param.update(compatibility="bokeh"):
            yield
    finally:
        hv.Store.current_backend = backend


def tip_columns(tips: pd.DataFrame) -> list[str]:
    """Return the names under which a plot holds these tooltips. Their titles may be any text."""
    return [f"tip{n}" for n in range(tips.shape[1])]


def with_tooltips(table: pd.DataFrame, tips: pd.DataFrame | None) -> pd.DataFrame:
    """Add each row's tooltip to a table, as its `tip_columns`.

    `tips` has the table's index, and a column for each line of a tooltip, named by its title.
    """
    if tips is not None:
        table = table.join(tips.set_axis(tip_columns(tips), axis=1))
    # HoloViews cannot reshape pandas' own type of strings.
    text = table.select_dtypes(exclude="number")
    return table.astype(dict.fromkeys(text, object)).reset_index(drop=True)


def hover_tools(tips: pd.DataFrame | None) -> list[HoverTool]:
    """Return the tool that shows these tooltips. Of rows that overlap, it names the top one."""
    if tips is None:
        return []
    tool = HoverTool(
        tooltips=[(title, f"@tip{n}") for n, title in enumerate(tips)],
        sort_by=[("$index", "descending")],
        limit=1,
        point_policy="follow_mouse",
        visible=False,
    )
    return [tool]


def plotter(table: pd.DataFrame, tips: pd.DataFrame | None = None) -> Any:
    """Return a table's `.hvplot`. Its plots keep every column, so that a click can read them."""
    table = with_tooltips(table, tips)
    options = {"hover": False, "legend": False, "responsive": True, "use_index": False}
    return hvPlotTabular(table, hover_cols=list(table), tools=hover_tools(tips), **options)


def points(table: pd.DataFrame, tips: pd.DataFrame | None = None, alpha: float = 1) -> Any:
    """Draw a point at each `x` and `y`. The columns `colour`, `marker` and `size` are optional."""
    usual = {"colour": INK, "marker": "circle", "size": 7.0}
    table = table.assign(**{name: value for name, value in usual.items() if name not in table})
    return plotter(table, tips).scatter(
        "x", "y", color="colour", marker="marker", size=hv.dim("size"), alpha=alpha, line_width=0
    )


def lines(table: pd.DataFrame) -> Any:
    """Join the `x` and `y` of the rows of each `line`, in order and in their `colour`.

    hvPlot's coloured paths would be cut into single steps, each sent to the browser on its own.
    """
    paths = [
        {"x": rows.x.to_numpy(), "y": rows.y.to_numpy(), "colour": rows.colour.iloc[0]}
        for _, rows in table.groupby("line", sort=False)
    ]
    element = hv.Contours(paths, vdims="colour")  # These are paths with one colour each.
    return element.opts(color="colour", line_width=1.5, show_legend=False)


def bars(table: pd.DataFrame, tips: pd.DataFrame, colour: str) -> Any:
    """Draw a bar of height `y` at each `x`."""
    return plotter(table, tips).bar("x", "y", color=colour, line_color=colour)


def text_labels(table: pd.DataFrame, **options: Any) -> Any:
    """Write each row's `text` at its `x` and `y`, in its `colour` if it has one."""
    plot = plotter(table.assign(colour=table.get("colour", INK)))
    return plot.labels("x", "y", text="text", text_color="colour", **options).opts(
        text_font_size="11px"
    )


def segments(table: pd.DataFrame, tips: pd.DataFrame | None = None, width: Any = 1.3) -> Any:
    """Draw a line from each `x0`, `y0` to its `x1`, `y1`, in its `colour`.

    These are the edges of graphs, and also the intervals: Bokeh draws hvPlot's error bars as
    annotations, which have no tooltips and cannot be clicked.
    """
    table = with_tooltips(table, tips)
    return hv.Segments(table, ["x0", "y0", "x1", "y1"]).opts(
        color="colour", line_width=width, tools=hover_tools(tips), show_legend=False
    )


def guides(x0: Any, y0: Any, x1: Any, y1: Any) -> Any:
    """Draw faint lines for reference. At least one argument is a sequence, with one value each."""
    return segments(pd.DataFrame({"x0": x0, "y0": y0, "x1": x1, "y1": y1, "colour": FAINT}))


def shading(spans: Sequence[tuple[float, float]], y: tuple[float, float], colour: str = INK) -> Any:
    """Shade these stretches of x, between the two values of `y`."""
    corners = [(start, y[0], end, y[1]) for start, end in spans]
    return hv.Rectangles(corners).opts(color=colour, alpha=0.1, line_width=0, show_legend=False)
