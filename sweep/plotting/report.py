"""`sweep report`: stores as one page that needs nothing from outside, and figures as files."""

import base64
import gzip
import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from bokeh.embed import components
from bokeh.resources import Resources
from markupsafe import Markup

from sweep.analysis.overview import ROW, status_table, summary_table
from sweep.analysis.wording import as_csv, notes, percent, with_error
from sweep.catalog.plots import PLOTS
from sweep.catalog.plugins import OUTSIDE
from sweep.catalog.values import Invalid, show
from sweep.errors import InputError
from sweep.plotting import captions, markup, screen
from sweep.plotting.elements import grid
from sweep.plotting.figure import Figure, explain
from sweep.plotting.plots.verdicts import cases
from sweep.plotting.source import Source, named
from sweep.store.location import make_folder
from sweep.study.figures.fitting import HEADLINE, opening, plots, suggested
from sweep.study.figures.view import View
from sweep.study.settings import SETTINGS, plain
from sweep.study.study import show_time

_MOST_ROWS = 1000
_LARGEST_PLAIN_CSV = 20_000_000  # Bytes. One that is larger is compressed, to keep the page small.
log = logging.getLogger(__name__)


def write_report(stores: Sequence[str], out: Path, folder: Path | None = None) -> list[Path]:
    """Write the page, and into `folder` each figure as SVG and PNG. Gives the figures' files."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out} must end in .html, like report.html")
    sources = named(stores)
    for place in (out.parent, folder or out.parent):
        make_folder(place)
    page, files = Page(), []
    sections = []
    for name, source in sources.items():
        figures = []
        for label, view in _views(source).items():
            figure, embedded = _drawn(page, source, view, f"{name}-{label}")
            figures.append(embedded)
            if folder:
                files += _save(figure, folder, f"{name}-{label}")
        sections.append(_section(name, source) | {"figures": figures})
    title = sections[0]["title"] if len(sections) == 1 else f"{len(sections)} studies"
    html = page.render("report.html", title=title, stores=sections, version=version("glv-sweep"))
    out.write_text(html, encoding="utf-8")
    return files


def _drawn(page: "Page", source: Source, view: View, name: str) -> tuple[Figure, dict[str, Any]]:
    """Give a figure and its place in the page. If it cannot be drawn, the reason stands there."""
    try:
        figure = Figure.of(source, view)
        return figure, page.embed(name, figure)
    except Invalid as error:
        reason = f"This store lacks what the figure shows: {error}"
    except Exception as error:  # Whatever stops one figure, the others are still wanted.
        reason = f"This figure cannot be drawn: {explain(error)}"
        log.warning("%s: %s", name, reason)
    # The page is for others, and so does not say where the store is kept.
    for place in (source.location.path, str(source.location)):
        reason = reason.replace(place, f"{source.location.name}.zarr")
    figure = Figure.empty(view, reason)
    return figure, page.embed(name, figure)


def _save(figure: Figure, folder: Path, name: str) -> list[Path]:
    """Write a figure as SVG and PNG, or say why it has no file."""
    if not figure.chart.panels:
        log.warning("There is no file for %s. %s", name, figure.caption)
        return []
    files = []
    for file in (folder / f"{name}.svg", folder / f"{name}.png"):
        try:
            figure.save(file)
            files.append(file)
        except OSError:  # A full disk is no fault of this figure's, and the command must fail.
            raise
        except Exception as error:
            log.warning("%s cannot be drawn: %s", file, explain(error))
    return files


def in_notebook(figure: Figure) -> str:
    """A frame of its own, which needs no extension and no network."""
    page, height = Page(), 160
    if count := len(figure.chart.panels):
        columns, _, each = grid(figure.chart)
        height += -(-count // columns) * (each + 150)
    embedded = page.embed(f"figure-{figure.view.plot}", figure)
    html = str(page.render("page.html", title=figure.title, figure=embedded))
    frame = Markup('<iframe srcdoc="{}" style="width: 100%; height: {}px; border: 0"></iframe>')
    return str(frame.format(html, height))


class Page:
    def __init__(self) -> None:
        self._scripts: list[str] = []

    def embed(self, name: str, figure: Figure) -> dict[str, Any]:
        """Give what the template of a figure needs, and keep the script that draws it."""
        embedded: dict[str, Any] = {"title": figure.title, "caption": figure.caption, "plot": ""}
        if figure.chart.panels:
            script, place = components(screen.rendered(figure.chart))
            embedded |= {"plot": Markup(place), "csv": _download(name, figure.table)}
            self._scripts.append(script)
        return embedded

    def render(self, template: str, **values: Any) -> Markup:
        # Only the sources: `render_js` would add links for the models of Panel's that are loaded.
        library = ";\n".join(Resources("inline", components=["bokeh"], log_level="warn").js_raw)
        script = Markup("".join(self._scripts))
        return markup.render(template, library=Markup(library), script=script, **values)


def _views(source: Source) -> dict[str, View]:
    """Those that the study declares, or else one of each thing that it has."""
    design, views = source.design, dict(source.study.figures)
    if not views:
        own = [name for name in plots(design) if PLOTS[name].usual]
        views = {name: suggested(design, name) for name in ("sensitivity-specificity", *own)}
        views = {"scores": opening(design)} | views
    return views


def _section(name: str, source: Source) -> dict[str, Any]:
    study, location = source.study, source.location
    summary = pd.DataFrame(summary_table(location, study))
    varied, verdicts = study.varied(), cases(source)
    summary["time"] = summary.time.map(show_time)
    scores = {s: list(map(with_error, summary[s], summary[f"{s}_se"])) for s in HEADLINE}
    shares = {"empty": summary["empty"].map(percent), "redrawn": summary.redrawn}
    brief_summary = summary[[*ROW, "n"]].assign(**scores, **shares, not_found=summary.not_found)
    scenarios = pd.DataFrame(
        {"scenario": s.label} | {key: show(plain(s.settings[key])) for key in varied}
        for s in study.scenarios
    )
    if dropped := {*study.dropped}:
        for table in (scenarios, brief_summary):
            table.insert(1, "study", ["dropped" if s in dropped else "" for s in table.scenario])
    shared = {key: plain(study.scenarios[0].settings[key]) for key in SETTINGS if key not in varied}
    settings = (f"{k} = {show(v)}" for k, v in (study.header() | shared).items() if v is not None)
    count = len(study.scenarios)
    return {
        "name": name,
        "title": study.title or name,
        "size": f"{count:,} scenario(s) of {study.networks:,} network(s)",
        "notes": notes(study, status_table(location, study)),
        "dropped": captions.listed(study.dropped),
        "claims": [_claim(own) for _, own in verdicts.groupby("claim", sort=False)],
        "claims_csv": _download(f"{name}-claims", verdicts),
        "summary": markup.table(brief_summary, _MOST_ROWS),
        "summary_csv": _download(f"{name}-summary", summary),
        "scenarios": markup.table(scenarios, _MOST_ROWS),
        "scenarios_csv": _download(f"{name}-design", scenarios),
        "settings": "\n".join(settings),
        "recipes": study.recipes,
        "plugins": [(str(p), p.version, p.name.startswith(OUTSIDE)) for p in study.plugins()],
        "estimators": [method for method in study.estimators if not method.estimator.plugin],
        "model_version": source.manifest.model_version,
        "versions": markup.table(
            pd.DataFrame(source.manifest.software), len(source.manifest.software)
        ),
    }


def _claim(own: pd.DataFrame) -> dict[str, Any]:
    first, columns = own.iloc[0], ["case", "verdict", "measured", "low", "high", "n"]
    about = {"name": first.claim, "says": first.says, "expected": first.expected}
    table = markup.table(own[columns], _MOST_ROWS)
    return about | {"verdicts": own.verdict.value_counts().to_dict(), "cases": table}


def _download(name: str, table: pd.DataFrame) -> Markup:
    """Give a link that holds the whole table."""
    content, file, kind = as_csv(table).encode(), f"{name}.csv", "text/csv"
    if len(content) > _LARGEST_PLAIN_CSV:
        content, file, kind = gzip.compress(content, 6, mtime=0), f"{file}.gz", "application/gzip"
    link = Markup('<a download="{}" href="data:{};base64,{}">CSV</a>')
    return link.format(file, kind, base64.b64encode(content).decode())
