"""HTML that needs nothing from outside. Whatever a user wrote is escaped by a template."""

import base64
import gzip
import math
from typing import Any

import pandas as pd
from bokeh.embed import components
from bokeh.resources import Resources
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sweep.analysis.wording import as_csv
from sweep.plotting import web
from sweep.plotting.chart import Chart
from sweep.plotting.slices import SHARES
from sweep.plotting.wording import whole_percent

_MOST_ROWS = 1000
_LARGEST_PLAIN_CSV = 20_000_000  # Bytes. One that is larger is compressed, to keep the page small.
_templates = Environment(
    loader=PackageLoader("sweep.plotting"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, /, **values: Any) -> Markup:
    """Fill in a file of the folder `templates`."""
    return Markup(_templates.get_template(template).render(values))


def whole_page(template: str, /, **values: Any) -> str:
    """Fill in the template of a whole page, which gets its own copy of Bokeh."""
    # Only the sources: `render_js` would add links for the models of Panel's that are loaded.
    library = ";\n".join(Resources("inline", components=["bokeh"], log_level="warn").js_raw)
    return str(render(template, library=Markup(library), **values))


def figure(name: str, title: str, chart: Chart) -> Markup:
    """Return a chart with its title, legend and caption, and its numbers as the file `name`.csv."""
    caption = " ".join(chart.notes)
    if not chart.panels:
        return render("figure.html", title=title, caption=caption, plot="")
    script, place = components(web.bokeh_grid(chart, web.responsive_panels(chart)))
    plot = legend(chart) + Markup(place + script)
    return render(
        "figure.html", title=title, caption=caption, plot=plot, csv=csv_link(name, chart.table)
    )


def legend(chart: Chart) -> Markup:
    """Return a chart's legend. As HTML it wraps in a narrow window, and takes no panel's room."""
    return render("legend.html", title=chart.legend_title, entries=chart.legend)


def in_notebook(name: str, title: str, chart: Chart) -> str:
    """Return a chart in a frame of its own, which needs no extension and no network."""
    height = 190
    if chart.panels:
        height += chart.grid.rows * (chart.grid.height + 150)
    html = whole_page("page.html", title=title, figure=figure(name, title, chart))
    frame = Markup('<iframe srcdoc="{}" style="width: 100%; height: {}px; border: 0"></iframe>')
    return str(frame.format(html, height))


def table(rows: pd.DataFrame, most: int | None = None) -> Markup:
    """Return a table's first rows, with a note if it has more than `most`."""
    shown = rows[: most or _MOST_ROWS].itertuples(index=False)
    cells = [list(map(_cell_text, rows.columns, row)) for row in shown]
    header = [name.replace("_", " ") for name in rows]
    return render("table.html", header=header, rows=cells, total=len(rows))


def _cell_text(column: str, value: object) -> object:
    if not isinstance(value, float):
        return value
    if column in SHARES:
        return whole_percent(value)
    return "-" if math.isnan(value) else f"{value:.4g}"


def csv_link(name: str, rows: pd.DataFrame) -> Markup:
    """Return a link that holds a whole table, as the file `name`.csv."""
    content = as_csv(rows).encode()
    suffix, media_type = ".csv", "text/csv"
    if len(content) > _LARGEST_PLAIN_CSV:
        content = gzip.compress(content, 6, mtime=0)
        suffix, media_type = ".csv.gz", "application/gzip"
    link = Markup('<a download="{}" href="data:{};base64,{}">CSV</a>')
    return link.format(name + suffix, media_type, base64.b64encode(content).decode())
