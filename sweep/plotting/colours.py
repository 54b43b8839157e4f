"""Colours. Each belongs to a label or a meaning, and not to a place in one plot."""

from dataclasses import dataclass

from bokeh.palettes import Cividis256, Viridis256, interp_palette

from sweep.catalog.estimators import ESTIMATORS
from sweep.catalog.topologies import TOPOLOGIES
from sweep.study.design import Count, Design

# Petroff's ten (arXiv 2107.02270), chosen to stay apart under each kind of colour blindness.
PALETTE = (
    *("#3f90da", "#ffa90e", "#bd1f01", "#94a4a2", "#832db6"),
    *("#a96b59", "#e76300", "#b9ac70", "#717581", "#92dadd"),
)
MARKERS = ("circle", "square", "triangle", "diamond")  # Past ten labels, shape tells them apart.
INK, FAINT = "#333333", "#c4c4c4"
POSITIVE, NEGATIVE = "#0072b2", "#d55e00"
RIGHT, WRONG, MISSED = "#1fb58b", "#882255", FAINT
SEQUENTIAL = tuple(Cividis256)
DIVERGING = tuple(interp_palette((NEGATIVE, "#ffffff", POSITIVE), 255))
_MEANINGS = {
    "path_sign": {"positive": POSITIVE, "negative": NEGATIVE},
    "graph": {"true": INK, "inferred": PALETTE[0]},
}
# These have one colour in every store.
_CATALOGS = {"estimator": list(ESTIMATORS), "community_topology": list(TOPOLOGIES)}


@dataclass(frozen=True)
class Key:
    """An entry of a legend."""

    label: str
    colour: str
    marker: str = "circle"


def nth(label: str, n: int) -> Key:
    turns, place = divmod(n, len(PALETTE))
    return Key(label, PALETTE[place], MARKERS[turns % len(MARKERS)])


def key(design: Design, name: str, label: str) -> Key:
    """A label's colour, whichever other labels are shown. Numbers run from dark to light."""
    dimension = design[name]
    if name not in design.columns and label in _MEANINGS.get(name, {}):
        return Key(label, _MEANINGS[name][label])
    if isinstance(dimension.values, Count):
        return nth(label, int(label))
    labels = list(dimension.values)
    if len(labels) > 2 and dimension.is_numeric(labels):
        return Key(label, Viridis256[round(220 * labels.index(label) / (len(labels) - 1))])
    return nth(label, list(dict.fromkeys([*_CATALOGS.get(name, ()), *labels])).index(label))
