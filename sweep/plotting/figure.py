"""`sweep.plot`: one figure of a store."""

import logging
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import pandas as pd

from sweep.catalog.plots import PLOTS
from sweep.catalog.values import Invalid, suggest
from sweep.errors import InputError, SweepError
from sweep.plotting import layers, pages, web
from sweep.plotting.chart import Chart
from sweep.plotting.source import Source
from sweep.study.figures.fitting import fit
from sweep.study.figures.suggesting import suggested
from sweep.study.figures.view import View
from sweep.study.files import PathLike, path_text
from sweep.study.overrides import as_toml_types

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Figure:
    """A view of a store, drawn. It shows itself in a notebook."""

    view: View
    chart: Chart

    @classmethod
    def of(cls, source: Source, view: View) -> "Figure":
        """Draw a view, or raise Invalid if it does not fit the store."""
        view = fit(source.design, view)
        draw = resolve_name(f"sweep.plotting.plots.{PLOTS[view.plot].function}")
        with layers.bokeh_options():
            return cls(view, draw(source, view))

    @classmethod
    def empty(cls, view: View, reason: str) -> "Figure":
        """Return a figure with nothing but the reason why it is not drawn."""
        return cls(view, Chart(pd.DataFrame(), [reason]))

    @property
    def title(self) -> str:
        """The title that was given, or else that of the kind of plot."""
        return self.view.title or PLOTS[self.view.plot].title

    @property
    def caption(self) -> str:
        """What is shown, what is held fixed, and which networks are left out."""
        return " ".join(self.chart.notes)

    @property
    def table(self) -> pd.DataFrame:
        """The numbers shown."""
        return self.chart.table

    @property
    def code(self) -> str:
        """A line of Python that selects what the numbers come from."""
        return self.chart.code

    @property
    def holoviews(self) -> Any:
        """A HoloViews Layout, to restyle or to combine with other plots."""
        return web.holoviews_layout(self._drawable())

    def save(self, path: PathLike) -> None:
        """Write SVG, PNG or PDF, by the path's suffix, with the caption as metadata."""
        from sweep.plotting import files  # It loads Matplotlib.

        file = Path(path_text(path, "file"))
        if file.suffix.lower() not in files.FORMATS:
            raise InputError(f"{file} must end in one of {', '.join(files.FORMATS)}")
        files.save(self._drawable(), file, self.title, self.caption)

    def _drawable(self) -> Chart:
        if not self.chart.panels:
            raise InputError(f"There is nothing to draw. {self.caption}")
        return self.chart

    def __repr__(self) -> str:
        return f"{self.title}. {self.caption}"

    def _repr_html_(self) -> str:
        return pages.in_notebook(f"figure-{self.view.plot}", self.title, self.chart)


def explain(error: Exception) -> str:
    """Put in words why a figure cannot be drawn. A fault in sweep also has its traceback logged."""
    if isinstance(error, Invalid | SweepError | OSError):
        return str(error)
    log.error("A figure cannot be drawn.", exc_info=error)
    return f"sweep met an unexpected {type(error).__name__} ({error}); please report it"


def plot(store: PathLike, plot: str | None = None, **parts: Any) -> Figure:
    """Draw a figure of a store.

    Args:
        store: The path or URL of the store.
        plot: The name of a figure that the study declares, or a kind of plot such as "means" or
            "heatmap". If neither this nor any part is given, the figure is the one that the
            explorer opens on.
        **parts: The keys of a study's `[figures]`, which change a declared figure. `score` is the
            score or list of scores to show. `x`, `y`, `colour` and `facet` each name a dimension.
            `at` gives the labels at which other dimensions are held, like `{"rule": "strict"}`.
            `baseline` is the label from which differences are taken. `title` goes above the figure.

    Returns:
        A figure, which shows itself in a notebook. It has a `caption`, the `table` of the numbers
        shown, the line of `code` that selects them, and a `holoviews` layout to restyle. Its method
        `save(path)` writes SVG, PNG or PDF.
    """
    source = Source(store)
    try:
        return Figure.of(source, _asked_view(source, plot, as_toml_types(parts)))
    except Invalid as error:
        raise InputError(f"{source.location}: {error}") from None


def _asked_view(source: Source, name: str | None, parts: dict[str, Any]) -> View:
    declared = source.study.figures
    if name is None:
        return View.parse(parts) if parts else source.first_view()
    if name in declared:
        old, new = declared[name], View.parse(parts)
        roles, at = {**old.roles, **new.roles}, {**old.at, **new.at}
        return View(old.plot, roles, at, new.baseline or old.baseline, new.title or old.title)
    if str(name).lower() not in PLOTS:
        raise Invalid(f"{name!r} is no plot or figure", suggest(str(name), [*PLOTS, *declared]))
    view = View.parse(parts | {"plot": name})
    return view if parts else suggested(source.design, view.plot)
