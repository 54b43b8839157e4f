"""A chart for the browser, rendered by Bokeh."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import holoviews as hv
from bokeh.layouts import gridplot
from bokeh.models import GlobalInlineStyleSheet

from sweep.plotting.chart import Chart, Panel
from sweep.plotting.colours import LegendEntry

_NARROWEST = 130  # Pixels across a panel. A window with less room than that scrolls.
# Bokeh opens a tooltip for each layer under the pointer, and the top layer's comes last.
_ONE_TOOLTIP = ".bk-Tooltip:has(~ .bk-Tooltip) { display: none !important; }"


def _without_tex(text: str) -> str:
    """Put an unseen character into $$ and \\(, since Bokeh would typeset what follows them."""
    return re.sub(r"([$\\])", "\\1\u2060", text)


def _styled(panel: Panel, **options: Any) -> Any:
    # HoloViews takes a title for a template, in which braces must be doubled.
    title = _without_tex(panel.title).replace("{", "{{").replace("}", "}}")
    return panel.overlay().opts(
        backend="bokeh",
        title=title,
        fontsize={"title": "10pt", "ticks": "9pt"},
        active_tools=["box_zoom"],
        # HoloViews would use WebGL, which takes a second for each plot without a graphics card.
        backend_opts={"plot.outline_line_color": None, "plot.output_backend": "canvas"},
        **panel.axis_options(_without_tex),
        **options,
    )


def holoviews_layout(chart: Chart) -> Any:
    """Return a chart as a HoloViews Layout of a fixed size, with its legend in the first row."""
    grid = chart.grid
    size = {"responsive": False, "frame_width": grid.width, "frame_height": grid.height}
    panels = [_styled(panel, **size) for panel in chart.panels]
    if chart.legend:
        last = chart.panels[grid.columns - 1]
        panels[grid.columns - 1] = _styled(
            replace(last, layers=[*last.layers, *map(_legend_point, chart.legend)]),
            show_legend=True,
            legend_position="right",
            legend_opts={"title": chart.legend_title},
            **size,
        )
    return hv.Layout(panels).cols(grid.columns).opts(backend="bokeh", shared_axes=False, title="")


def _legend_point(entry: LegendEntry) -> Any:
    """Return a point that lies nowhere, and so shows only in the legend."""
    marker = entry.marker.replace("line", "dash")
    point = hv.Scatter([(math.nan, math.nan)], label=entry.label)
    return point.opts(backend="bokeh", color=entry.colour, marker=marker, size=9)


def responsive_panels(chart: Chart) -> list[Any]:
    """Return a chart's panels as HoloViews Overlays that take the width that they are given."""
    size = {"responsive": True, "frame_height": chart.grid.height}
    return [_styled(panel, show_legend=False, **size) for panel in chart.panels]


def bokeh_grid(chart: Chart, panels: Sequence[Any]) -> Any:
    """Render a chart's `responsive_panels` in a grid. The figures are named "panel N"."""
    grid, first = chart.grid, chart.panels[0]
    widest = round(1.4 * grid.width) + (400 if chart.shape == "rows" else 100)
    figures = [hv.render(panel, backend="bokeh") for panel in panels]
    for n, figure in enumerate(figures):
        figure.name = f"panel {n}"
        if chart.shape in ("square", "large"):
            # The ratio is of the whole panel, with its title and any colour bar.
            ratio = 1.15 if first.has_colour_bar else 0.95
            figure.update(frame_height=None, aspect_ratio=ratio, height_policy="fit")
            figure.sizing_mode = "scale_width"
            widest = round((grid.width + 60) * ratio)
    figures[0].stylesheets = [GlobalInlineStyleSheet(css=_ONE_TOOLTIP)]
    model = gridplot(figures, ncols=grid.columns, toolbar_options={"logo": None})
    model.update(
        sizing_mode="stretch_width",
        cols="minmax(0, 1fr)",
        min_width=_NARROWEST * grid.columns,
        max_width=widest * grid.columns,
    )
    return model
