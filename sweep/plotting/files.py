"""A chart as a file for a paper, rendered by Matplotlib with no browser."""

from pathlib import Path
from string import ascii_uppercase
from typing import Any

import holoviews as hv
import matplotlib
from holoviews.plotting.mpl import MPLRenderer

# hvPlot has no public way to translate a plot that exists already. Its `compatibility` mode acts
# only while it makes one, and would miss our later options and the elements made with HoloViews.
from hvplot.backend_transforms import _transfer_opts
from matplotlib.figure import Figure as MatplotlibFigure
from matplotlib.lines import Line2D

from sweep.plotting.axes import Axis
from sweep.plotting.chart import Chart, Panel

FORMATS = (".svg", ".png", ".pdf")
_POINTS_PER_PIXEL = 0.6
_MOST_PIXELS = 900  # Across, which makes 7.5 inches.
_MARKERS = {"circle": "o", "square": "s", "triangle": "^", "diamond": "D"}
_STYLE: Any = {
    "text.parse_math": False,  # A label with dollars in it stays text.
    "font.size": 8,
    "svg.fonttype": "none",  # Text can be edited.
    "pdf.fonttype": 42,
    "svg.hashsalt": "sweep",  # The same figure gives the same file.
    "axes.linewidth": 0.6,
    "axes.formatter.useoffset": False,
    "savefig.dpi": 300,
}


def save(chart: Chart, path: Path, title: str, caption: str) -> None:
    """Write a chart in the format of the path's suffix, with its title and caption as metadata."""
    suffix = path.suffix.lower()
    metadata: dict[str, Any] = {"Title": title}
    metadata["Subject" if suffix == ".pdf" else "Description"] = caption
    if suffix == ".svg":
        metadata["Date"] = None
    with matplotlib.rc_context(_STYLE):
        _figure(chart).savefig(path, metadata=metadata, bbox_inches="tight")


def _figure(chart: Chart) -> MatplotlibFigure:
    """Arrange the panels. A HoloViews Layout would let long labels run into each other."""
    grid, first = chart.grid, chart.panels[0]
    width = grid.columns * (grid.width + _label_pixels(first.y) + 60)
    if chart.legend or first.has_colour_bar:
        width += 130
    height = grid.height + 65
    if first.x and first.x.slanted:
        height += round(0.6 * _label_pixels(first.x))
    inches = _POINTS_PER_PIXEL / 72
    size = min(width, _MOST_PIXELS) * inches, grid.rows * height * inches
    figure = MatplotlibFigure(size, layout="constrained")

    for n, panel in enumerate(chart.panels):
        axes = figure.add_subplot(grid.rows, grid.columns, n + 1)
        _draw(panel, figure, axes)
        axes.set_box_aspect(1 if chart.shape == "square" else None)
        letter = f"{ascii_uppercase[n % 26]}   " if len(chart.panels) > 1 else ""
        axes.set_title(letter + panel.title, loc="left", fontsize=8, fontweight="bold")
    if chart.legend:
        handles = [
            Line2D([], [], color=entry.colour, linewidth=1.5)
            if entry.marker == "line"
            else Line2D([], [], color=entry.colour, marker=_MARKERS[entry.marker], linewidth=0)
            for entry in chart.legend
        ]
        labels = [entry.label for entry in chart.legend]
        legend = figure.legend(handles, labels, loc="outside right upper", frameon=False)
        legend.set(title=chart.legend_title, alignment="left")
    return figure


def _label_pixels(axis: Axis | None) -> int:
    return 7 * max(map(len, axis.ticks.values()), default=0) if axis else 0


def _draw(panel: Panel, figure: MatplotlibFigure, axes: Any) -> None:
    layers = [part for layer in panel.overlay() for part in _for_matplotlib(layer)]
    overlay = hv.Overlay(layers).opts(
        backend="matplotlib", title="", show_legend=False, **panel.axis_options()
    )
    MPLRenderer.instance().get_plot(overlay, fig=figure, axis=axes)
    axes.set_aspect("auto")
    axes.minorticks_off()
    if panel.x and not panel.x.ticks:  # Matplotlib's own number of ticks overlaps in a facet.
        axes.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
    for text in axes.texts:
        text.set_rotation_mode("anchor")
    if panel.x and panel.x.slanted:
        for label in axes.get_xticklabels():
            label.set(horizontalalignment="right", rotation_mode="anchor")
    if panel.has_colour_bar:  # HoloViews' own would take no room in the layout.
        title = panel.layers[0].opts.get(backend="bokeh").kwargs["clabel"]
        cells = (axes.images or axes.collections)[0]  # A matrix, or else a heat map.
        figure.colorbar(cells, label=title, shrink=0.8).outline.set_visible(False)


def _for_matplotlib(layer: Any) -> list[Any]:
    """Have hvPlot translate a layer's options, and mend those whose units or names differ."""
    bokeh = layer.opts.get(backend="bokeh").kwargs
    layer = _transfer_opts(layer.clone(), "matplotlib")
    options: dict[str, Any] = {}
    if isinstance(layer, hv.Segments | hv.Path):
        options["linewidth"] = bokeh["line_width"] * _POINTS_PER_PIXEL
    if isinstance(layer, hv.Labels):
        options |= {"size": 6.5, "rotation": bokeh.get("angle", 0)}
    if isinstance(layer, hv.HeatMap | hv.Image):
        options["colorbar"] = False
    if isinstance(layer, hv.HeatMap):
        options["show_values"] = False
    layer = layer.opts(backend="matplotlib", **options)

    # Matplotlib takes one marker for all of an element's points.
    if isinstance(layer, hv.Scatter):
        area = (hv.dim("size") * _POINTS_PER_PIXEL) ** 2
        return [
            layer.clone(rows).options(backend="matplotlib", marker=_MARKERS[marker], s=area)
            for marker, rows in layer.data.groupby("marker")
        ]
    return [layer]
