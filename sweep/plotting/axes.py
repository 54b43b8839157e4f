"""Axes: their limits and ticks, and where a dimension's labels lie along them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from sweep.arrays import Array
from sweep.plotting.wording import readable, shortened
from sweep.study.design import Design

_MOST_TICKS = 40


@dataclass(frozen=True)
class Axis:
    """An axis. If its limits descend, it runs backwards."""

    title: str
    limits: tuple[float, float]
    ticks: Mapping[float, str] = field(default_factory=dict)  # If empty, the library chooses them.
    log: bool = False
    slanted: bool = False

    def fraction(self, value: float) -> float:
        """Return how far along the axis a value lies, from 0 to 1."""
        start, end, place = np.log([*self.limits, value]) if self.log else (*self.limits, value)
        return float((place - start) / (end - start))

    def value_at(self, fraction: float) -> float:
        """Return the value that lies this far along the axis."""
        start, end = self.limits
        if self.log:
            return float(start * (end / start) ** fraction)
        return float(start + fraction * (end - start))


class Scale(NamedTuple):
    """A dimension's labels along an axis."""

    axis: Axis
    positions: dict[str, float]
    joined: list[str]  # The labels that a line may join, from left to right.


def category_scale(design: Design, name: str, labels: Sequence[str], room: int) -> Scale:
    """Put labels at 0, 1, 2 and so on. `room` is how many characters fit along the axis."""
    positions = {label: float(n) for n, label in enumerate(labels)}
    step = math.ceil(len(labels) / _MOST_TICKS)
    ticks = {positions[label]: shortened(readable(name, label)) for label in labels[::step]}
    is_crowded = len(ticks) * (1 + max(map(len, ticks.values()))) > room
    axis = Axis(design[name].title, (-0.6, len(labels) - 0.4), ticks, slanted=is_crowded)
    return Scale(axis, positions, [])


def numeric_scale(design: Design, name: str, labels: Sequence[str], room: int) -> Scale:
    """Put ascending labels at their values, or as categories if they are not a series of numbers.

    What the axis cannot hold, like equilibrium or a 0 among powers of ten, stands apart at one end.
    """
    values = {label: design[name].values[label] for label in labels}
    if not design[name].is_numeric(labels) or len(set(values.values()) - {math.inf}) < 2:
        return category_scale(design, name, labels, room)

    finite = {label: value for label, value in values.items() if value < math.inf}
    positive = {label: value for label, value in finite.items() if value > 0}
    log = name != "degree" and min(finite.values()) >= 0 and _is_geometric(list(positive.values()))
    joined = positive if log else finite
    inner = Axis("", (min(joined.values()), max(joined.values())), log=log)
    gap = max(0.12, 12 / room)
    positions = {
        label: joined[label] if label in joined else inner.value_at(1 + gap if value else -gap)
        for label, value in values.items()
    }

    ticks, last = {}, -math.inf
    least_step = (max(map(len, joined)) + 2) / room
    for label, position in positions.items():
        if label not in joined or inner.fraction(position) - last >= least_step:
            ticks[position] = label
            last = inner.fraction(position)
    start = inner.fraction(positions[labels[0]]) - 0.05
    end = inner.fraction(positions[labels[-1]]) + max(0.04, 0.6 * len(labels[-1]) / room)
    axis = Axis(design[name].title, (inner.value_at(start), inner.value_at(end)), ticks, log)
    return Scale(axis, positions, list(joined))


def _is_geometric(values: Sequence[float]) -> bool:
    """Say whether these ascending numbers span a factor of ten, and lie more evenly as logs."""

    def widest_gap(positions: Array) -> float:
        return float(np.diff(positions).max() / np.ptp(positions))

    if len(values) < 3 or values[-1] < 10 * values[0]:
        return False
    return widest_gap(np.log(values)) < widest_gap(np.array(values))


def is_skewed(values: Array) -> bool:
    """Say whether these are positive, and a linear axis would crush most of them at one end."""
    values = _finite(values)
    return bool(values.size and values.min() > 0 and values.max() > 30 * np.median(values))


def value_axis(title: str, values: Array, log: bool = False) -> Axis:
    """Return an axis that holds these values. It is logarithmic only if they allow that."""
    values = _finite(values)
    low, high = (float(values.min()), float(values.max())) if values.any() else (0.0, 1.0)
    if log and 0 < low < high:
        return Axis(title, (low / 1.3, high * 1.3), _log_ticks(low / 1.3, high * 1.3), log=True)
    is_flat = high - low <= 1e-9 * abs(high)
    margin = 0.06 * (abs(high) if is_flat else high - low)
    return Axis(title, (low - margin, high + margin))


def _log_ticks(low: float, high: float) -> dict[float, str]:
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    factors = (1, 2, 5) if len(powers) < 4 else (1,)
    ticks = (factor * 10.0**n for n in powers[:: 1 + len(powers) // 10] for factor in factors)
    return {tick: f"{tick:g}" for tick in ticks if low <= tick <= high}


def _finite(values: Array) -> Array:
    values = np.asarray(values, float)
    return values[np.isfinite(values)]
