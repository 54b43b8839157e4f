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
from sweep.plotting.chart import Chart
from sweep.plotting.defaults import fit
from sweep.plotting.source import Source
from sweep.study.figures.fitting import opening, suggested
from sweep.study.figures.view import View
from sweep.study.files import PathLike, path_text
from sweep.study.load import builtin

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Figure:
    """It shows itself in a notebook."""

    view: View
    chart: Chart

    @classmethod
    def of(cls, source: Source, view: View) -> "Figure":
        """Raises Invalid if the view does not fit the store."""
        view = fit(source.design, view)
        draw = resolve_name(f"sweep.plotting.plots.{PLOTS[view.plot].function}")
        return cls(view, draw(source, view))

    @classmethod
    def empty(cls, view: View, reason: str) -> "Figure":
        return cls(view, Chart(pd.DataFrame(), "", [reason]))

    @property
    def title(self) -> str:
        return self.view.title or PLOTS[self.view.plot].title

    @property
    def caption(self) -> str:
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
        from sweep.plotting.screen import layout

        return layout(self._drawable())

    def save(self, path: PathLike) -> None:
        """As SVG, PNG or PDF, by the suffix. The caption goes into the file's metadata."""
        from sweep.plotting import paper

        file = Path(path_text(path, "file"))
        if file.suffix.lower() not in paper.FORMATS:
            raise InputError(f"{file} must end in one of {', '.join(paper.FORMATS)}")
        paper.save(self._drawable(), file, self.title, self.caption)

    def _drawable(self) -> Chart:
        if not self.chart.panels:
            raise InputError(f"There is nothing to draw. {self.caption}")
        return self.chart

    def __repr__(self) -> str:
        return f"{self.title}. {self.caption}"

    def _repr_html_(self) -> str:
        from sweep.plotting.report import in_notebook

        return in_notebook(self)


def explain(error: Exception) -> str:
    """Put in words why a figure cannot be drawn. A fault in sweep also has its traceback logged."""
    if isinstance(error, Invalid | SweepError | OSError):
        return str(error)
    log.error("A figure cannot be drawn.", exc_info=error)
    return f"sweep met an unexpected {type(error).__name__} ({error}); please report it"


def first(source: Source) -> View:
    """The study's first figure, or else one of what it varies."""
    return next(iter(source.figures().values()), None) or opening(source.design)


def plot(store: PathLike, plot: str | None = None, **parts: Any) -> Figure:
    """A figure of a store: one that its study declares, a kind of plot, or else the first.

    The keywords are those of a study's [figures]: `score`, `x`, `y`, `colour`, `facet`, `at`,
    `baseline` and `title`. With a declared figure, they change it.
    """
    source = Source(store)
    declared, given = source.study.figures, builtin(parts)
    try:
        if plot and plot in declared:
            own, changes = declared[plot].plain(), View.parse(given).plain()
            own |= {part: changes[part] for part in changes.keys() - {"plot"} if changes[part]}
            own["at"] = declared[plot].plain()["at"] | changes["at"]
            view = View.parse(own)
        elif plot is None and not given:
            view = first(source)
        elif plot is not None and str(plot).lower() not in PLOTS:
            raise Invalid(f"{plot!r} is no plot or figure", suggest(str(plot), [*PLOTS, *declared]))
        else:
            view = View.parse(given | ({"plot": plot} if plot else {}))
            view = view if given else suggested(source.design, view.plot)
        return Figure.of(source, view)
    except Invalid as error:
        raise InputError(f"{source.location}: {error}") from None
