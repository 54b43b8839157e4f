"""What a plot is made of, before any library draws it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from sweep.plotting.colours import INK, Key
from sweep.study.figures.view import View

# From a row of a mark to the view that a click on it opens, if there is one.
Lead = Callable[[int], View | None]

_DEFAULTS: dict[str, dict[str, Any]] = {
    "points": {"colour": INK, "size": 7.0, "marker": "circle", "alpha": 1.0},  # x, y
    "segments": {"colour": INK, "width": 1.3},  # x0, y0, x1, y1
    "lines": {"colour": INK, "width": 1.5},  # x, y, and `line`, which tells them apart.
    # The tips of lines have a row for each line, in the order in which the lines first appear.
    "boxes": {"colour": INK, "alpha": 1.0},  # x0, y0, x1, y1
    "labels": {"colour": INK},  # x, y, text
    "cells": {},  # A matrix, whose rows go along y. Its tips and leads count the cells by rows.
}


@dataclass(frozen=True)
class Axis:
    title: str
    limits: tuple[float, float]
    ticks: tuple[tuple[float, str], ...] | None = None  # None leaves them to the library.
    log: bool = False
    slanted: bool = False

    def share(self, value: float) -> float:
        """How far along the axis this is, from 0 to 1."""
        start, end, place = np.log([*self.limits, value]) if self.log else (*self.limits, value)
        return float((place - start) / (end - start))

    def at(self, share: float) -> float:
        start, end = self.limits
        return float(start * (end / start) ** share if self.log else start + share * (end - start))


@dataclass(frozen=True)
class Mark:
    shape: str
    data: pd.DataFrame
    style: Mapping[str, Any]
    tips: pd.DataFrame | None = None  # For each row, what to show, under the words to show it with.
    lead: Lead | None = None  # Only a mark that has tips can be clicked.


def mark(
    shape: str,
    data: pd.DataFrame | Mapping[str, Any],
    tips: pd.DataFrame | None = None,
    lead: Lead | None = None,
    **style: Any,
) -> Mark:
    table = pd.DataFrame(data).reset_index(drop=True)
    missing = {name: value for name, value in _DEFAULTS[shape].items() if name not in table}
    return Mark(shape, table.assign(**missing), style, tips, lead)


def shading(spans: Sequence[tuple[float, float]], y: Axis) -> Mark:
    """Behind these stretches of x."""
    ends = pd.DataFrame(spans, columns=["x0", "x1"], dtype=float)
    return mark("boxes", ends.assign(y0=y.limits[0], y1=y.limits[1], alpha=0.08))


@dataclass(frozen=True)
class Panel:
    title: str
    x: Axis | None  # A graph has no axes, and lies within ±1.1.
    y: Axis | None
    marks: Sequence[Mark]


@dataclass(frozen=True)
class Chart:
    table: pd.DataFrame  # The numbers shown.
    code: str  # A line of Python that selects what they come from.
    notes: Sequence[str] = ()  # Sentences of the caption.
    panels: Sequence[Panel] = ()  # Without any, the notes say why.
    legend: Sequence[Key] = ()
    legend_title: str = ""
    shape: str = "wide"  # Of each panel: "wide", "square", "large", or "rows" of text.
    columns: int = 0  # Panels side by side, if the plot has a reason to say.
