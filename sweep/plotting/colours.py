"""Colours. Each belongs to a label or a meaning, and so is the same in every plot."""

from dataclasses import dataclass

from bokeh.palettes import Cividis256, Viridis256, interp_palette

from sweep.catalog.estimators import ESTIMATORS
from sweep.catalog.topologies import TOPOLOGIES
from sweep.study.design import CountingLabels, Design

# Petroff's ten (arXiv 2107.02270), chosen to stay apart under each kind of colour blindness.
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
MARKERS = ("circle", "square", "triangle", "diamond")  # Past ten labels, shape tells them apart.
INK = "#333333"
FAINT = "#c4c4c4"
POSITIVE = "#0072b2"
NEGATIVE = "#d55e00"
RIGHT = "#1fb58b"
WRONG = "#882255"
MISSED = FAINT
SEQUENTIAL = list(Cividis256)
DIVERGING = list(interp_palette((NEGATIVE, "#ffffff", POSITIVE), 255))
NO_VALUE = {"NaN": "#eeeeee"}  # For the empty cells of a heat map or a matrix.

_BY_MEANING = {
    "path_sign": {"positive": POSITIVE, "negative": NEGATIVE},
    "graph": {"true": INK, "inferred": PALETTE[0]},
}
# These labels come first, so that each has one colour in every store.
_BUILT_IN = {"estimator": list(ESTIMATORS), "community_topology": list(TOPOLOGIES)}


@dataclass(frozen=True)
class LegendEntry:
    """A label with its colour, and its marker: one of `MARKERS`, or "line"."""

    label: str
    colour: str
    marker: str = "circle"


def nth_entry(label: str, n: int) -> LegendEntry:
    """Give a label the nth colour, with another marker each time that the colours run out."""
    rounds, place = divmod(n, len(PALETTE))
    return LegendEntry(label, PALETTE[place], MARKERS[rounds % len(MARKERS)])


def entry_for(design: Design, name: str, label: str) -> LegendEntry:
    """Give a label its colour, whichever others are shown. Numbers run from dark to light."""
    dimension = design[name]
    if name not in design.columns and label in _BY_MEANING.get(name, {}):
        return LegendEntry(label, _BY_MEANING[name][label])
    if isinstance(dimension.values, CountingLabels):
        return nth_entry(label, int(label))
    labels = list(dimension.values)
    if len(labels) > 2 and dimension.is_numeric(labels):
        return LegendEntry(label, Viridis256[round(220 * labels.index(label) / (len(labels) - 1))])
    order = list(dict.fromkeys([*_BUILT_IN.get(name, ()), *labels]))
    return nth_entry(label, order.index(label))


def paler(colour: str) -> str:
    """Return a colour mixed with twice as much white."""
    return interp_palette((colour, "#ffffff"), 4)[2]
