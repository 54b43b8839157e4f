"""`sweep report`: stores as one page that needs nothing from outside, and figures as files."""

import logging
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd
from markupsafe import Markup

from sweep.analysis.overview import SUMMARY_DIMS, status_columns, summary_columns
from sweep.analysis.wording import notes, percent, shared_settings, with_error
from sweep.catalog.plots import PLOTS
from sweep.catalog.plugins import OUTSIDE
from sweep.catalog.values import Invalid, show
from sweep.errors import InputError
from sweep.plotting import captions, pages
from sweep.plotting.figure import Figure, explain
from sweep.plotting.plots.verdicts import cases
from sweep.plotting.source import Source, open_sources
from sweep.store.location import make_output_folder
from sweep.study.figures.fitting import HEADLINE, available_plots
from sweep.study.figures.suggesting import opening, suggested
from sweep.study.figures.view import View
from sweep.study.settings import plain
from sweep.study.study import show_time

log = logging.getLogger(__name__)


def write_report(stores: Sequence[str], out: Path, folder: Path | None = None) -> list[Path]:
    """Write the page to `out`, and each figure into `folder` as SVG and PNG. Return those files."""
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out} must end in .html, like report.html")
    sources = open_sources(stores)
    make_output_folder(out.parent)
    if folder:
        make_output_folder(folder)
    sections, files = [], []
    for name, source in sources.items():
        figures = []
        for label, view in _views(source).items():
            figure, html = _draw(source, view, f"{name}-{label}")
            figures.append(html)
            if folder:
                files += _save(figure, folder, f"{name}-{label}")
        sections.append(_section(name, source) | {"figures": figures})
    title = sections[0]["title"] if len(sections) == 1 else f"{len(sections)} studies"
    page = pages.whole_page(
        "report.html", title=title, stores=sections, version=version("glv-sweep")
    )
    out.write_text(page, encoding="utf-8")
    return files


def _views(source: Source) -> dict[str, View]:
    """Return the study's own figures, or else one of each kind of result that it has."""
    if source.study.figures:
        return dict(source.study.figures)
    design = source.design
    special = [name for name in available_plots(design) if PLOTS[name].usual_roles]
    views = {name: suggested(design, name) for name in ("sensitivity-specificity", *special)}
    return {"scores": opening(design)} | views


def _draw(source: Source, view: View, name: str) -> tuple[Figure, Markup]:
    """Return a figure and its HTML. If it cannot be drawn, the reason stands in its place."""
    try:
        figure = Figure.of(source, view)
        return figure, pages.figure(name, figure.title, figure.chart)
    except Invalid as error:
        reason = f"This store lacks what the figure shows: {error}"
    except Exception as error:  # Whatever stops one figure, the others are still wanted.
        reason = f"This figure cannot be drawn: {explain(error)}"
        log.warning("%s: %s", name, reason)
    # The page is for others, and so does not say where the store is kept.
    for place in (source.location.path, str(source.location)):
        reason = reason.replace(place, f"{source.location.name}.zarr")
    figure = Figure.empty(view, reason)
    return figure, pages.figure(name, figure.title, figure.chart)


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


def _section(name: str, source: Source) -> dict[str, Any]:
    """Return what the template needs of one store, apart from its figures."""
    study, manifest = source.study, source.store.manifest
    summary = pd.DataFrame(summary_columns(source.store))
    summary["time"] = summary.time.map(show_time)
    brief_summary = _brief(summary)
    varied = study.varied()
    scenarios = pd.DataFrame(
        {"scenario": scenario.label} | {key: show(plain(scenario.settings[key])) for key in varied}
        for scenario in study.scenarios
    )
    if study.dropped:
        for table in (scenarios, brief_summary):
            is_dropped = table.scenario.isin(study.dropped)
            table.insert(1, "study", is_dropped.map({True: "dropped", False: ""}))
    verdicts = cases(source)
    return {
        "name": name,
        "title": study.title or name,
        "size": f"{len(study.scenarios):,} scenario(s) of {study.networks:,} network(s)",
        "notes": notes(study, status_columns(source.store)),
        "dropped": captions.scenario_list(study.dropped),
        "claims": [_claim(rows) for _, rows in verdicts.groupby("claim", sort=False)],
        "claims_csv": pages.csv_link(f"{name}-claims", verdicts),
        "summary": pages.table(brief_summary),
        "summary_csv": pages.csv_link(f"{name}-summary", summary),
        "scenarios": pages.table(scenarios),
        "scenarios_csv": pages.csv_link(f"{name}-design", scenarios),
        "settings": "\n".join(shared_settings(study)),
        "recipes": study.recipes,
        "plugins": [
            (str(one), one.version, one.name.startswith(OUTSIDE)) for one in study.plugins()
        ],
        "estimators": [method for method in study.estimators if not method.estimator.plugin],
        "model_version": manifest.model_version,
        "versions": pages.table(pd.DataFrame(manifest.software), len(manifest.software)),
    }


def _brief(summary: pd.DataFrame) -> pd.DataFrame:
    """Return the main columns of the summary, with each score and its error in one cell."""
    scores = {
        name: list(map(with_error, summary[name], summary[f"{name}_se"])) for name in HEADLINE
    }
    return summary[[*SUMMARY_DIMS, "n"]].assign(
        **scores,
        empty=summary["empty"].map(percent),
        redrawn=summary.redrawn,
        not_found=summary.not_found,
    )


def _claim(rows: pd.DataFrame) -> dict[str, Any]:
    """Return what the template needs of one claim, from the rows of its cases."""
    return {
        **rows[["claim", "says", "expected"]].iloc[0],
        "verdicts": rows.verdict.value_counts().to_dict(),
        "cases": pages.table(rows[["case", "verdict", "measured", "low", "high", "n"]]),
    }
