"""Where labels and values go along an axis."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from matplotlib.ticker import MaxNLocator

from sweep.arrays import Array
from sweep.catalog.measures import PLOTTED
from sweep.plotting.chart import Axis
from sweep.study.design import Design
from sweep.study.settings import TABLES

_MOST_TICKS, _LONGEST = 40, 36


def words(name: str, label: str) -> str:
    """A label as a reader should see it."""
    if name == "score":
        return PLOTTED[label].title
    if label.startswith("{") and name.partition("_")[0] in TABLES:
        return _phrase(label)
    return label.replace("_", " ") if name == "feature" else label


def _phrase(table: str) -> str:
    """A topology or a distribution, like "hub, hubs separate" or "normal(0, 1), limits(0, 2)"."""
    text = re.sub(r'name = |[{}"]', "", table).strip()
    return re.sub(r" = \[(.*?)]", r"(\1)", text).replace(" = ", " ")


def short(text: str, longest: int = _LONGEST) -> str:
    """The middle goes, since long labels often differ only at one end."""
    half = longest // 2
    return text if len(text) <= longest else f"{text[:half]}…{text[1 - half :]}"


def number(value: float) -> str:
    return f"{value:,.0f}" if 9999 < abs(value) < 1e9 else f"{value + 0.0:.6g}"


def categories(title: str, labels: Sequence[str], room: int = 60) -> Axis:
    """Labels at 0, 1, 2 and so on. `room` is the characters that fit side by side."""
    ticks = [(float(n), short(label)) for n, label in enumerate(labels)]
    ticks = ticks[:: math.ceil(len(ticks) / _MOST_TICKS)]
    slanted = len(ticks) * (1 + max(len(text) for _, text in ticks)) > room
    return Axis(title, (-0.6, len(labels) - 0.4), tuple(ticks), slanted=slanted)


def along(
    design: Design, name: str, labels: Sequence[str], room: int, to_scale: bool
) -> tuple[Axis, dict[str, float], set[str]]:
    """A dimension's axis, each label's place on it, and the labels that a line may join.

    What a scale cannot hold, like equilibrium or a 0 among powers of ten, stands apart at one end.
    """
    dimension = design[name]
    values = {label: dimension.values[label] for label in labels}
    if not (to_scale and dimension.is_numeric(labels) and len({*values.values()} - {math.inf}) > 1):
        axis = categories(dimension.title, [words(name, label) for label in labels], room)
        return axis, {label: float(n) for n, label in enumerate(labels)}, set()

    log = _is_geometric(sorted(value for value in values.values() if 0 < value < math.inf))
    log &= min(values.values()) >= 0 and name != "degree"
    joined = {n: v for n, v in values.items() if v < math.inf and (v > 0 or not log)}
    scale, back = (math.log10, lambda x: 10.0**x) if log else (float, float)
    low, high = scale(min(joined.values())), scale(max(joined.values()))
    span = high - low
    gap = span * max(0.12, 12 / room)
    apart = {n: high + gap if v else low - gap for n, v in values.items() if n not in joined}

    ticks = sorted((scale(value), label) for label, value in joined.items())
    letters = ((b - a) / span * room - (len(s) + len(t)) / 2 for (a, s), (b, t) in pairwise(ticks))
    if len(ticks) > 12 or min(letters) < 1.5:
        rounded = _round(back(low), back(high), log, whole=name == "degree")
        ticks = [(scale(value), number(value)) for value in rounded]
    ticks = sorted([*ticks, *((place, label) for label, place in apart.items())])
    margin = span * max(0.04, 0.6 * len(ticks[-1][1]) / room)
    ends = min([low, *apart.values()]) - 0.05 * span, max([high, *apart.values()]) + margin
    axis = Axis(dimension.title, (back(ends[0]), back(ends[1])), _unscaled(ticks, log), log)
    return axis, joined | {label: back(place) for label, place in apart.items()}, set(joined)


def _unscaled(ticks: Sequence[tuple[float, str]], log: bool) -> tuple[tuple[float, str], ...]:
    return tuple((float(f"{10**place:.12g}") if log else place, text) for place, text in ticks)


def _is_geometric(values: Sequence[float]) -> bool:
    """Whether these ascending numbers span much, and lie more evenly on a log scale."""

    def widest_gap(places: Array) -> float:
        return float(np.diff(places).max() / np.ptp(places))

    if len(values) < 3 or values[-1] < 10 * values[0]:
        return False
    return widest_gap(np.log(values)) < widest_gap(np.array(values))


def _round(low: float, high: float, log: bool, whole: bool = False) -> list[float]:
    if log:
        powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        steps = (1, 2, 5) if len(powers) < 4 else (1,)
        values = [step * 10.0**n for n in powers[:: 1 + len(powers) // 10] for step in steps]
    else:
        values = list(MaxNLocator(6, steps=[1, 2, 5, 10], integer=whole).tick_values(low, high))
    return [value for value in values if low <= value <= high]


def is_skewed(values: Array) -> bool:
    """Whether these are positive, and a linear axis would crush most of them at one end."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    return bool(values.size and values.min() > 0 and values.max() > 30 * np.median(values))


def measured(title: str, values: Array, log: bool = False) -> Axis:
    """An axis that holds these values."""
    values = np.asarray(values, float)
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0, 1)
    high = 1 if low == high == 0 else high
    if log and 0 < low < high:
        ends = low / 1.3, high * 1.3
        return Axis(title, ends, tuple((x, number(x)) for x in _round(*ends, log=True)), log=True)
    margin = 0.06 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1)
    return Axis(title, (float(low - margin), float(high + margin)))
